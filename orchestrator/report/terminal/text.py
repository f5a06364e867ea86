"""Text from users and tests, made such that neither a terminal nor a workflow runner acts on it."""

import re

import click

from orchestrator.report.styles import Tone
from orchestrator.support.text import printable

# GitHub's runner obeys `::command` at the start of a line, and `##[command]` anywhere. It may skip
# invisible characters as it compares, so nothing outside ASCII counts as a separator.
_COMMAND_AT_START = re.compile(r"^([^!-~\n]*:)(?=[^\x00-\x7f]*:)", re.MULTILINE)
_COMMAND_ANYWHERE = re.compile(r"(#[^\x00-\x7f]*#[^\x00-\x7f]*)(?=\[)")
_REORDERING_CHARACTERS = re.compile("[\u202a-\u202e\u2066-\u2069\u2028\u2029]")

_COLOURS = {
    Tone.GOOD: "green",
    Tone.BAD: "red",
    Tone.WARN: "yellow",
    Tone.KNOWN: "magenta",
    Tone.QUIET: "bright_black",
}


def sanitize(text: str) -> str:
    """The text without control characters, and with a space inside each workflow command."""
    text = _REORDERING_CHARACTERS.sub("", printable(text))
    if ":" in text:
        text = _COMMAND_AT_START.sub(r"\1 ", text)
    if "#" in text:
        text = _COMMAND_ANYWHERE.sub(r"\1 ", text)
    return text


def paint(text: str, tone: Tone | None = None, bold: bool = False) -> str:
    """Sanitized text with colour codes, which `print_raw` drops unless it has a terminal."""
    text = sanitize(text)
    if tone:
        return click.style(text, fg=_COLOURS[tone], bold=bold or None)
    if bold:
        return click.style(text, bold=True)
    return text


def width_of(text: str) -> int:
    """How many columns of a terminal the text takes, not counting its colour codes."""
    if "\x1b" in text:
        text = click.unstyle(text)
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def pad(text: str, width: int) -> str:
    """The text with spaces after it, up to this width."""
    return text + " " * (width - width_of(text))
