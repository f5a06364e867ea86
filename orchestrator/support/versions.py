"""Versions as dotted text: their order, and ranges over them."""

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

Version = tuple[int, ...]

_DOTTED = re.compile(r"[0-9]{1,9}(?:\.[0-9]{1,9})*")
_CLAUSE = re.compile(r"(>=|<=|==|!=|>|<|=)\s*([A-Za-z_-]*)([0-9]{1,9}(?:\.[0-9]{1,9})*)(?:\.\*)?")
_COMPARE: dict[str, Callable[[Version, Version], bool]] = {
    ">=": operator.ge,
    "<=": operator.le,
    "==": operator.eq,
    "=": operator.eq,
    "!=": operator.ne,
    ">": operator.gt,
    "<": operator.lt,
}


@lru_cache(maxsize=4096)
def parse(text: str) -> Version:
    """The first dotted number in the text: (12, 4) for `12.4`, (22, 4) for `ubuntu22.04`; () when it has none."""
    found = _DOTTED.search(text)
    return tuple(map(int, found[0].split("."))) if found else ()


def is_version(text: str) -> bool:
    return _DOTTED.fullmatch(text) is not None


def minor_of(text: str) -> str:
    """`12.4` for `12.4.1`."""
    return ".".join(text.split(".")[:2])


def natural_key(text: str) -> tuple[tuple[str, int], ...]:
    """Sorts numbers within text by value, so that 12.9 comes before 12.10."""
    return tuple(
        (words, int(digits or -1)) for words, digits in re.findall(r"([^0-9]*)([0-9]{0,18})", text)
    )


def is_range(text: str) -> bool:
    return text.lstrip().startswith(("<", ">", "=", "!="))


@dataclass(frozen=True)
class Range:
    """Comma-separated bounds. A bound compares only the fields it names, so `<=12.4` takes in 12.4.1."""

    clauses: tuple[tuple[str, str, Version], ...]

    @staticmethod
    @lru_cache(maxsize=1024)
    def parse(text: str) -> "Range":
        clauses = []
        for part in re.split(r"\s*,\s*|\s+(?=[<>=!])", text.strip()):
            found = _CLAUSE.fullmatch(part)
            if not found:
                raise ValueError(f"{text!r} is not a version range; write it like '>=11.0,<11.3'")
            clauses.append((found[1], found[2].removeprefix("v"), parse(found[3])))
        return Range(tuple(clauses))

    def __contains__(self, text: str) -> bool:
        version = parse(text)
        return bool(version) and all(
            text.startswith(prefix)
            and _COMPARE[sign]((version + (0,) * len(bound))[: len(bound)], bound)
            for sign, prefix, bound in self.clauses
        )
