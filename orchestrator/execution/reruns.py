"""A suite's run, and what a rerun of the whole suite keeps of the run before it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from orchestrator.cuda.contents import Contents
from orchestrator.cuda.hardware import Hardware
from orchestrator.model.outcomes import FAILING, Outcome, Status
from orchestrator.model.results import Attempt, Case, Detail, Library, SuiteResult
from orchestrator.model.verdict import judged
from orchestrator.support.errors import OrchestrateError


@dataclass(frozen=True)
class SuiteRun:
    result: SuiteResult
    cases: Sequence[Case] = ()
    contents: Contents = field(default_factory=Contents)
    libraries: Sequence[Library] = ()
    wait_seconds: float = 0.0
    broken: OrchestrateError | None = None
    hardware: Hardware | None = None


def after(earlier: SuiteRun, later: SuiteRun, note: str, explained: bool) -> SuiteRun:
    """A test that failed and now passes shows both attempts, and is flaky unless its failure is `explained`."""
    failures = {
        case[:2]: case for case in earlier.cases if case.outcome in (*FAILING, Outcome.FLAKY)
    }

    def joined(case: Case) -> Case:
        failure = failures.get(case[:2])
        if failure is None or case.outcome is not Outcome.PASSED:
            return case
        told = failure.detail or Detail()
        attempts = (
            Attempt(outcome=failure.outcome, message=told.message, note=note),
            Attempt(outcome=Outcome.PASSED),
        )
        if explained:
            return case._replace(detail=Detail(attempts=attempts))
        return case._replace(outcome=Outcome.FLAKY, detail=replace(told, attempts=attempts))

    cases, result = list(map(joined, later.cases)), later.result
    if result.status is Status.PASSED:
        result = judged(result, (case.outcome for case in cases))
    return replace(later, result=result, cases=cases)
