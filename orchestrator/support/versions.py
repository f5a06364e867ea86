"""Versions as dotted text: their order, and ranges over them."""

import operator
import re
from collections.abc import Callable
from functools import lru_cache

from orchestrator.support.frozen import frozen

Version = tuple[int, ...]

_DOTTED_NUMBER = re.compile(r"[0-9]{1,9}(?:\.[0-9]{1,9})*")
_WORDS_THEN_DIGITS = re.compile(r"([^0-9]*)([0-9]{0,18})")
_BETWEEN_BOUNDS = re.compile(r"\s*,\s*|\s+(?=[<>=!])")
_BOUND = re.compile(
    r"(?P<sign>>=|<=|==|!=|>|<|=)\s*"
    r"(?P<prefix>[A-Za-z_-]*)"
    rf"(?P<number>{_DOTTED_NUMBER.pattern})(?:\.\*)?"
)
_COMPARISONS: dict[str, Callable[[Version, Version], bool]] = {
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
    """The first dotted number in the text: (22, 4) for `ubuntu22.04`, and () if there is none."""
    number = _DOTTED_NUMBER.search(text)
    if not number:
        return ()
    return tuple(map(int, number[0].split(".")))


def is_version(text: str) -> bool:
    """Whether the text is a dotted number and nothing else."""
    return _DOTTED_NUMBER.fullmatch(text) is not None


def minor_of(text: str) -> str:
    """`12.4` for `12.4.1`."""
    return ".".join(text.split(".")[:2])


@lru_cache(maxsize=4096)
def natural_key(text: str) -> tuple[tuple[str, int], ...]:
    """A sort key that orders numbers within text by value, so that 12.9 comes before 12.10."""
    key = []
    for words, digits in _WORDS_THEN_DIGITS.findall(text):
        key.append((words, int(digits or -1)))
    return tuple(key)


def is_range(text: str) -> bool:
    """Whether the text is meant as a range. `Range.parse` tells whether it is a valid one."""
    return text.lstrip().startswith(("<", ">", "=", "!="))


@frozen
class Bound:
    """One comparison, such as `>=12.4` or `<ubuntu24.04`."""

    sign: str
    prefix: str  # the letters before the number, with which a value must start too
    version: Version

    def admits(self, text: str) -> bool:
        """Compares only the fields that the bound names, so `<=12.4` admits 12.4.1."""
        version = parse(text)
        if not version or not text.startswith(self.prefix):
            return False
        field_count = len(self.version)
        padded = version + (0,) * field_count
        return _COMPARISONS[self.sign](padded[:field_count], self.version)


@frozen
class Range:
    """The versions within all of some bounds, such as `>=11.0,<11.3`."""

    bounds: tuple[Bound, ...]

    @staticmethod
    @lru_cache(maxsize=1024)
    def parse(text: str) -> "Range":
        """Raises ValueError, with a message for the user, if the text is no range."""
        bounds = []
        for part in _BETWEEN_BOUNDS.split(text.strip()):
            bound = _BOUND.fullmatch(part)
            if not bound:
                raise ValueError(f"{text!r} is not a version range; write it like '>=11.0,<11.3'")
            prefix = bound["prefix"].removeprefix("v")
            bounds.append(Bound(sign=bound["sign"], prefix=prefix, version=parse(bound["number"])))
        return Range(bounds=tuple(bounds))

    def __contains__(self, text: str) -> bool:
        return all(bound.admits(text) for bound in self.bounds)
