"""Tells the product's own marks from the output around them, in a session's streams."""

import re
import secrets

from orchestrator.support import limits
from orchestrator.support.frozen import frozen

DATA = "data"
_LONGEST_MARK = 8192


@frozen
class Frame:
    """A mark with its text, or plain output, whose kind is DATA."""

    kind: str
    content: bytes


class Framing:
    """A mark is a line `TOKEN KIND TEXT`. The token is random, so no test can print it."""

    def __init__(self) -> None:
        self.token = secrets.token_hex(12)
        self._mark = re.compile(self.token.encode() + rb" (\w+) (.*)\n")
        self._unfinished_lines: dict[int, bytes] = {}

    def split(self, stream: int, chunk: bytes) -> list[Frame]:
        """The frames that this chunk completes. Output comes in whole lines where it has them."""
        buffer = self._unfinished_lines.get(stream, b"") + chunk
        complete = buffer.rfind(b"\n") + 1
        if len(buffer) - complete > limits.MIB:
            complete = len(buffer) - _LONGEST_MARK
        self._unfinished_lines[stream] = buffer[complete:]

        frames = []
        start = 0
        for mark in self._mark.finditer(buffer, 0, complete):
            if mark.start() > start:
                frames.append(Frame(kind=DATA, content=buffer[start : mark.start()]))
            frames.append(Frame(kind=mark[1].decode(), content=mark[2]))
            start = mark.end()
        if complete > start:
            frames.append(Frame(kind=DATA, content=buffer[start:complete]))
        return frames
