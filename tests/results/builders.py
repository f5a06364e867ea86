"""Small results, written briefly."""

from dataclasses import replace

from orchestrator.model.outcomes import Outcome, Status
from orchestrator.model.problems import Problem, ProblemKind
from orchestrator.model.results import Case, CellResult, Column, Detail, Environment, SuiteResult
from orchestrator.model.verdict import judged
from orchestrator.support.text import cell_id

LETTERS = {"P": "passed", "F": "failed", "S": "skipped", "K": "flaky", "C": "crashed", "L": "lost"}

_PROBLEM_BY_STATUS = {
    Status.BUILD_FAILED: ProblemKind.BUILD_FAILED,
    Status.FAILED: ProblemKind.FAILURE_OUTSIDE_TESTS,
    Status.ERROR: ProblemKind.COULD_NOT_RUN,
    Status.INCOMPATIBLE: ProblemKind.INCOMPATIBLE,
    Status.NOT_RUN: ProblemKind.NOT_SELECTED,
}


def case(name, outcome="passed", message="", classname="C"):
    """A test in one cell."""
    detail = Detail(message=message) if message else None
    return Case(classname, name, Outcome(outcome), 0.5, detail)


def column(axes, *cases, suite="s", environment=None, allow_failure=False, **result):
    """A cell with one judged suite. `axes` may be just the toolkit.

    Other keywords are fields of the suite, such as `problems`. Those of its verdict (`status`,
    `reason`, `output`, `excused` and `complete`) stand for a problem that would give that verdict.
    """
    if isinstance(axes, str):
        axes = {"cuda": axes}
    cell = CellResult(
        id=cell_id(axes),
        axes=axes,
        suites=(_suite(suite, cases, **result),),
        environment=environment or Environment(),
        allow_failure=allow_failure,
    )
    return Column(cell=cell, cases={suite: list(cases)})


def _suite(name, cases, status=None, reason="", output="", excused=False, complete=True, **fields):
    suite = SuiteResult(name=name, **fields)
    if kind := _problem_kind(status, reason, complete):
        problem = Problem(
            kind=kind, message=reason, output=output, excused=excused, may_hide_tests=not complete
        )
        suite = replace(suite, problems=(problem, *suite.problems))
    return judged(suite, [test.outcome for test in cases])


def _problem_kind(status, reason, complete):
    if status not in (None, Status.FAILED):
        return _PROBLEM_BY_STATUS.get(status)
    if reason:
        return ProblemKind.FAILURE_OUTSIDE_TESTS
    if not complete:
        return ProblemKind.STOPPED_EARLY
    return None


def grid(cells, letters, message="boom", environments=None):
    """Test `t` has a letter for each cell, or `-` where it is absent. Test `ok` always passes."""
    environments = environments or [None] * len(cells)
    columns = []
    for axes, letter, environment in zip(cells, letters, environments, strict=True):
        cases = [case("ok")]
        if letter in "PL":
            cases.append(case("t", LETTERS[letter]))
        elif letter != "-":
            cases.append(case("t", LETTERS[letter], message))
        columns.append(column(axes, *cases, environment=environment))
    return columns


def junit(path, **outcomes):
    """A JUnit file with a test for each keyword: True passes, False fails."""
    cases = ""
    for name, passes in outcomes.items():
        failure = "" if passes else "<failure>boom</failure>"
        cases += f'<testcase classname="C" name="{name}">{failure}</testcase>'
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"<testsuite>{cases}</testsuite>")
    return path
