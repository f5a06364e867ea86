"""The first signal to stop unwinds the main thread. Later ones wait for the clean-up."""

import signal
from typing import Self

from orchestrator.support.errors import Signalled

_HANDLED = [signal.SIGINT, signal.SIGTERM]
# Windows has no SIGHUP, and under `nohup` it must stay ignored.
if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
    _HANDLED.append(signal.SIGHUP)


def install() -> None:
    for number in _HANDLED:
        signal.signal(number, _unwind)


def ignore() -> None:
    for number in _HANDLED:
        signal.signal(number, _do_nothing)


def leave_ctrl_c_to_children() -> None:
    signal.signal(signal.SIGINT, _do_nothing)


def _do_nothing(number: int, frame: object) -> None:
    """A handler and not SIG_IGN, which child processes would inherit."""


def _unwind(number: int, frame: object) -> None:
    ignore()
    raise Signalled(number)


class Interruptible:
    """A block that a signal may end. What follows it runs all the same, and no signal ends that."""

    def __init__(self) -> None:
        self.exit_code: int | None = None  # that of the signal, if one came

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        ignore()
        if isinstance(error, Signalled):
            self.exit_code = error.exit_code
        return self.exit_code is not None
