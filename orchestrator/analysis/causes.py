"""Reduces a failure's message to its cause, so that failures with one cause can be counted together."""

import re
from functools import lru_cache

from orchestrator.cuda.error_codes import errors_in
from orchestrator.text import one_line, printable

_LOOKED_AT = 2000
_PLACE_LINE = re.compile(r"\A(?:unknown file|[^\n]{1,300}\.\w{1,4}(?::[0-9]+|\([0-9]+\)))(?:: Failure)?:?\n")
_PATH = re.compile(
    r"(?<![\w.+~@-])(?:(?:[A-Za-z]:|[\w.+~@-]*)(?:[/\\][\w.+~@-]+){2,}"
    r"|(?:[\w.+~@-]*[/\\])?[\w.+-]+\.(?:cuh?|cc|cpp|cxx|c|h|hpp|py|jl|rs|go|java|so|o|log|txt|bin)\b"
    r"|/[\w.+~@-]+)"
)
_ADDRESS = re.compile(
    r"\b0[xX][0-9A-Fa-f]+\b|\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b(?=[a-fA-F]*[0-9])[0-9a-fA-F]{8,}\b"
)
# An error code or a signal is the cause itself, so it stays.
_NUMBER = re.compile(
    r"((?i:\b(?:error|status|code|signal))[ :=(]{1,3}[0-9]{1,4}(?![0-9.]*[0-9eE]))"
    r"|-?[0-9]+(?:[.,][0-9]+)*(?:[eE][-+]?[0-9]+)?"
)
_NUMBERS = re.compile(r"N(?:[, ]+N)+")


@lru_cache(maxsize=8192)
def signature(message: str) -> str:
    """The message without its addresses, paths and numbers."""
    text = _PLACE_LINE.sub("", printable(message[:_LOOKED_AT]).strip())
    text = _ADDRESS.sub("N", _PATH.sub("PATH", text))
    text = _NUMBER.sub(lambda found: found[1] or "N", text)
    return _NUMBERS.sub("N", " ".join(text.split()))


@lru_cache(maxsize=8192)
def cause(message: str) -> str:
    """A sticky error or a mismatch with the driver is one cause, whichever call came upon it."""
    for error in errors_in(message[:_LOOKED_AT]):
        if error.library == "CUDA" and (error.sticky or error.code in (34, 35, 100, 209, 222, 803, 804)):
            return error.names[0]
    return signature(message)


def headline(message: str) -> str:
    return one_line(_PLACE_LINE.sub("", message.strip()), 200)
