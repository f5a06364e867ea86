"""Printing text from users and tests so that neither a terminal nor a workflow runner acts on it."""

import os
import re
import sys
import unicodedata
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import click

from orchestrator.support.text import one_line, printable

if TYPE_CHECKING:
    from orchestrator.model.results import Change

# The runner's comparisons may skip invisible characters, so nothing outside ASCII counts as a separator.
_COMMAND_AT_START = re.compile(r"^([^!-~\n]*:)(?=[^\x00-\x7f]*:)", re.MULTILINE)
_COMMAND_ANYWHERE = re.compile(r"(#[^\x00-\x7f]*#[^\x00-\x7f]*)(?=\[)")
_REORDERING = re.compile("[\u202a-\u202e\u2066-\u2069\u2028\u2029]")
_COLOURS = {
    "good": "green",
    "bad": "red",
    "warn": "yellow",
    "known": "magenta",
    "quiet": "bright_black",
}


def under_actions() -> bool:
    return os.environ.get("GITHUB_ACTIONS") == "true"


def inert(text: str) -> str:
    text = _REORDERING.sub("", printable(text))
    return _COMMAND_ANYWHERE.sub(r"\1 ", _COMMAND_AT_START.sub(r"\1 ", text))


def emit(text: str, err: bool = False) -> None:
    """Prints as it is. Only for text that went through `inert`, and for our own workflow commands."""
    stream = sys.stderr if err else sys.stdout
    encoding = stream.encoding or "utf-8"
    colour = False if os.environ.get("NO_COLOR") else None
    click.echo(text.encode(encoding, "replace").decode(encoding), file=stream, color=colour)


def say(text: str, err: bool = False) -> None:
    emit(inert(text), err)


def painted(text: str, tone: str = "", bold: bool = False) -> str:
    """Inert text in the colour of its tone. `emit` drops the colour when it is not writing to a terminal."""
    text = inert(text)
    return click.style(text, fg=_COLOURS.get(tone), bold=bold or None) if tone or bold else text


def width_of(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(
        0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1
        for c in text
    )


def padded(text: str, width: int) -> str:
    return text + " " * (width - width_of(text))


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = [[inert(one_line(str(value), 2000)) for value in row] for row in (header, *rows)]
    widths = [
        max(width_of(row[i]) for row in table if i < len(row)) for i in range(max(map(len, table)))
    ]
    head, *body = ("  ".join(map(padded, row, widths)).rstrip() for row in table)
    emit("\n".join([painted(head, bold=True), *body] if header else body))


def print_changes(changes: Sequence["Change"]) -> None:
    from orchestrator.report.changes import change_lines

    emit("\n".join(change_lines(changes, limit=200)))
