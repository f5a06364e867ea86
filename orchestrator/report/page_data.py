"""What the page's scripts read: the results, packed small, with a budget for messages and output."""

import base64
import json
import struct
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import chain, islice
from typing import Any

from orchestrator.model.results import Detail, Finding, Row
from orchestrator.report.digest import Digest
from orchestrator.report.standing import Standing
from orchestrator.report.words import OUTCOMES
from orchestrator.support.text import printable

_MESSAGE_CHARS = 1_000_000
_OUTPUT_CHARS = 1_500_000
_MOST_DETAILS = 30_000
_COMPRESS_FROM = 3_500_000
_LARGEST_HALF_FLOAT = 65504.0
_LEFT_OUT = -1


def page_data(digest: Digest, findings: Sequence[Finding]) -> str:
    """JSON that is safe inside a script element; when large, a JSON string that holds it deflated."""
    tests = digest.run.tests
    groups: dict[tuple[str, str], int] = {}
    data = {
        "outcomes": [{"name": outcome, **look._asdict()} for outcome, look in OUTCOMES.items()],
        "axes": digest.axes,
        "toolkitAxis": digest.toolkit_axis,
        "cells": [_cell(*pair) for pair in zip(digest.standings, digest.headings, strict=True)],
        "issues": [{"reason": issue.reason, "url": issue.url} for issue in digest.run.known_issues],
        "findings": [
            {"title": f.title, "rows": [digest.row_index[test] for test in f.tests]}
            for f in findings
        ],
        "groupOf": [groups.setdefault((row.suite, row.classname), len(groups)) for row in tests],
        "groups": list(groups),
        "names": [row.name for row in tests],
        "letters": "".join(digest.rows.letters),
        "ranks": "".join(map("01234".__getitem__, digest.rows.ranks)),
        "seconds": base64.b64encode(b"".join(map(_half_floats, tests))).decode(),
        **_details(digest),
    }
    text = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    if len(text) < _COMPRESS_FROM:
        return text
    return f'"{base64.b64encode(zlib.compress(text.encode(), 2)).decode()}"'


def _half_floats(row: Row) -> bytes:
    """Two bytes and three digits for each duration."""
    layout = f"<{len(row.seconds)}e"
    try:
        return struct.pack(layout, *row.seconds)
    except OverflowError:
        return struct.pack(
            layout, *(min(abs(seconds), _LARGEST_HALF_FLOAT) for seconds in row.seconds)
        )


def _cell(standing: Standing, heading: list[str]) -> dict[str, Any]:
    cell = standing.cell
    return {
        "id": cell.id,
        "axes": dict(cell.axes),
        "heading": heading,
        "look": standing.look._replace(meaning=standing.label)._asdict(),
        "marks": standing.marks,
        "tally": standing.tally,
        "verdict": asdict(cell.verdict),
        "environment": asdict(cell.environment),
        "rerun": cell.rerun,
        "prepare": cell.prepare_seconds,
        "wait": cell.wait_seconds,
        "suites": [
            {
                "name": suite.name,
                "look": standing.suite_looks[suite.name]._asdict(),
                "reason": printable(suite.reason),
                "output": printable(suite.output),
                "bundled": suite.bundled_libraries,
                "issue": suite.known_issue,
                "seconds": suite.seconds,
                "build": suite.build_seconds,
                "log": suite.log,
            }
            for suite in cell.suites
        ],
    }


class _Texts:
    """Each distinct text once, until the budget is spent."""

    def __init__(self, budget: int) -> None:
        self._budget = budget
        self._numbers = {"": 0}

    def number(self, text: str) -> int:
        if text not in self._numbers:
            if len(text) > self._budget:
                return _LEFT_OUT
            self._budget -= len(text)
            self._numbers[text] = len(self._numbers)
        return self._numbers[text]

    def all(self) -> list[str]:
        return list(map(printable, self._numbers))


def _details(digest: Digest) -> dict[str, Any]:
    messages, outputs = _Texts(_MESSAGE_CHARS), _Texts(_OUTPUT_CHARS)
    details = {}
    for position, detail in islice(_most_pressing_first(digest), _MOST_DETAILS):
        entry: list[Any] = [messages.number(detail.message), outputs.number(detail.output)]
        if detail.file or detail.attempts or detail.known_issue is not None:
            place = f"{detail.file}:{detail.line}" if detail.file and detail.line else detail.file
            attempts = [
                (a.outcome, messages.number(a.message), messages.number(a.note))
                for a in detail.attempts
            ]
            entry += [messages.number(place), detail.known_issue, attempts]
        details[position] = entry
    return {
        "details": details,
        "detailsLeftOut": sum(len(row.details) for row in digest.run.tests) - len(details),
        "messages": messages.all(),
        "outputs": outputs.all(),
    }


def _most_pressing_first(digest: Digest) -> Iterator[tuple[int, Detail]]:
    """One failure of every test before a second of any, and what is said of skipped or passing tests last."""
    tests, width = digest.run.tests, len(digest.run.cells)
    order = sorted(
        (i for i, row in enumerate(tests) if row.details), key=digest.rows.ranks.__getitem__
    )
    pressing = {outcome for outcome, look in OUTCOMES.items() if look.tone not in ("good", "quiet")}

    def of_row(index: int, wanted: bool) -> Iterator[tuple[int, Detail]]:
        row = tests[index]
        return (
            (index * width + c, d)
            for c, d in row.details.items()
            if (row.outcomes[c] in pressing) == wanted
        )

    for wanted in (True, False):
        yield from chain.from_iterable(islice(of_row(index, wanted), 1) for index in order)
        yield from chain.from_iterable(islice(of_row(index, wanted), 1, None) for index in order)
