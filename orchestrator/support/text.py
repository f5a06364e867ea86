"""Making text from users and tests safe to show, to store and to use as a file name."""

import hashlib
import re
from collections.abc import Mapping

_ESCAPE_SEQUENCE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_LONGEST_NAME = 100


def printable(text: str) -> str:
    """Without terminal escapes, and without the characters that XML forbids. Tabs and newlines stay."""
    return _CONTROL.sub("", _ESCAPE_SEQUENCE.sub("", text))


def one_line(text: str, limit: int = 300) -> str:
    line = " ".join(printable(text[: limit * 20]).split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def shorten(text: str, limit: int) -> str:
    """Keeps both ends: the start says what ran, the end says how it failed."""
    if len(text) <= limit:
        return text
    return f"{text[: limit // 4]}\n[… {len(text) - limit} characters left out …]\n{text[-(limit - limit // 4) :]}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def safe_name(text: str) -> str:
    """Fit for a file name and an image tag. Text that had to change gets a hash, so that names stay apart."""
    name = re.sub(r"[^A-Za-z0-9._-]+", "_", text).strip("._-")
    if name == text and 0 < len(name) <= _LONGEST_NAME:
        return name
    return f"{name[: _LONGEST_NAME - 9] or 'x'}-{hashlib.sha256(text.encode(errors='replace')).hexdigest()[:8]}"


def cell_id(axes: Mapping[str, str]) -> str:
    """`cuda12.4-ubuntu22.04`: a value that starts with a letter speaks for itself, others follow their axis."""
    return safe_name(
        "-".join(value if value[:1].isalpha() else axis + value for axis, value in axes.items())
    )
