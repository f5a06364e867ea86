"""Judges how each test process ended: trouble that no test's outcome accounts for."""

from orchestrator.execution import sanitizer
from orchestrator.execution.process import Process, name_of
from orchestrator.execution.trouble import Troubles
from orchestrator.model.outcomes import FAILING, Outcome, Status


class Endings:
    def __init__(self, troubles: Troubles, failure_status: int) -> None:
        self._troubles = troubles
        self._expected = (failure_status, sanitizer.EXIT_CODE)
        self._in_doubt: Process | None = None

    def check(self, process: Process, is_first_pass: bool) -> None:
        """A rerun of a few tests may miss a coverage threshold, say, so there only a crash counts."""
        troubles, steps = self._troubles, list(process.steps.values())
        for status, problem in process.problems:
            troubles.add(status, problem, process.output.text)
        if process.sanitizer_error and not any(
            step.message.startswith("compute-sanitizer") for step in steps
        ):
            troubles.add(
                Status.FAILED, f"outside any test, {process.sanitizer_error}", process.output.text
            )
        if process.broken or process.out_of_time:
            return
        if process.finished:
            self._check_status(process, is_first_pass)
        elif not steps:
            troubles.add_silent_end(process, "before its first test")
        elif not any(step.outcome in (Outcome.CRASHED, Outcome.TIMEOUT) for step in steps):
            reason = (
                f"the process {process.ending} outside any test, after {name_of(steps[-1].key)}"
            )
            troubles.add(Status.FAILED, reason, process.output.text)

    def _check_status(self, process: Process, is_first_pass: bool) -> None:
        steps = process.steps.values()
        failed = process.problems or any(
            step.outcome in (*FAILING, Outcome.FLAKY) for step in steps
        )
        explained = failed and (process.exit.code in self._expected or process.stopped_on_purpose)
        odd = process.exit.signal or (
            process.exit.code and steps and is_first_pass and not explained
        )
        if any(step.poisons for step in steps):
            # A poisoned context often takes its process down at exit. A later, healthy process settles that.
            self._in_doubt = process if odd else self._in_doubt
            return
        self._in_doubt = None
        if odd:
            self._troubles.add_unexplained(process)

    def close(self) -> None:
        if self._in_doubt:
            self._troubles.add_unexplained(self._in_doubt)
