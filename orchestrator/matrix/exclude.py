"""`matrix.exclude`: which combinations of the axes' values remain.

To compare 1,000 entries with 100,000 combinations would take minutes. So an entry is matched
against each axis alone, and gives a *mask*: a binary number with one digit for each combination,
in the order of `itertools.product`, which is 1 where the entry matches.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import ValidationError

from orchestrator.matrix.document import MISTAKES_SHOWN, Document, Place
from orchestrator.matrix.hints import why_unmatched
from orchestrator.matrix.settings import ExcludeEntry
from orchestrator.matrix.validation import describe
from orchestrator.support.selectors import AxisIndex, Selector

# Together these bound the time that `exclude` takes. docs/matrix.md lists them.
MOST_ENTRIES = 10_000
MOST_COMPARISONS = 1_000_000


class _TooMuchWork(Exception):
    """The entries need more than MOST_COMPARISONS."""


class _Matcher:
    """Makes the masks of selectors over one set of axes, and counts the work."""

    def __init__(self, axes: Mapping[str, Sequence[str]]) -> None:
        self.indexes = {axis: AxisIndex(axis, values) for axis, values in axes.items()}
        self._comparisons = 0

    def mask(self, selector: Selector) -> int:
        if not selector.keys() <= self.indexes.keys():
            return 0
        # The last axis varies fastest. Each axis before it repeats the digits so far, once for
        # each of its values, with zeros in their place where the value does not match.
        digits = bytearray(b"1")
        for axis, index in reversed(self.indexes.items()):
            if axis not in selector:
                digits *= len(index.values)
                continue
            width = len(digits)
            repeated = bytearray(b"0") * (width * len(index.values))
            for position in self._matching_positions(index, selector[axis]):
                start = position * width
                repeated[start : start + width] = digits
            digits = repeated
        return int(digits, base=2)

    def _matching_positions(self, index: AxisIndex, alternatives: Sequence[str]) -> set[int]:
        positions: set[int] = set()
        for wanted in alternatives:
            matching = index.positions(wanted)
            positions |= matching
            self._comparisons += len(index.values) if index.needs_scan(wanted) else len(matching)
            if self._comparisons > MOST_COMPARISONS:
                raise _TooMuchWork
        return positions


def remaining_combinations(
    axes: Mapping[str, Sequence[str]],
    entries: Mapping[Place, Mapping[str, Any]],
    document: Document,
) -> list[int] | None:
    """The numbers of the combinations that no entry matches; None if a limit is passed."""
    if len(entries) > MOST_ENTRIES:
        document.add_mistake(
            ("matrix", "exclude"),
            f"{len(entries):,} entries are over the limit of {MOST_ENTRIES:,}; "
            "join some, with lists or ranges",
        )
        return None
    try:
        excluded = _excluded_mask(_Matcher(axes), _selectors(entries, document), document)
    except _TooMuchWork:
        document.add_mistake(
            ("matrix", "exclude"),
            f"is over the limit of {MOST_COMPARISONS:,} comparisons with the axes' values; "
            "use fewer globs and ranges, or shorter axes",
        )
        return None
    total = math.prod(map(len, axes.values()))
    digits = format(excluded, "b").zfill(total)
    return [number for number, digit in enumerate(digits) if digit == "0"]


def combination_at(axes: Mapping[str, Sequence[str]], number: int) -> dict[str, str]:
    """The combination with this number, counted from 0 in the order of `itertools.product`."""
    combination = dict.fromkeys(axes, "")
    for axis in reversed(combination):
        number, position = divmod(number, len(axes[axis]))
        combination[axis] = axes[axis][position]
    return combination


def _selectors(
    entries: Mapping[Place, Mapping[str, Any]], document: Document
) -> dict[Place, Selector]:
    selectors: dict[Place, Selector] = {}
    for place, entry in entries.items():
        try:
            selectors[place] = ExcludeEntry.model_validate({"selector": entry}).selector
        except ValidationError as failure:
            for error in failure.errors():
                axis = error["loc"][1]
                document.add_mistake((*place, axis), describe(error, ExcludeEntry))
    return selectors


def _excluded_mask(
    matcher: _Matcher, selectors: Mapping[Place, Selector], document: Document
) -> int:
    excluded = 0
    unmatched = []
    for place, selector in selectors.items():
        mask = matcher.mask(selector)
        excluded |= mask
        if not mask:
            unmatched.append(place)

    # A hint is slow to find, so the mistakes that are only counted get none.
    for place in unmatched[:MISTAKES_SHOWN]:
        document.add_mistake(place, why_unmatched(selectors[place], matcher.indexes))
    for place in unmatched[MISTAKES_SHOWN:]:
        document.add_mistake(place, "matches nothing; change or remove it")
    return excluded
