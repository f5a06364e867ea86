"""The connection that an engine opens to images/session.sh.j2."""

import math
from collections.abc import Iterator
from typing import Protocol

from orchestrator.support import templates
from orchestrator.support.errors import EngineError

STDOUT = 1
STDERR = 2

# A session outlives its commands' timeouts by this much, so that those are what is reported.
GRACE_SECONDS = 120


class Channel(Protocol):
    """The standard streams of a started session script."""

    def send(self, data: bytes) -> None:
        """Writes to its standard input."""

    def receive(self) -> Iterator[tuple[int, bytes]]:
        """Chunks of output with their stream's number, until the session ends."""

    def why_it_ended(self) -> EngineError:
        """The error to raise when the session has ended though nobody closed it."""

    def close(self) -> None:
        """Ends every process and removes the container."""


def session_command(lifetime: float, *, has_keeper: bool = False) -> list[str]:
    """The command that an engine starts. It ends `lifetime` seconds after a Shell opens it.

    With `has_keeper`, process 1 is another program, which must be ended with the session.
    """
    script = templates.render("session.sh", lifetime=math.ceil(lifetime), keeper=has_keeper)
    return ["/bin/sh", "-c", script]
