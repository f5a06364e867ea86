"""Results that come from a framework's JUnit report, where its console has not shown them."""

from orchestrator.harness.events import Result
from orchestrator.model.results import Case, Detail


def result_of(case: Case) -> Result:
    detail = case.detail or Detail()
    return Result(
        key=case.key,
        outcome=case.outcome,
        seconds=case.seconds,
        message=detail.message,
        failures=detail.failures,
        output=detail.output,
        file=detail.file,
        line=detail.line,
    )
