"""Standard output and standard error. A closed pipe or a full disk there never stops a run."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TextIO, cast

import click

from orchestrator.report.terminal.text import sanitize


class _SafeStream:
    """A text stream that drops what it cannot write. All printing goes through one."""

    def __init__(self, stream: TextIO | None) -> None:
        self._stream = stream  # None if the command was started with it closed
        self.encoding: str = getattr(stream, "encoding", None) or "utf-8"

    def isatty(self) -> bool:
        return self._stream is not None and not self._stream.closed and self._stream.isatty()

    def write(self, text: str) -> int:
        if self._stream is not None and not self._stream.closed:
            encodable = text.encode(self.encoding, "replace").decode(self.encoding)
            with _ignoring_write_errors(self._stream):
                self._stream.write(encodable)
                self._stream.flush()
        return len(text)

    def flush(self) -> None:
        """Does nothing, since every write is flushed."""


@contextmanager
def _ignoring_write_errors(stream: TextIO) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        _redirect_to_null(stream)
        # A reader that leaves, as `head` does, is no news. A full disk is.
        if stream is sys.stdout and not isinstance(error, BrokenPipeError):
            say(f"warning: cannot write to standard output: {error.strerror}", err=True)


def _redirect_to_null(stream: TextIO) -> None:
    """Without this, what is left in the stream's buffer would fail again at exit."""
    with suppress(OSError), open(os.devnull, "wb") as null:
        os.dup2(null.fileno(), stream.fileno())


def safe_stream(err: bool = False) -> TextIO:
    """Standard output, or with `err` standard error, as a stream whose writes never fail."""
    return cast(TextIO, _SafeStream(sys.stderr if err else sys.stdout))


def is_terminal(err: bool = False) -> bool:
    """Whether the stream is a terminal that can be drawn on."""
    return safe_stream(err).isatty() and os.environ.get("TERM") != "dumb"


def under_github_actions() -> bool:
    """Whether a workflow runner reads what is printed."""
    return os.environ.get("GITHUB_ACTIONS") == "true"


def print_raw(text: str, err: bool = False) -> None:
    """Prints a line as it is. Only for sanitized text, and for our own workflow commands."""
    colour = False if os.environ.get("NO_COLOR") else None
    click.echo(text, file=safe_stream(err), color=colour)


def say(text: str, err: bool = False) -> None:
    """Prints a line of any text, on standard output or with `err` on standard error."""
    print_raw(sanitize(text), err)
