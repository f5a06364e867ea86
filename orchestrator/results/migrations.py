"""Brings what an earlier release stored up to today's model.

Release 0.1.0 stored a suite's status and reason, but no problems. A suite is judged again whenever
it is merged, so it needs the problem that gives that same status. Only its wording tells some
problems apart, which makes this the one place where logic reads the product's own English.
"""

import re
from collections.abc import Collection, Iterable
from dataclasses import replace

from orchestrator.model.outcomes import FAILING, Outcome, Status
from orchestrator.model.problems import Problem, ProblemKind
from orchestrator.model.results import CellResult, Column, Run, SuiteResult

# The first pattern that matches the start of a reason wins.
_KINDS_BY_WORDING = {
    Status.ERROR: (
        (r"some tests left no result\Z", ProblemKind.TESTS_LOST),
        (r"no tests ran\Z", ProblemKind.NO_TESTS),
        (r"all tests were skipped\Z", ProblemKind.ALL_SKIPPED),
        (r"its command may have stopped at a known failure", ProblemKind.STOPPED_EARLY),
        (
            r"the tests loaded .*, which is a (link-time stub|compat driver)",
            ProblemKind.WRONG_DRIVER,
        ),
        (r"the tests loaded ", ProblemKind.WRONG_TOOLKIT),
        (r".* ran, which is CUDA \S+ and not ", ProblemKind.WRONG_TOOLKIT),
        (r"no job reported this ", ProblemKind.NO_RESULT),
    ),
    Status.NOT_RUN: (
        (r"interrupted\Z", ProblemKind.INTERRUPTED),
        (r"it needs a GPU, and ", ProblemKind.GPU_NOT_WANTED),
    ),
}
_KIND_BY_STATUS = {
    Status.BUILD_FAILED: ProblemKind.BUILD_FAILED,
    Status.FAILED: ProblemKind.FAILURE_OUTSIDE_TESTS,
    Status.ERROR: ProblemKind.COULD_NOT_RUN,
    Status.INCOMPATIBLE: ProblemKind.INCOMPATIBLE,
    Status.PARTIAL: ProblemKind.MOSTLY_SKIPPED,
    Status.NOT_RUN: ProblemKind.NOT_SELECTED,
}
_STOPPED_EARLY = "its command may have stopped at a known failure, before other tests"


def migrated_run(run: Run) -> Run:
    """The run with problems for all its suites that did not pass."""
    cells = []
    for index, cell in enumerate(run.cells):
        outcomes: dict[str, set[Outcome]] = {}
        if any(map(_lacks_problems, cell.suites)):
            for row in run.tests:
                outcomes.setdefault(row.suite, set()).add(row.outcomes[index])
        cells.append(_migrated_cell(cell, outcomes))
    return replace(run, cells=tuple(cells))


def migrated_column(column: Column) -> Column:
    """The column with problems for all its suites that did not pass."""
    outcomes = {}
    for suite, cases in column.cases.items():
        outcomes[suite] = {case.outcome for case in cases}
    return replace(column, cell=_migrated_cell(column.cell, outcomes))


def _migrated_cell(cell: CellResult, outcomes: dict[str, set[Outcome]]) -> CellResult:
    suites = [with_problems(suite, outcomes.get(suite.name, ())) for suite in cell.suites]
    return replace(cell, suites=tuple(suites))


def _lacks_problems(suite: SuiteResult) -> bool:
    if suite.problems or suite.status is Status.PASSED:
        return False
    tests_say_it_all = suite.status is Status.FAILED and not suite.reason and suite.complete
    return not tests_say_it_all


def with_problems(suite: SuiteResult, outcomes: Collection[Outcome] = ()) -> SuiteResult:
    """The suite with the problem that its status and reason stand for, if it has none."""
    if not _lacks_problems(suite):
        return suite
    if suite.status is Status.FAILED and not suite.reason:
        kind = ProblemKind.STOPPED_EARLY
        message = _STOPPED_EARLY
    else:
        kind = _kind_of_problem(suite, outcomes)
        message = suite.reason
    problem = Problem(
        kind=kind,
        message=message,
        output=suite.output,
        may_hide_tests=not suite.complete,
        excused=suite.excused,
    )
    return replace(suite, problems=(problem,))


def _kind_of_problem(suite: SuiteResult, outcomes: Iterable[Outcome]) -> ProblemKind:
    for pattern, kind in _KINDS_BY_WORDING.get(suite.status, ()):
        if re.match(pattern, suite.reason):
            return kind
    if suite.status is Status.ERROR and not FAILING.isdisjoint(outcomes):
        return ProblemKind.WRONG_TOOLKIT  # only such a problem outranked a failed test
    return _KIND_BY_STATUS[suite.status]
