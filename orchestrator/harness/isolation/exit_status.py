"""Trouble that no test's outcome accounts for, as the end of a process shows it."""

from collections.abc import Collection

from orchestrator.harness import problems, sanitizers
from orchestrator.harness.events import name_of
from orchestrator.harness.isolation.ledger import Ledger
from orchestrator.harness.isolation.turns import Turns
from orchestrator.harness.transcript import Transcript
from orchestrator.model.outcomes import Outcome
from orchestrator.model.problems import Problem, ProblemKind


class ExitStatuses:
    """A failed test explains the framework's failure status, but may not be all that is behind it.

    So before a known issue can turn such a suite green, the command runs without the failed tests.
    """

    def __init__(self, turns: Turns, ledger: Ledger, exit_codes: Collection[int]) -> None:
        self._turns = turns
        self._ledger = ledger
        self._failure_statuses = {turns.framework.failure_status, sanitizers.EXIT_STATUS}
        self._failure_statuses.update(exit_codes)
        self._has_exited_cleanly = False
        self._something_followed_failures = False
        self._died_poisoned = False

    def check(self, process: Transcript) -> None:
        """Adds the problems that this process shows by itself."""
        for failure in process.failures_outside_tests:
            output = failure.output or process.output
            self._ledger.add_problem(problems.outside_tests(failure.message, output))
        for message in process.unreadable:
            unreadable = Problem(kind=ProblemKind.NO_RESULT, message=message, output=process.output)
            self._ledger.add_problem(unreadable)
        if process.ending.ends_the_suite:
            return
        if process.finished:
            self._check_status(process)
        else:
            self._check_early_end(process)

    def prove(self, *, may_turn_green: bool) -> None:
        """Shows that the command succeeds when its failing tests are left out."""
        is_in_doubt = self._died_poisoned or may_turn_green
        needs_every_test = may_turn_green and self._something_followed_failures
        if not is_in_doubt or (self._has_exited_cleanly and not needs_every_test):
            return
        # With no test at all it is quick, but a wrapper may refuse that.
        if not needs_every_test and not self._turns.run_once(()).ending.exit.code:
            return
        passing = [
            result.key
            for result in self._ledger.results()
            if result.outcome is Outcome.PASSED and result.key not in self._ledger.harmful
        ]
        process = self._turns.run_once(passing[: self._turns.framework.most_selected])
        has_failures = any(result.failed for result in process.results.values())
        if process.ending.exit.code and not has_failures and not process.ending.ends_the_suite:
            message = f"the process {process.ending} without its failing tests too"
            problem = Problem(
                kind=ProblemKind.UNEXPLAINED_EXIT,
                message=message + process.last_line,
                output=process.output,
            )
            self._ledger.add_problem(problem)

    def _check_status(self, process: Transcript) -> None:
        exit = process.ending.exit
        results = process.results.values()
        if exit.code == 0:
            self._has_exited_cleanly = True
            return
        self._something_followed_failures |= process.something_followed
        has_failures = bool(process.failures_outside_tests) or any(
            result.failed or result.outcome is Outcome.FLAKY for result in results
        )
        is_usual = exit.code in self._failure_statuses or process.stopped_on_purpose
        report = process.host_sanitizer_report
        if report and not any(report in " ".join(result.output.split()) for result in results):
            self._ledger.add_problem(problems.unexplained_exit(process))
        elif has_failures and is_usual and not exit.signal:
            return
        elif any(result.poisons for result in results):
            self._died_poisoned = True  # a poisoned context often takes its process down at exit
        elif results or exit.signal:
            self._ledger.add_problem(problems.unexplained_exit(process))

    def _check_early_end(self, process: Transcript) -> None:
        results = list(process.results.values())
        if not results:
            self._ledger.add_problem(problems.left_no_result(process, "before its first test"))
        elif results[-1].outcome not in (Outcome.CRASHED, Outcome.TIMEOUT):
            last = name_of(results[-1].key)
            problem = Problem(
                kind=ProblemKind.CRASH,
                message=f"the process {process.ending} outside any test, after {last}",
                output=process.output,
            )
            self._ledger.add_problem(problem)
