"""Joins the user's terminal to a container's streams."""

import contextlib
import os
import shutil
import signal
import sys
import threading
from collections.abc import Iterator
from typing import Any, BinaryIO

from orchestrator.engines.docker.channel import ContainerChannel
from orchestrator.engines.docker.errors import translated
from orchestrator.session.channel import STDOUT


def is_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def join(api: Any, channel: ContainerChannel) -> int:
    """Carries input and output until the container ends, and gives its exit status."""
    threading.Thread(target=_forward_input, args=(channel,), daemon=True).start()
    with translated("the shell"):
        if is_terminal():
            _follow_window_size(api, channel.container)
            with _raw_mode():
                for chunk in channel.receive_raw():
                    _show(sys.stdout.buffer, chunk)
        else:
            for stream, chunk in channel.receive():
                _show(sys.stdout.buffer if stream == STDOUT else sys.stderr.buffer, chunk)
        return int(api.wait(channel.container)["StatusCode"])


def _forward_input(channel: ContainerChannel) -> None:
    with contextlib.suppress(OSError):  # the container has ended
        while typed := os.read(sys.stdin.fileno(), 4096):
            channel.send(typed)
        channel.end_input()


def _show(output: BinaryIO, chunk: bytes) -> None:
    output.write(chunk)
    output.flush()


def _follow_window_size(api: Any, container: str) -> None:
    def resize(*_: object) -> None:
        columns, lines = shutil.get_terminal_size()
        with contextlib.suppress(OSError):  # the SDK's errors too: the shell may have ended
            api.resize(container, height=lines, width=columns)

    resize()
    signal.signal(signal.SIGWINCH, resize)


@contextlib.contextmanager
def _raw_mode() -> Iterator[None]:
    # Windows has neither module.
    import termios
    import tty

    saved = termios.tcgetattr(sys.stdin)
    try:
        tty.setraw(sys.stdin)
        yield
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSADRAIN, saved)
