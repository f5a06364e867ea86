"""From the results of single cells to a whole run."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from orchestrator.analysis.diff import compare
from orchestrator.analysis.findings.find import find
from orchestrator.analysis.issue_scope import NumberedIssues
from orchestrator.analysis.issue_states import with_states
from orchestrator.analysis.known_issues import mark_build, mark_tests
from orchestrator.analysis.skips import mark_mostly_skipped
from orchestrator.analysis.tally import SuiteTally, tally_suites
from orchestrator.model.outcomes import Outcome
from orchestrator.model.results import CellResult, Column, IssueState, KnownIssue, Run, SuiteResult
from orchestrator.model.verdict import judged
from orchestrator.results.table import in_version_order, line_up


def _unmasked(run: Run) -> Run:
    return run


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
    mask: Callable[[Run], Run] = _unmasked,
) -> Run:
    """The run that these columns make, with its findings and its changes from the baseline.

    `applied_issues` are those that columns from stored runs already refer to by number. They
    excuse nothing further.

    `mask` hides secrets. Known issues see the text as it was. Findings and changes, which quote
    and shorten it, see only what the mask leaves.
    """
    columns = in_version_order(columns)
    cells = [column.cell for column in columns]
    issues, issues_to_apply = _number_issues(applied_issues, known_issues)

    rows = mark_tests(line_up(columns), cells, issues_to_apply)
    tallies = tally_suites(cells, rows)
    cells = _judge_cells(cells, tallies, issues_to_apply)
    cells = mark_mostly_skipped(cells, tallies)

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
    run = mask(run)
    run = replace(run, findings=find(run))
    if baseline is not None:
        run = replace(run, changes=compare(baseline, run))
    return run


def _number_issues(
    applied: Sequence[KnownIssue], new: Sequence[KnownIssue]
) -> tuple[list[KnownIssue], NumberedIssues]:
    """All of the run's known issues, and the new ones by their place in that list."""
    issues = [replace(issue, state=IssueState.UNMATCHED) for issue in applied]
    to_apply = {}
    for issue in new:
        issue = replace(issue, state=IssueState.UNMATCHED)
        if issue not in issues:
            issues.append(issue)
        to_apply[issues.index(issue)] = issue
    return issues, to_apply


def _judge_cells(
    cells: Sequence[CellResult], tallies: Mapping[str, SuiteTally], issues: NumberedIssues
) -> list[CellResult]:
    """Judges each suite again, now that known issues have changed the outcomes of its tests."""
    judged_cells = []
    for index, cell in enumerate(cells):
        suites = []
        for suite in cell.suites:
            outcomes = tallies[suite.name].outcomes[index]
            suite = _judge_suite(suite, outcomes)
            suites.append(mark_build(suite, cell, issues, outcomes))
        judged_cells.append(replace(cell, suites=tuple(suites)))
    return judged_cells


def _judge_suite(suite: SuiteResult, outcomes: set[Outcome]) -> SuiteResult:
    gave_no_result = outcomes <= {Outcome.LOST, Outcome.ABSENT}
    if suite.problems and gave_no_result:
        return suite  # its own reason says more than "some tests left no result"
    return judged(suite, outcomes)
