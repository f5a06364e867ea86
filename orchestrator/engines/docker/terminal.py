"""Joins the user's terminal to a container's streams."""

import contextlib
import os
import shutil
import signal
import sys
import threading
from collections.abc import Iterator
from typing import Any

from orchestrator.engines.docker.client import translated
from orchestrator.engines.docker.containers import Attached


def is_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def converse(api: Any, channel: Attached) -> int:
    """Starts the container, and gives its exit status."""

    def forward_input() -> None:
        with contextlib.suppress(OSError):
            while data := os.read(sys.stdin.fileno(), 4096):
                channel.send(data)
            channel.end_input()

    def resize(*_: object) -> None:
        columns, lines = shutil.get_terminal_size()
        with contextlib.suppress(OSError):  # the SDK's errors among them: the shell may have ended
            api.resize(channel.container, height=lines, width=columns)

    with translated("the shell"):
        api.start(channel.container)
        threading.Thread(target=forward_input, daemon=True).start()
        if is_terminal():
            resize()
            signal.signal(signal.SIGWINCH, resize)
        with _raw() if is_terminal() else contextlib.nullcontext():
            for stream, data in (
                ((1, each) for each in channel.chunks()) if is_terminal() else channel.receive()
            ):
                output = sys.stdout.buffer if stream == 1 else sys.stderr.buffer
                output.write(data)
                output.flush()
        return int(api.wait(channel.container)["StatusCode"])


@contextlib.contextmanager
def _raw() -> Iterator[None]:
    import termios
    import tty

    saved = termios.tcgetattr(sys.stdin)
    try:
        tty.setraw(sys.stdin)
        yield
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSADRAIN, saved)
