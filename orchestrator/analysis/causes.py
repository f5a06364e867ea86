"""Reduces a failure's message to its cause, so that failures with one cause count together."""

import re
from enum import Enum, auto
from functools import lru_cache

from orchestrator.cuda.error_codes import ErrorCode, errors_in, is_sticky
from orchestrator.model.outcomes import Outcome
from orchestrator.model.results import Detail
from orchestrator.support.text import one_line, printable

MAX_MESSAGE_CHARS = 2000  # the rest of a message is not read
_MAX_HEADLINE_CHARS = 200

# The CUDA errors which say that the driver or the GPU cannot run this code at all.
_DRIVER_MISMATCH_CODES = frozenset({34, 35, 100, 209, 222, 803, 804})

# GoogleTest opens a message with a line such as `kernel.cu:12: Failure`.
_LOCATION_LINE = re.compile(
    r"\A(?:unknown file|[^\n]{1,300}\.\w{1,4}(?::[0-9]+|\([0-9]+\)))(?:: Failure)?:?\n"
)

# The parts of a message that vary while its cause stays the same.
_SUFFIXES = "cuh?|cc|cpp|cxx|c|h|hpp|py|jl|rs|go|java|so|o|log|txt|bin"
PATH = re.compile(
    r"(?<![\w.+~@-])(?:"
    r"(?:[A-Za-z]:|[\w.+~@-]*)(?:[/\\][\w.+~@-]+){2,}"  # src/ops/gemm
    rf"|(?:[\w.+~@-]*[/\\])?[\w.+-]+\.(?:{_SUFFIXES})\b"  # src/gemm.cu
    r"|/[\w.+~@-]+"  # /tmp
    r")"
)
ADDRESS = re.compile(
    r"\b0[xX][0-9A-Fa-f]+\b"
    r"|\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b"  # a UUID
    r"|\b(?=[a-fA-F]*[0-9])[0-9a-fA-F]{8,}\b"  # a hash
)
NUMBER = re.compile(r"-?[0-9]+(?:[.,][0-9]+)*(?:[eE][-+]?[0-9]+)?")

# An error code or a signal is the cause itself.
ERROR_CODE = re.compile(
    r"(?i:\b(?:error|status|code|signal))[ :=(]{1,3}[0-9]{1,4}(?![0-9.]*[0-9eE])"
)

_CODE_OR_NUMBER = re.compile(rf"(?P<code>{ERROR_CODE.pattern})|{NUMBER.pattern}")
_LIST_OF_PLACEHOLDERS = re.compile(r"N(?:[, ]+N)+")


def without_location(message: str) -> str:
    """The message without a first line that only names a file and a line."""
    return _LOCATION_LINE.sub("", message.strip())


def headline(message: str) -> str:
    """The message as one short line."""
    return one_line(without_location(message), _MAX_HEADLINE_CHARS)


@lru_cache(maxsize=8192)
def signature(message: str) -> str:
    """The message with placeholders for its paths, addresses and numbers. Error codes stay."""
    text = without_location(printable(message[:MAX_MESSAGE_CHARS]))
    text = PATH.sub("PATH", text)
    text = ADDRESS.sub("N", text)
    text = _CODE_OR_NUMBER.sub(lambda found: found["code"] or "N", text)
    text = " ".join(text.split())
    return _LIST_OF_PLACEHOLDERS.sub("N", text)


@lru_cache(maxsize=8192)
def cause(message: str) -> str:
    """A text that is equal for two messages if they have one cause."""
    if error := process_wide_error(message):
        return error.names[0]
    return signature(message)


def process_wide_error(message: str) -> ErrorCode | None:
    """A sticky error or a driver mismatch. It is one cause, whichever call came upon it."""
    for error in errors_in(message[:MAX_MESSAGE_CHARS]):
        if error.library == "CUDA" and (error.sticky or error.code in _DRIVER_MISMATCH_CODES):
            return error
    return None


class Fault(Enum):
    """What makes a failure worse than a failed check."""

    CRASH = auto()
    HANG = auto()
    STICKY_ERROR = auto()


def faults_of(outcome: Outcome, detail: Detail) -> set[Fault]:
    """The faults that a test met, in any of its attempts."""
    outcomes = {attempt.outcome for attempt in detail.attempts}
    outcomes.add(outcome)

    faults = set()
    if Outcome.CRASHED in outcomes:
        faults.add(Fault.CRASH)
    if Outcome.TIMEOUT in outcomes:
        faults.add(Fault.HANG)
    if any(map(is_sticky, (detail.message, detail.output, *detail.failures))):
        faults.add(Fault.STICKY_ERROR)
    return faults
