"""From the cells' results to a whole run: rows, known issues, findings, and changes from a baseline."""

from collections.abc import Sequence
from dataclasses import replace

from orchestrator.analysis.diff import compare
from orchestrator.analysis.findings import find
from orchestrator.analysis.known_issues import mark_build, mark_tests, with_states
from orchestrator.model.outcomes import Outcome
from orchestrator.model.results import Column, KnownIssue, Row, Run, SuiteResult
from orchestrator.model.verdict import judged
from orchestrator.results.table import in_version_order, line_up


def conclude(
    columns: Sequence[Column],
    known_issues: Sequence[KnownIssue] = (),
    baseline: Run | None = None,
    *,
    matrix: str = "",
    started: str = "",
    seconds: float = 0.0,
    interrupted: bool = False,
    selection: str = "",
    applied_issues: Sequence[KnownIssue] = (),
) -> Run:
    """`applied_issues` are those that columns from stored runs already refer to. They excuse nothing further."""
    columns = in_version_order(columns)
    issues = [*applied_issues, *(issue for issue in known_issues if issue not in applied_issues)]
    to_apply = {number: issue for number, issue in enumerate(issues) if issue in known_issues}
    unmarked = line_up(columns)
    rows = mark_tests(unmarked, [column.cell for column in columns], to_apply)
    outcomes = _outcomes_seen(rows)
    cells = []
    for index, column in enumerate(columns):
        suites = (
            _judged_again(suite, outcomes.get((suite.name, index), set()))
            for suite in column.cell.suites
        )
        cells.append(
            replace(
                column.cell,
                suites=tuple(mark_build(suite, column.cell, to_apply) for suite in suites),
            )
        )
    run = Run(
        cells=tuple(cells),
        tests=tuple(rows),
        known_issues=with_states(issues, cells, rows),
        matrix=matrix,
        started=started,
        seconds=seconds,
        interrupted=interrupted,
        selection=selection,
    )
    return replace(
        run, findings=find(run), changes=None if baseline is None else compare(baseline, run)
    )


def _outcomes_seen(rows: Sequence[Row]) -> dict[tuple[str, int], set[Outcome]]:
    by_suite: dict[str, set[tuple[Outcome, ...]]] = {}
    for row in rows:
        by_suite.setdefault(row.suite, set()).add(tuple(row.outcomes))
    return {
        (suite, index): set(outcomes)
        for suite, patterns in by_suite.items()
        for index, outcomes in enumerate(zip(*patterns, strict=True))
    }


def _judged_again(suite: SuiteResult, outcomes: set[Outcome]) -> SuiteResult:
    """A suite that gave no result keeps its reason, whichever tests the other cells show it lost."""
    if suite.problems and outcomes <= {Outcome.LOST, Outcome.ABSENT}:
        return suite
    return judged(suite, outcomes)
