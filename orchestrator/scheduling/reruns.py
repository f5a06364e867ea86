"""What a second run of a whole suite keeps of the first. It never loses a failure."""

from dataclasses import replace

from orchestrator.cuda.error_codes import errors_in
from orchestrator.model.outcomes import FAILING_OR_FLAKY, NOT_EXECUTED, Outcome
from orchestrator.model.problems import Problem, ProblemKind
from orchestrator.model.results import Attempt, Case, Detail
from orchestrator.model.verdict import FAILURES, judged
from orchestrator.scheduling.records import SuiteRecord

_CUDA_ERROR_FOR_NO_MEMORY = "cudaErrorMemoryAllocation"


def after_rerun(earlier: SuiteRecord | None, later: SuiteRecord) -> SuiteRecord:
    """The suite ran again because it lost its pod or its host, or had failed on a shared GPU."""
    if earlier is None:
        return later
    cases = {case.key: case for case in later.cases}
    for case in earlier.cases:
        if case.key in cases:
            cases[case.key] = _joined(case, cases[case.key], earlier)
        elif case.outcome in FAILING_OR_FLAKY or not later.result.complete:
            cases[case.key] = case
    kept = [problem for problem in earlier.result.problems if _still_counts(problem, earlier)]
    result = replace(later.result, problems=(*later.result.problems, *kept))
    result = judged(result, [case.outcome for case in cases.values()])
    return replace(later, result=result, cases=tuple(cases.values()))


def _joined(earlier: Case, later: Case, first_run: SuiteRecord) -> Case:
    if earlier.outcome not in FAILING_OR_FLAKY:
        return earlier if later.outcome is Outcome.LOST else later
    detail = earlier.detail or Detail()
    failed = Attempt(outcome=earlier.outcome, message=detail.message, note=_when(first_run))
    attempts = (failed, Attempt(outcome=later.outcome))
    is_explained = _sharing_explains(f"{detail.message}\n{detail.output}", first_run)
    if later.outcome in NOT_EXECUTED:
        return earlier
    if later.outcome is Outcome.PASSED and is_explained:
        return later._replace(detail=Detail(attempts=attempts))
    if later.outcome is Outcome.PASSED:
        return later._replace(outcome=Outcome.FLAKY, detail=replace(detail, attempts=attempts))
    if is_explained:
        return later
    again = later.detail or Detail()
    failures = [*(again.failures or [again.message]), *(detail.failures or [detail.message])]
    distinct = tuple(dict.fromkeys(failures))
    return later._replace(detail=replace(again, failures=distinct)) if len(distinct) > 1 else later


def _still_counts(problem: Problem, first_run: SuiteRecord) -> bool:
    is_explained = _sharing_explains(f"{problem.message}\n{problem.output}", first_run)
    # A suite's `timeout` is for a GPU of its own.
    is_explained |= first_run.shared_a_gpu and problem.kind is ProblemKind.TIMEOUT
    return problem.kind in FAILURES and not is_explained


def _sharing_explains(failure: str, run: SuiteRecord) -> bool:
    """Another suite's memory is the one thing about a shared GPU that a test cannot help."""
    if not run.shared_a_gpu:
        return False
    return any(_CUDA_ERROR_FOR_NO_MEMORY in error.names for error in errors_in(failure))


def _when(run: SuiteRecord) -> str:
    if run.has(ProblemKind.HOST_LOST):
        return "on a host that then stopped answering"
    if run.has(ProblemKind.EVICTED):
        return "before its pod was evicted"
    return "while sharing a GPU"
