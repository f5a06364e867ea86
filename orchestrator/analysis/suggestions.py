"""Writes the `known_issues` entries that would record a finding, and cover no more than was seen."""

import json
import re
from bisect import bisect_left
from collections.abc import Collection, Sequence
from functools import cache

from orchestrator.analysis.factors import Cells, members
from orchestrator.analysis.known_issues import applies
from orchestrator.model.results import Row, Run
from orchestrator.support import globs, selectors, versions

_MOST_ENTRIES = 20
_YAML_REFUSES = re.compile("[\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]")
When = dict[str, list[str]]


class Suggester:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._ids = cache(lambda: sorted(row.id for row in run.tests))
        self._whens = cache(self._selectors_for)

    def for_tests(self, rows: Collection[Row], cells: Cells, message: str, reason: str) -> str:
        return self._entries("test", self._globs(rows), cells, message, reason)

    def for_build(self, suites: Collection[str], cells: Cells, message: str, reason: str) -> str:
        return self._entries(
            "build", [globs.literal(suite) for suite in suites], cells, message, reason
        )

    def _entries(
        self, key: str, patterns: Sequence[str], cells: Cells, message: str, reason: str
    ) -> str:
        whens = self._whens(cells)
        entries = [
            f"  - {key}: {_text(pattern)}\n"
            + (f"    when: {when}\n" if when else "")
            + f"    message: {_pattern_text(message)}\n"
            + f"    reason: {_text(reason)}\n"
            for pattern in patterns[:_MOST_ENTRIES]
            for when in whens[:_MOST_ENTRIES]
        ][:_MOST_ENTRIES]
        left_out = len(patterns) * len(whens) - len(entries)
        more = (
            f"  # {left_out:,} more entries, or a wider glob, would cover the rest\n"
            if left_out
            else ""
        )
        return f"known_issues:\n{''.join(entries)}{more}" if entries else ""

    def _globs(self, rows: Collection[Row]) -> list[str]:
        if whole := self._prefix_glob([row.id for row in rows]):
            return [whole]
        by_class: dict[tuple[str, str], list[str]] = {}
        for row in rows:
            by_class.setdefault((row.suite, row.classname), []).append(row.id)
        patterns: list[str] = []
        for ids in by_class.values():
            patterns += [glob] if (glob := self._prefix_glob(ids)) else map(globs.literal, ids)
        return patterns

    def _prefix_glob(self, ids: Sequence[str]) -> str:
        """One glob that matches just these among the run's tests, if there is one."""
        if len(ids) == 1:
            return globs.literal(ids[0])
        first, last, every = min(ids), max(ids), self._ids()
        shared = next(
            (length for length, character in enumerate(first) if last[length] != character),
            len(first),
        )
        prefix = first[:shared].rstrip("\\")
        after = bisect_left(every, prefix) + len(ids)
        if "::" not in prefix or (after < len(every) and every[after].startswith(prefix)):
            return ""
        return f"{globs.literal(prefix)}*"

    def _selectors_for(self, cells: Cells) -> list[str]:
        """Names every axis and only the values that failed. Cells are joined wherever that takes in no other."""
        chosen = [self._run.cells[index] for index in members(cells)]
        others = [cell for index, cell in enumerate(self._run.cells) if not cells >> index & 1]
        whens: list[When] = [
            {axis: [value] for axis, value in cell.axes.items()} for cell in chosen
        ]
        for axis in dict.fromkeys(axis for when in whens for axis in when):
            joined: dict[str, When] = {}
            for when in whens:
                rest = repr(
                    [(key, values if key != axis else None) for key, values in sorted(when.items())]
                )
                if joined.setdefault(rest, when) is not when and axis in when:
                    joined[rest][axis] += when[axis]
            whens = list(joined.values())
        exact = [
            {axis: [self._exactly(axis, v) for v in values] for axis, values in when.items()}
            for when in whens
        ]
        return [_flow(when) for when in exact if not any(applies(when, cell) for cell in others)]

    def _exactly(self, axis: str, value: str) -> str:
        """`12.4` would also match a cell with 12.4.1."""
        present = {cell.axes.get(axis, value) for cell in self._run.cells} - {value}
        if versions.is_version(value) and any(
            selectors.value_matches(axis, value, other) for other in present
        ):
            return f"=={value}.0"
        return value


def _flow(when: When) -> str:
    def one_or_list(values: list[str]) -> str:
        return _text(values[0]) if len(values) == 1 else f"[{', '.join(map(_text, values))}]"

    pairs = (
        f"{axis if axis.isidentifier() else _text(axis)}: {one_or_list(values)}"
        for axis, values in when.items()
    )
    return f"{{{', '.join(pairs)}}}" if when else ""


def _pattern_text(pattern: str) -> str:
    """Single quotes spare a regular expression its doubled backslashes."""
    return (
        "'" + pattern.replace("'", "''") + "'"
        if "\\" in pattern and pattern.isprintable()
        else _text(pattern)
    )


def _text(text: str) -> str:
    """A JSON string is a YAML string, but for a few characters."""
    return _YAML_REFUSES.sub(
        lambda found: f"\\u{ord(found[0]):04x}", json.dumps(text, ensure_ascii=False)
    )
