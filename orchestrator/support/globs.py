"""Globs over test ids: `*` and `?` are wildcards, a backslash before either makes it literal, and brackets are text."""

import fnmatch
import re
from collections.abc import Callable, Iterable

_AS_FNMATCH = {"[": "[[]", r"\*": "[*]", r"\?": "[?]"}


def matcher(globs: Iterable[str]) -> Callable[[str], object]:
    """Matches whole text against any of the globs."""
    patterns = (re.sub(r"\[|\\[*?]", lambda found: _AS_FNMATCH[found[0]], glob) for glob in globs)
    return re.compile("|".join(map(fnmatch.translate, patterns)) or "(?!)").match


def matches_test(match: Callable[[str], object], suite: str, test_id: str) -> bool:
    """A glob may leave out `SUITE::`."""
    return bool(match(test_id) or match(test_id[len(suite) + 2 :]))


def literal(text: str) -> str:
    return text.replace("*", r"\*").replace("?", r"\?")
