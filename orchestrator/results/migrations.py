"""Brings what an earlier release stored up to today's model."""

from dataclasses import replace

from orchestrator.model.outcomes import Status
from orchestrator.model.problems import Problem, ProblemKind
from orchestrator.model.results import SuiteResult

# The wording of release 0.1.0, which stored nothing else that tells these apart.
_KIND_BY_REASON = {
    "some tests left no result": ProblemKind.TESTS_LOST,
    "no tests ran": ProblemKind.NO_TESTS,
    "all tests were skipped": ProblemKind.ALL_SKIPPED,
    "interrupted": ProblemKind.INTERRUPTED,
}
_KIND_BY_STATUS = {
    Status.BUILD_FAILED: ProblemKind.BUILD_FAILED,
    Status.FAILED: ProblemKind.FAILURE_OUTSIDE_TESTS,
    Status.ERROR: ProblemKind.COULD_NOT_RUN,
    Status.INCOMPATIBLE: ProblemKind.INCOMPATIBLE,
    Status.NOT_RUN: ProblemKind.NOT_SELECTED,
}


def with_problems(suite: SuiteResult) -> SuiteResult:
    """Gives a suite from release 0.1.0 the problem that its status and reason stand for."""
    if suite.problems or suite.status is Status.PASSED:
        return suite
    if suite.status is Status.FAILED and not suite.reason:
        if suite.complete:
            return suite
        kind = ProblemKind.STOPPED_EARLY
        message = "its command may have stopped at a known failure, before other tests"
    else:
        kind = _KIND_BY_REASON.get(suite.reason) or _KIND_BY_STATUS[suite.status]
        message = suite.reason
    problem = Problem(
        kind=kind,
        message=message,
        output=suite.output,
        may_hide_tests=not suite.complete,
        excused=suite.excused,
    )
    return replace(suite, problems=(problem,))
