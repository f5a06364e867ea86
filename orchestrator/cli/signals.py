"""The first SIGINT or SIGTERM unwinds the main thread. Later ones are ignored, so that the clean-up can end."""

import signal

from orchestrator.support.errors import Signalled

_HANDLED = (signal.SIGINT, signal.SIGTERM)


def install() -> None:
    for number in _HANDLED:
        signal.signal(number, _unwind)


def ignore() -> None:
    # A handler and not SIG_IGN, which child processes would inherit.
    for number in _HANDLED:
        signal.signal(number, lambda *_: None)


def _unwind(number: int, frame: object) -> None:
    ignore()
    raise Signalled(number)
