"""Making text from users and tests safe to show, to store and to use as a file name."""

import hashlib
import re
from collections.abc import Mapping

_ESCAPE_SEQUENCE = re.compile(
    r"\x1b(?:"
    r"\[[0-?]*[ -/]*[@-~]"  # colours and cursor movement
    r"|\][^\x07\x1b\n]*(?:\x07|\x1b\\)"  # window titles and links
    r")"
)
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_UNSAFE_IN_A_NAME = re.compile(r"[^A-Za-z0-9._-]+")
_LONGEST_NAME = 100
_HASH_LENGTH = 8


def printable(text: str) -> str:
    """The text without terminal escapes or characters that XML forbids. Tabs and newlines stay."""
    without_escapes = _ESCAPE_SEQUENCE.sub("", text)
    return _CONTROL_CHARACTER.sub("", without_escapes)


def one_line(text: str, limit: int = 300) -> str:
    """The start of the text as one printable line of at most `limit` characters."""
    start = text[: limit * 20]  # enough to fill the line, even if most of it is blank
    line = " ".join(printable(start).split())
    if len(line) <= limit:
        return line
    return line[: limit - 1] + "…"


def shorten(text: str, limit: int) -> str:
    """The text without its middle: the start says what ran, and the end says how it failed."""
    if len(text) <= limit:
        return text
    start_length = limit // 4
    end_length = limit - start_length
    gap = f"[… {len(text) - limit} characters left out …]"
    return f"{text[:start_length]}\n{gap}\n{text[-end_length:]}"


def count(number: int, noun: str) -> str:
    """`1 test`, or `2,000 tests`."""
    if number == 1:
        return f"1 {noun}"
    return f"{number:,} {noun}s"


def safe_name(text: str) -> str:
    """A name fit for a file and an image tag.

    Text that had to change gets a hash, so that different texts keep different names.
    """
    name = _UNSAFE_IN_A_NAME.sub("_", text).strip("._-")
    if name == text and 0 < len(name) <= _LONGEST_NAME:
        return name
    digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()
    suffix = "-" + digest[:_HASH_LENGTH]
    stem = name[: _LONGEST_NAME - len(suffix)] or "x"
    return stem + suffix


def cell_id(axes: Mapping[str, str]) -> str:
    """A cell's name, such as `cuda12.4-ubuntu22.04`.

    A value that starts with a letter stands alone, and any other follows the name of its axis.
    """
    parts = []
    for axis, value in axes.items():
        if value[:1].isalpha():
            parts.append(value)
        else:
            parts.append(axis + value)
    return safe_name("-".join(parts))
