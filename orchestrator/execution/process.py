"""What one test process did, as its framework's output tells it."""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from orchestrator.cuda.error_codes import is_sticky
from orchestrator.engines.shell import Exit
from orchestrator.execution import sanitizer
from orchestrator.model.outcomes import FAILING, Outcome, Status
from orchestrator.model.results import Attempt
from orchestrator.support.errors import EngineError
from orchestrator.support.log import Secrets, Tail
from orchestrator.support.text import one_line, printable

Key = tuple[str, str]  # class name and name

# Imports, collection and fixtures are no test's time, so a short test_timeout must not cut them off.
_LEAST_SECONDS_TO_START = 120
_LEAST_SECONDS_BETWEEN_TESTS = 20
_FATAL_WORDS = re.compile(r"Fatal Python error: (.*)")
_SIGNALS = {"Segmentation fault": "SIGSEGV", "Aborted": "SIGABRT", "Bus error": "SIGBUS"}


def name_of(key: Key) -> str:
    return key[1] if key[0] == key[1] else ".".join(filter(None, key))


@dataclass(frozen=True)
class Step:
    """One attempt at one test."""

    key: Key
    outcome: Outcome
    seconds: float = 0.0
    message: str = ""
    output: str = ""
    file: str = ""
    line: int = 0
    worker: str = ""  # tests with the same worker shared a process
    poisons: bool = False  # it left its process unusable
    ambiguous: bool = False  # other tests were running, and the fault may be theirs
    earlier: tuple[Attempt, ...] = ()  # the framework's own repeats

    @property
    def is_bad(self) -> bool:
        return self.outcome in FAILING or self.poisons


@dataclass
class _Running:
    since: float
    output: Tail
    worker: str = ""
    sanitizer_error: str = ""
    ambiguous: bool = False


class Process:
    def __init__(
        self, secrets: Secrets, test_timeout: float, on_result: Callable[[], None], margin: float
    ) -> None:
        self.steps: dict[Key, Step] = {}
        self.listed: list[Key] | None = None
        self.finished = False  # the framework reached its own end
        self.stopped_on_purpose = False  # as `pytest -x` does
        self.cut_short = False  # it ended in good order, but before its last test
        self.is_watched = False  # its console names each test
        self.exit = Exit(0)
        self.out_of_time = False
        self.out_of_memory = False
        self.broken: EngineError | None = None
        self.problems: list[tuple[Status, str]] = []
        self.excused: set[Key] = set()  # fixtures that failed only because the process was poisoned
        self.sanitizer_error = ""
        self.output = Tail(secrets)
        self.running: dict[Key, _Running] = {}
        self._secrets = secrets
        self._test_timeout = test_timeout
        self._margin = margin
        self._on_result = on_result
        self._last_event = time.monotonic()

    def began(self, key: Key, worker: str = "") -> None:
        self.running.setdefault(
            key, _Running(time.monotonic(), Tail(self._secrets))
        ).worker = worker

    def printed(self, text: str, key: Key | None = None) -> None:
        """Without a key, the text may be any running test's."""
        if not text:
            return
        self.output.write(text)
        error = sanitizer.first_error(text)
        self.sanitizer_error = self.sanitizer_error or error
        for name, running in self.running.items():
            if key in (None, name):
                running.output.write(text)
                if error and not running.sanitizer_error:
                    running.sanitizer_error, running.ambiguous = (
                        error,
                        key is None and len(self.running) > 1,
                    )

    def echo(self, text: str) -> str:
        """Reads the output of a command that has no framework."""
        self.printed(text)
        return text

    def output_of(self, key: Key) -> str:
        return printable(self.running[key].output.text) if key in self.running else ""

    def ended(self, step: Step) -> None:
        self._last_event = time.monotonic()
        running = self.running.pop(step.key, None)
        if running and running.sanitizer_error:
            outcome = step.outcome if step.outcome in FAILING else Outcome.FAILED
            output = printable(running.output.text)
            step = replace(
                step, outcome=outcome, message=running.sanitizer_error, output=output, poisons=True
            )
            step = replace(step, ambiguous=running.ambiguous)
        elif step.outcome is not Outcome.PASSED:
            seen = printable(running.output.text) if running else ""
            output = step.output + seen if step.outcome is Outcome.CRASHED else step.output or seen
            said = step.message if step.outcome is Outcome.SKIPPED else f"{step.message}\n{output}"
            step = replace(step, output=output, poisons=is_sticky(said))
        if (
            step.outcome is Outcome.CRASHED
            and (fatal := _FATAL_WORDS.search(step.output))
            and "SIG" not in step.message
        ):
            step = replace(step, message=f"{step.message}: {_SIGNALS.get(fatal[1], fatal[1])}")
        self.steps[step.key] = (
            _repeated(self.steps[step.key], step) if step.key in self.steps else step
        )
        self._on_result()

    def deadline(self) -> float:
        if self.running:
            return (
                min(running.since for running in self.running.values())
                + self._test_timeout
                + self._margin
            )
        least = _LEAST_SECONDS_BETWEEN_TESTS if self.steps else _LEAST_SECONDS_TO_START
        return self._last_event + max(self._test_timeout, least)

    def blame_running(self) -> None:
        """Gives an outcome to the tests that the process's end caught. Bystanders get none, and run again."""
        now = time.monotonic()
        caught = dict(self.running)
        if self.exit.timed_out and not self.out_of_time and caught:
            longest = min(caught, key=lambda key: caught[key].since)
            caught = {longest: caught[longest]}
        for key, running in caught.items():
            if self.out_of_time:
                outcome, message = Outcome.TIMEOUT, "was running when the suite timed out"
            elif self.exit.timed_out:
                outcome, message = (
                    Outcome.TIMEOUT,
                    f"still running after test_timeout ({self._test_timeout:g} s)",
                )
            else:
                outcome, message = Outcome.CRASHED, f"the process {self.ending} during this test"
            seconds = now - running.since
            self.ended(
                Step(
                    key, outcome, seconds, message, worker=running.worker, ambiguous=len(caught) > 1
                )
            )
        self.running.clear()

    @property
    def died_unseen(self) -> bool:
        died = self.exit.signal or self.exit.timed_out or not self.exit.code
        return bool(died) and not (
            self.is_watched or self.finished or self.broken or self.out_of_time
        )

    @property
    def last_words(self) -> str:
        lines = [line for line in self.output.text.splitlines() if line.strip()]
        return f": {one_line(lines[-1], 200)}" if lines else ""

    @property
    def ending(self) -> str:
        if self.out_of_memory and self.exit.code:
            return "ran out of memory and was killed"
        return "hung" if self.exit.timed_out else str(self.exit)


def _repeated(before: Step, step: Step) -> Step:
    """`--gtest_repeat`, `--reruns` and `--repeat` run a test again; no failure may be lost to that."""
    earlier = (*before.earlier, Attempt(outcome=before.outcome, message=before.message))[-20:]
    if step.outcome in FAILING or before.outcome not in (*FAILING, Outcome.FLAKY):
        return replace(step, earlier=earlier if step.is_bad else ())
    outcome = Outcome.FLAKY if step.outcome is Outcome.PASSED else before.outcome
    return replace(before, outcome=outcome, earlier=earlier)
