"""Starts a suite's test processes in its session, and watches each."""

import re
import shlex
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from orchestrator.engines.shell import Exit, Shell
from orchestrator.execution import collect, sanitizer
from orchestrator.execution.frameworks.base import Framework
from orchestrator.execution.frameworks.ctest import CTest
from orchestrator.execution.frameworks.gtest import GoogleTest
from orchestrator.execution.frameworks.pytest import Pytest
from orchestrator.execution.process import Key, Process
from orchestrator.matrix.settings import Suite
from orchestrator.matrix.values import split_assignments
from orchestrator.results.junit_reader import JUnitReport, read_junit
from orchestrator.support.errors import EngineError, OutOfMemory
from orchestrator.support.log import Log
from orchestrator.support.text import count

FRAMEWORKS: dict[str, type[Framework]] = {"gtest": GoogleTest, "pytest": Pytest, "ctest": CTest}
OOM_SCRIPT = "cat /sys/fs/cgroup/memory.events /sys/fs/cgroup/memory/memory.oom_control\n"
_LISTING_SECONDS = 60


def oom_kills(output: str) -> int:
    return sum(map(int, re.findall(r"^oom_kill (\d+)", output, re.MULTILINE)))


@dataclass
class Stage:
    """A session that is ready to run a suite's command."""

    shell: Shell
    suite: Suite
    prelude: str
    folder: str
    sanitizer: str
    deadline: float
    log: Log
    place: Callable[[str], Path]  # where a raw JUnit file is kept
    on_result: Callable[[], None]
    oom_kills: int

    def process(self, margin: float = 0.0) -> Process:
        return Process(self.log.secrets, self.suite.test_timeout, self.on_result, margin)

    def run(
        self,
        process: Process,
        command: str,
        read: Callable[[str], str],
        deadline: Callable[[], float],
    ) -> None:
        try:
            process.exit = self.shell.run(
                command,
                self.prelude,
                lambda text: self.log.write(read(text)),
                lambda: min(deadline(), self.deadline),
            )
            process.out_of_time = process.exit.timed_out and time.monotonic() >= self.deadline
            before, self.oom_kills = self.oom_kills, oom_kills(self.shell.ask(OOM_SCRIPT))
            process.out_of_memory = self.oom_kills > before
        except EngineError as error:
            process.broken, process.out_of_memory = error, isinstance(error, OutOfMemory)
            process.exit = Exit(255)
        self.log.note(str(process.broken) if process.broken else f"the process {process.ending}")


class Launcher:
    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        suite = stage.suite
        self.framework = FRAMEWORKS[suite.framework or ""](
            stage.shell, suite.test_timeout, stage.prelude + suite.run
        )
        self._assignments, command = split_assignments(stage.suite.run)
        self._command = re.sub(rf"\s(?:{self.framework.hiding_flags})(?!\S)", "", command)
        self.launches = 0

    def _script(self, wrapper: str, arguments: Sequence[str], selected: bool = False) -> str:
        """The user's own assignments come first, so that the framework can add to them."""
        assignments = f"set -a\n{self._assignments}\nset +a\n" if self._assignments else ""
        command = self._command.removeprefix("exec ")
        return f"{assignments}{self.framework.prelude(selected)}exec {wrapper}{command} {shlex.join(arguments)}"

    def launch(self, selection: Sequence[Key] | None, one_process: bool = False) -> Process:
        stage, framework = self._stage, self.framework
        self.launches += 1
        report = f"{stage.shell.scratch}/results/{stage.suite.framework}-{self.launches}.xml"
        process = stage.process(framework.timeout_margin)
        arguments = framework.arguments(selection, report, one_process)
        script = self._script(sanitizer.wrapper(stage.sanitizer), arguments, selection is not None)
        stage.log.note(
            f"$ {stage.suite.run}" + (f"  ({count(len(selection), 'test')})" if selection else "")
        )
        stage.run(process, script, lambda text: framework.read(text, process), process.deadline)
        if not process.broken:
            try:
                copies, _ = collect.fetch(
                    stage.shell, "/", [report], stage.place, stage.log.secrets
                )
                framework.conclude(process, lambda: _read(copies))
            except EngineError as error:
                process.broken = error
        if process.out_of_memory or not process.broken:
            process.blame_running()
        return process

    @cached_property
    def listing(self) -> Process:
        """Its `listed` is None when the tests cannot be listed. It may run a little past the suite's timeout."""
        stage, process = self._stage, self._stage.process()
        deadline = max(min(process.deadline(), stage.deadline), time.monotonic() + _LISTING_SECONDS)

        def read(text: str) -> None:
            process.output.write(text)
            self.framework.read_listing(text, process)

        script = self._script("", self.framework.listing_arguments())
        process.exit = stage.shell.run(script, stage.prelude, read, lambda: deadline)
        return process


def _read(copies: list[Path]) -> JUnitReport | None:
    return read_junit(copies) if copies else None
