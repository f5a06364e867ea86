"""Gives each test its true outcome, at close to the cost of one process.

Tests run together. A process's first failure is believed; later ones are suspects, and run again without it.
A crash or sticky error that follows other tests is confirmed alone. docs/isolation.md gives the rules.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from orchestrator.analysis.causes import signature
from orchestrator.execution.endings import Endings
from orchestrator.execution.launcher import Launcher
from orchestrator.execution.process import Key, Process, Step, name_of
from orchestrator.execution.trouble import Troubles
from orchestrator.model.outcomes import FAILING, Outcome, Status
from orchestrator.model.results import Attempt
from orchestrator.support.errors import EngineError
from orchestrator.support.text import one_line

MOST_LAUNCHES = 500
_GROUPS_PROBED = 4
_PASSES_WHILE_POISONED = 8
_FRUITLESS_STARTS = 3
_NAMED = 20


class _Stop(Exception):
    """No more processes may start."""


@dataclass(frozen=True)
class _Suspect:
    step: Step
    failures: list[Key]  # all in its process, shared with the other suspects there
    failures_before: int
    poisoned: bool


class Isolator:
    def __init__(self, launcher: Launcher, retries: int, troubles: Troubles) -> None:
        self.results: dict[Key, Step] = {}
        self.attempts: dict[Key, list[Attempt]] = defaultdict(list)
        self._launcher = launcher
        self._retries = retries
        self._troubles = troubles
        self._endings = Endings(troubles, launcher.framework.failure_status)
        self._suspects: dict[Key, _Suspect] = {}
        self._expected: Sequence[Key] | None = None
        self._stopped = False

    def run(self, selection: Sequence[Key] | None) -> None:
        self._expected = selection
        try:
            self._cover(selection, "", is_first_pass=True)
            self._settle()
            self._retry()
        except _Stop:
            pass
        except EngineError as error:
            self._troubles.add_error(error)
        self._endings.close()
        for key in self._suspects:
            self.attempts[key][-1] = replace(
                self.attempts[key][-1], note="after other failures; not confirmed alone"
            )
        for key in self._expected or ():
            self.results.setdefault(key, Step(key, Outcome.LOST))

    def _launch(self, selection: Sequence[Key] | None, one_process: bool = False) -> Process:
        if self._launcher.launches >= MOST_LAUNCHES:
            self._troubles.add(
                Status.FAILED, f"gave up after {MOST_LAUNCHES} restarts", complete=False
            )
            self._stopped = True
        if self._stopped:
            raise _Stop
        process = self._launcher.launch(selection, one_process)
        self._stopped = self._troubles.add_fatal(process)
        return process

    def _cover(
        self, selection: Sequence[Key] | None, note: str, is_first_pass: bool = False
    ) -> None:
        """Starts processes until every test has had its turn."""
        pending, fruitless = selection, 0
        while pending is None or pending:
            batch = pending and pending[: self._launcher.framework.most_selected]
            process = self._launch(batch)
            if pending is None:
                pending = self._expected = self._all_tests(process)
            if pending and process.died_unseen:
                self._narrow_down(batch or pending, process, note)
                pending = pending[len(batch or pending) :]
                continue
            self._endings.check(process, is_first_pass)
            self._absorb(process, batch, note)
            if process.stopped_on_purpose and (batch is None or len(batch) == len(pending)):
                return
            remaining = [key for key in pending if key not in process.steps]
            fruitless = fruitless + 1 if len(remaining) == len(pending) else 0
            if fruitless and (process.finished or fruitless == _FRUITLESS_STARTS):
                remaining = remaining[len(batch or remaining) :]
            elif fruitless:
                # A fixture of the next class may be what dies, and then the other classes can still run.
                remaining = [key for key in remaining if key[0] != remaining[0][0]]
            pending = remaining

    def _all_tests(self, process: Process) -> list[Key]:
        if process.listed is not None:
            return process.listed
        if (process.finished and not process.cut_short) or process.broken:
            return list(process.steps)
        try:
            listed = self._launcher.listing.listed
        except EngineError as error:  # the results so far are still to be kept
            self._troubles.add_error(error)
            self._stopped, listed = True, None
        if listed is None and process.finished:
            return list(process.steps)
        if listed is None and process.steps:
            self._troubles.add(
                Status.ERROR,
                "the tests could not be listed, so the rest did not run",
                complete=False,
            )
        return self._launcher.framework.own_share(listed or [])

    def _narrow_down(self, keys: Sequence[Key], process: Process, note: str) -> None:
        """For a program that does not say which test it is running, halves the selection until one is left."""
        if len(keys) == 1:
            process.began(keys[0])
            process.printed(process.output.text)
            process.blame_running()
            self._record(process.steps[keys[0]], "alone")
            return
        self._cover(keys[: len(keys) // 2], note, is_first_pass=True)
        self._cover(keys[len(keys) // 2 :], note, is_first_pass=True)
        outcomes = {self.results[key].outcome for key in keys if key in self.results}
        if not process.exit.timed_out and Outcome.CRASHED not in outcomes:
            between = f"{name_of(keys[0])} to {name_of(keys[-1])}"
            reason = f"the process {process.ending} when it ran {between} together, but no test does that alone"
            self._troubles.add(Status.FAILED, reason, process.output.text)

    def _absorb(self, process: Process, selection: Sequence[Key] | None, note: str) -> None:
        wanted = None if selection is None else set(selection)
        by_worker: dict[str, list[Step]] = defaultdict(list)
        for key, step in process.steps.items():
            if wanted is None or key in wanted or key not in self.results:
                self._record(step, note)
            by_worker[step.worker].append(step)
        doubtful = [each for steps in by_worker.values() for each in self._sort_out(steps, wanted)]
        for step, before in doubtful:
            self._confirm_alone(step, before)

    def _sort_out(
        self, steps: list[Step], wanted: set[Key] | None
    ) -> Iterator[tuple[Step, list[Step]]]:
        """Notes one process's suspects, and yields its first fatal step unless that is known to be at fault."""
        failures: list[Key] = []
        poisoned = False
        for position, step in enumerate(steps):
            fatal = step.poisons or step.outcome is Outcome.CRASHED
            # A fixture's row has no name, and cannot be run by itself.
            if step.key[1] and (wanted is None or step.key in wanted):
                if fatal and not poisoned:
                    if position or step.ambiguous:
                        yield step, steps[:position]
                elif (step.is_bad and (failures or poisoned)) or (
                    poisoned and step.outcome is Outcome.SKIPPED
                ):
                    self._suspects[step.key] = _Suspect(step, failures, len(failures), poisoned)
            if step.is_bad and step.key[1]:
                failures.append(step.key)
            poisoned |= step.poisons

    def _record(self, step: Step, note: str) -> None:
        self._suspects.pop(step.key, None)
        self.results[step.key] = step
        outcome = Outcome.PASSED if step.outcome is Outcome.FLAKY else step.outcome
        self.attempts[step.key] += [
            *step.earlier,
            Attempt(outcome=outcome, message=one_line(step.message), note=note),
        ]

    def _confirm_alone(self, step: Step, before: list[Step]) -> None:
        alone = self._launch([step.key], one_process=True).steps.get(step.key)
        if alone is None:
            return
        self._record(alone, "alone")
        if alone.poisons or alone.outcome is Outcome.CRASHED:
            return
        self._mark_flaky([step.key])  # until a cause is shown
        failed = [each.key for each in before if each.is_bad]
        if failed and self._fail_again(failed, [step.key]):
            self.results[step.key] = alone
            return
        ran = [name_of(each.key) for each in reversed(before)]
        more = f" and {len(ran) - _NAMED} more" if len(ran) > _NAMED else ""
        culprits = "the cause may be in a test that ran before it (latest first): "
        self._troubles.add(
            Status.FAILED,
            f"{name_of(step.key)} met a fault that it does not cause alone ({one_line(step.message, 160)})"
            + (f"; {culprits}{', '.join(ran[:_NAMED])}{more}" if ran else ""),
            "\n".join(["Tests that ran before, latest first:", *ran]),
        )
        if (
            step.poisons
            or step.ambiguous
            or self._fail_again([each.key for each in before], [step.key])
        ):
            self.results[step.key] = alone

    def _fail_again(self, causes: Sequence[Key], keys: Sequence[Key]) -> set[Key]:
        steps = self._launch(list(dict.fromkeys([*causes, *keys])), one_process=True).steps
        return {key for key in keys if key in steps and steps[key].is_bad}

    def _mark_flaky(self, keys: Sequence[Key]) -> None:
        for key in keys:
            if self.results[key].outcome not in FAILING:
                message = next(
                    (each.message for each in self.attempts[key] if each.outcome in FAILING), ""
                )
                self.results[key] = replace(
                    self.results[key], outcome=Outcome.FLAKY, message=message
                )

    def _settle(self) -> None:
        """Reruns suspects for as long as that clears some. Tests that truly fail clear none, and soon end it."""
        cleared_cause: str | None = None
        while self._suspects:
            for probe in self._probes(cleared_cause):
                if cleared := self._try(probe):
                    cleared_cause = signature(cleared[0].step.message)
                    break
            else:
                return

    def _probes(self, cleared_cause: str | None) -> Iterator[list[Key]]:
        """Different tests come first in each, since only a process's first failure is sure."""
        poisoned = any(each.poisoned for each in self._suspects.values())
        if cleared_cause is not None:
            yield self._by_cause().get(cleared_cause, [])
        for _ in range(_PASSES_WHILE_POISONED if poisoned else 1):
            yield list(self._suspects)
            yield list(self._suspects)[len(self._suspects) // 2 :]
            yield list(self._suspects)[-1:]
            groups = sorted(self._by_cause().values(), key=len, reverse=True)
            yield from groups[:_GROUPS_PROBED] if len(groups) > 1 else ()

    def _by_cause(self) -> dict[str, list[Key]]:
        groups = defaultdict(list)
        for key, suspect in self._suspects.items():
            groups[signature(suspect.step.message)].append(key)
        return groups

    def _try(self, probe: list[Key]) -> list[_Suspect]:
        tried = [self._suspects[key] for key in probe if key in self._suspects]
        try:
            self._cover([each.step.key for each in tried], "in a fresh process")
        finally:
            now = [
                (each, self.results[each.step.key])
                for each in tried
                if each.step.key not in self._suspects
            ]
            cleared = [each for each, step in now if not step.is_bad]
            unexplained = {
                each.step.key: self.results[each.step.key] for each in cleared if not each.poisoned
            }
            self._mark_flaky(list(unexplained))
        if unexplained:
            last = {id(each.failures): each for each in cleared if not each.poisoned}.values()
            causes = [key for each in last for key in each.failures[: each.failures_before]]
            self.results |= {
                key: unexplained[key] for key in self._fail_again(causes, list(unexplained))
            }
        return cleared

    def _retry(self) -> None:
        for number in range(1, self._retries + 1):
            failed = [
                key
                for key in self._expected or ()
                if key in self.results and self.results[key].is_bad
            ]
            try:
                self._cover(failed, f"retry {number}")
                self._settle()
            finally:
                self._mark_flaky([key for key in failed if not self.results[key].is_bad])
