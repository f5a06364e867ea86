"""A known issue's `message`: a regular expression for one kind of failure, whatever its numbers."""

import re
from collections.abc import Collection

from orchestrator.analysis.causes import CODE, PATH, PLACE_LINE, overriding_error
from orchestrator.cuda.error_codes import errors_in

_MOST_CHARS = 160
_MOST_ALTERNATIVES = 8
_DIGITS = r"-?[0-9][-+.eE0-9]*"
# A number's pattern takes all that the number took, so the result does not backtrack.
_VARIABLE = (
    rf"(?P<code>{CODE})|(?P<path>{PATH.pattern})|(?P<address>\b0[xX][0-9A-Fa-f]+\b)"
    r"|(?P<hash>\b(?=[-0-9]*[a-fA-F])(?=[-a-fA-F]*[0-9])[0-9a-fA-F]{8,}(?:-[0-9a-f]{4,})*\b)"
    rf"|(?P<numbers>{_DIGITS}(?:[, ]+{_DIGITS})+)|(?P<number>{_DIGITS})|(?P<space>\s{{2,}}|[^\S ])"
)
_PIECE = re.compile(rf"(?P<name>\x00)|{_VARIABLE}|.", re.DOTALL)
_STANDS_FOR = {
    "name": ".+",
    "path": r"\S+",
    "address": r"0[xX]\w+",
    "hash": r"[-\w]+",
    "numbers": r"[-+.eE\d, ]+",
    "number": r"[-+.eE\d]+",
    "space": r"\s+",
}


def pattern_for(failures: Collection[tuple[str, str]]) -> str:
    """Takes each message with a test name that may vary in it. Empty if no short pattern fits them all."""
    first = next(iter(failures))[0]
    if error := overriding_error(first):
        for phrase in filter(None, (*error.names, error.message)):
            if all(phrase in message for message, _ in failures):
                return _escaped(phrase)
    found: list[re.Pattern[str]] = []
    for message, name in failures:
        if not any(pattern.search(message) for pattern in found):
            found.append(re.compile(_generalised(message, name)))
            if len(found) > _MOST_ALTERNATIVES or not found[-1].search(message):
                return ""
    return "|".join(pattern.pattern for pattern in found)


def _generalised(message: str, name: str) -> str:
    """Anchored, because the output of a different failure may quote the same assertion."""
    errors = errors_in(message)
    codes = {str(error.code) for error in errors}
    text = PLACE_LINE.sub("", message)
    parts = ["^" if text == message else r"^.*\n"]
    text = text.replace(name, "\0") if name else text
    for piece in _PIECE.finditer(text):
        if (
            piece.start() >= _MOST_CHARS and piece[0].isspace()
        ) or piece.start() >= 2 * _MOST_CHARS:
            later = (
                word
                for e in errors
                for word in (*e.names, e.message)
                if word and word in text[piece.start() :]
            )
            return "".join(parts) + (
                rf"[\s\S]*{_escaped(word)}" if (word := next(later, "")) else ""
            )
        general = piece[0] not in codes and _STANDS_FOR.get(piece.lastgroup or "")
        parts.append(general or _escaped(piece[0]))
    return "".join(parts) + "$"


def _escaped(text: str) -> str:
    return re.escape(text).replace("\\ ", " ").replace("\\-", "-")
