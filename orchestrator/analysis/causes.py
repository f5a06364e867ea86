"""Reduces a failure's message to its cause, so that failures with one cause can be counted together."""

import re
from functools import lru_cache

from orchestrator.cuda.error_codes import ErrorCode, errors_in, is_sticky
from orchestrator.model.outcomes import Outcome
from orchestrator.model.results import Detail
from orchestrator.support.text import one_line, printable

_LOOKED_AT = 2000
PLACE_LINE = re.compile(
    r"\A(?:unknown file|[^\n]{1,300}\.\w{1,4}(?::[0-9]+|\([0-9]+\)))(?:: Failure)?:?\n"
)
PATH = re.compile(
    r"(?<![\w.+~@-])(?:(?:[A-Za-z]:|[\w.+~@-]*)(?:[/\\][\w.+~@-]+){2,}"
    r"|(?:[\w.+~@-]*[/\\])?[\w.+-]+\.(?:cuh?|cc|cpp|cxx|c|h|hpp|py|jl|rs|go|java|so|o|log|txt|bin)\b"
    r"|/[\w.+~@-]+)"
)
_ADDRESS = re.compile(
    r"\b0[xX][0-9A-Fa-f]+\b|\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b(?=[a-fA-F]*[0-9])[0-9a-fA-F]{8,}\b"
)
# An error code or a signal is the cause itself, so it stays.
CODE = r"(?i:\b(?:error|status|code|signal))[ :=(]{1,3}[0-9]{1,4}(?![0-9.]*[0-9eE])"
_NUMBER = re.compile(rf"({CODE})|-?[0-9]+(?:[.,][0-9]+)*(?:[eE][-+]?[0-9]+)?")
_NUMBERS = re.compile(r"N(?:[, ]+N)+")


@lru_cache(maxsize=8192)
def signature(message: str) -> str:
    """The message without its addresses, paths and numbers."""
    text = PLACE_LINE.sub("", printable(message[:_LOOKED_AT]).strip())
    text = _ADDRESS.sub("N", PATH.sub("PATH", text))
    text = _NUMBER.sub(lambda found: found[1] or "N", text)
    return _NUMBERS.sub("N", " ".join(text.split()))


@lru_cache(maxsize=8192)
def cause(message: str) -> str:
    error = overriding_error(message)
    return error.names[0] if error else signature(message)


def overriding_error(message: str) -> ErrorCode | None:
    """A sticky error or a mismatch with the driver is one cause, whichever call came upon it."""
    for error in errors_in(message[:_LOOKED_AT]):
        if error.library == "CUDA" and (
            error.sticky or error.code in (34, 35, 100, 209, 222, 803, 804)
        ):
            return error
    return None


def grave_signs(outcome: Outcome, detail: Detail) -> set[str]:
    """What makes a failure worse than a failed check: a crash, a hang, a sticky CUDA error."""
    outcomes = {outcome, *(attempt.outcome for attempt in detail.attempts)}
    signs = {grave.value for grave in (Outcome.CRASHED, Outcome.TIMEOUT) if grave in outcomes}
    return signs | {"sticky"} if is_sticky(detail.message) or is_sticky(detail.output) else signs


def headline(message: str) -> str:
    return one_line(PLACE_LINE.sub("", message.strip()), 200)
