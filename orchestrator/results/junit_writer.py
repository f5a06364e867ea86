"""One JUnit file for the whole run, which no other tool can read as greener than it was."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from pathlib import Path
from xml.sax.saxutils import escape

from junitparser import Error, Failure, Skipped
from junitparser.xunit2 import FlakyFailure

from orchestrator.model.outcomes import NOT_EXECUTED, PASSING, Outcome, Status
from orchestrator.model.results import CellResult, Detail, Row, Run, SuiteResult
from orchestrator.support.files import replacing
from orchestrator.support.text import printable

_ELEMENTS = {"failures": Failure, "errors": Error, "skipped": Skipped, "flaky": FlakyFailure}
_COUNTED_AS = {
    Outcome.FAILED: "failures",
    Outcome.FLAKY: "failures",
    Outcome.ERROR: "errors",
    Outcome.CRASHED: "errors",
    Outcome.TIMEOUT: "errors",
    Outcome.LOST: "errors",
    Outcome.SKIPPED: "skipped",
    Outcome.KNOWN: "skipped",
}
_ENTITIES = {'"': "&quot;", "\n": "&#10;", "\t": "&#9;"}
_SPECIAL = re.compile('[&<>"]')
_HEADER_ROOM = 120
_NO_DETAIL = Detail()


def write_junit(run: Run, path: Path) -> None:
    # Written as text, a suite at a time: a tree of every passing test would cost more than all else in a merge.
    rows_of: dict[str, list[tuple[Row, str]]] = {}
    for row in run.tests:
        classname = _quoted(f"{row.suite}.{row.classname}" if row.classname else row.suite)
        start = f'<testcase classname="{classname}" name="{_quoted(row.name or row.classname)}'
        rows_of.setdefault(row.suite, []).append((row, start))
    totals: Counter[str] = Counter()
    seconds_text = cache("{:.3f}".format)
    with replacing(path) as partial, partial.open("wb") as file:
        file.write(b'<?xml version="1.0" encoding="utf-8"?>\n<testsuites name="orchestrate" ')
        header = file.tell()
        file.write(b" " * _HEADER_ROOM + b">\n")
        for index, cell in enumerate(run.cells):
            for suite in cell.suites:
                lines, counts = _cases(run, index, suite, rows_of.get(suite.name, ()), seconds_text)
                file.write(
                    _suite(
                        f"{suite.name} [{cell.id}]",
                        suite.seconds,
                        _properties(cell, run.selection),
                        lines,
                        counts,
                    )
                )
                totals.update(counts)
        if run.interrupted or all(
            outcome in NOT_EXECUTED for row in run.tests for outcome in row.outcomes
        ):
            result = _result(
                "errors",
                "error",
                "the run was interrupted" if run.interrupted else "no tests ran",
                "",
            )
            line = f'<testcase classname="orchestrate" name="(run)">{result}</testcase>\n'
            file.write(_suite("orchestrate", 0, "", [line], Counter(tests=1, errors=1)))
            totals.update(tests=1, errors=1)
        file.write(b"</testsuites>\n")
        file.seek(header)
        file.write(_counts(totals).encode())


def _cases(
    run: Run,
    index: int,
    suite: SuiteResult,
    rows: Sequence[tuple[Row, str]],
    seconds_text: Callable[[float], str],
) -> tuple[list[str], Counter[str]]:
    middle = f' [{_quoted(run.cells[index].id)}]" time="'
    left_out = {Outcome.ABSENT}
    if suite.excused or all(
        row.outcomes[index] in (Outcome.LOST, Outcome.ABSENT) for row, _ in rows
    ):
        left_out.add(Outcome.LOST)  # the suite's own entry says it once
    lines = []
    counts: Counter[str] = Counter()
    for row, start in rows:
        outcome = row.outcomes[index]
        if outcome in PASSING:
            lines.append(f'{start}{middle}{seconds_text(row.seconds[index])}"/>\n')
            continue
        if outcome in left_out:
            continue
        kind = "flaky" if outcome is Outcome.FLAKY and suite.allow_flaky else _COUNTED_AS[outcome]
        detail = row.details.get(index, _NO_DETAIL)
        message = detail.message or ("the test left no result" if outcome is Outcome.LOST else "")
        if outcome is Outcome.KNOWN and detail.known_issue is not None:
            message = f"known issue: {run.known_issues[detail.known_issue].reason}"
        result = _result(kind, outcome, message, detail.output or detail.message)
        lines.append(f'{start}{middle}{seconds_text(row.seconds[index])}">{result}</testcase>\n')
        counts[kind] += 1
    tests_say_it_all = (
        suite.status is Status.FAILED and not suite.reason and counts["failures"] + counts["errors"]
    )
    if suite.status is not Status.PASSED and not tests_say_it_all:
        kind = "skipped" if suite.excused else "errors"
        result = _result(kind, suite.status, suite.reason or suite.status, suite.output)
        lines.append(
            f'<testcase classname="{_quoted(suite.name)}" name="(suite){middle}0">{result}</testcase>\n'
        )
        counts[kind] += 1
    counts["tests"] = len(lines)
    return lines, counts


@lru_cache(maxsize=4096)
def _result(kind: str, label: str, message: str, text: str) -> str:
    element = _ELEMENTS[kind](printable(message), str(label))
    element.text = printable(text) or None
    xml: bytes = element.tostring()
    return xml.decode()


def _suite(
    name: str, seconds: float, properties: str, lines: list[str], counts: Counter[str]
) -> bytes:
    start = f'<testsuite name="{_quoted(name)}" {_counts(counts)} time="{seconds:.3f}">\n'
    return f"{start}{properties}{''.join(lines)}</testsuite>\n".encode()


def _properties(cell: CellResult, selection: str) -> str:
    values = {
        "cell": cell.id,
        "driver": cell.environment.driver,
        "gpu": cell.environment.gpu,
        **cell.axes,
    }
    values |= {"selection": selection} if selection else {}
    listed = (
        f'<property name="{_quoted(name)}" value="{_quoted(value)}"/>'
        for name, value in values.items()
        if value
    )
    return f"<properties>{''.join(listed)}</properties>\n"


def _counts(counts: Counter[str]) -> str:
    return " ".join(
        f'{name}="{counts[name]}"' for name in ("tests", "failures", "errors", "skipped")
    )


def _quoted(text: str) -> str:
    if text.isprintable() and not _SPECIAL.search(text):
        return text
    return escape(printable(text), _ENTITIES)
