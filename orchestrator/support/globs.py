"""Globs over test ids.

`*` and `?` are wildcards, and a backslash before either makes it literal. Brackets are plain
text, since the names of parametrised tests are full of them.
"""

import fnmatch
import re
from collections.abc import Callable, Iterable

# Gives a true value for a text that matches.
Matcher = Callable[[str], object]

_LITERAL = re.compile(r"\[|\\[*?]")
_FNMATCH_SPELLINGS = {"[": "[[]", r"\*": "[*]", r"\?": "[?]"}
_MATCHES_NOTHING = "(?!)"


def matcher(globs: Iterable[str]) -> Matcher:
    """A function that tells whether a whole text matches any of the globs."""
    pattern = "|".join(map(_as_regular_expression, globs))
    return re.compile(pattern or _MATCHES_NOTHING).match


def _as_regular_expression(glob: str) -> str:
    for_fnmatch = _LITERAL.sub(lambda literal: _FNMATCH_SPELLINGS[literal[0]], glob)
    return fnmatch.translate(for_fnmatch)


def matches_test(match: Matcher, suite: str, test_id: str) -> bool:
    """Whether a test's id matches, with or without its leading `SUITE::`."""
    without_suite = test_id[len(suite) + len("::") :]
    return bool(match(test_id) or match(without_suite))


def literal(text: str) -> str:
    """A glob that matches just this text."""
    return text.replace("*", r"\*").replace("?", r"\?")
