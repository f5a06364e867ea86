"""CTest. Each of its tests is a process already, so its own verdicts stand, but for an early exit."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from orchestrator.engines.shell import Shell
from orchestrator.execution.frameworks.base import Framework
from orchestrator.execution.process import Key, Process, Step
from orchestrator.model.outcomes import Outcome
from orchestrator.results.junit_reader import JUnitReport
from orchestrator.support.text import one_line

_OUTPUT = re.compile(r"(\d+): (.*\n?)")
_START = re.compile(r" +Start +(\d+): (.*?)(?: \(run \d+/\d+\))?\n")
_RESULT = re.compile(
    r" *(?:(\d+)/(\d+))? +Test +#(\d+): (.*) \.+ *(?:\*\*\*)?"
    r"((?:Passed|Failed|Skipped|Not Run|Timeout|Exception|Subprocess)[\s\S]*?) *([\d.]+) sec\n"
)
_OPEN_RESULT = re.compile(r" *(?:\d+/\d+)? +Test +#\d+: ")
_LISTED = re.compile(r"^ +Test +#(\d+): (.*?)(?: \(Disabled\))?$", re.MULTILINE)
_PREAMBLE = (
    "Test command: ",
    "Working Directory: ",
    "Test timeout computed to be: ",
    "Environment variable",
)
_INNER_TEST = re.compile(r"\[ (RUN     |      OK| FAILED | SKIPPED) \] (\S+)")
_TELLING = re.compile(
    r"^.*(?:error|fail|assert|exception|mismatch).*$", re.IGNORECASE | re.MULTILINE
)
_SIGNALS = {
    "SegFault": "SIGSEGV",
    "Illegal": "SIGILL",
    "Numerical": "SIGFPE",
    "aborted": "SIGABRT",
    "killed": "SIGKILL",
}


@dataclass
class _InnerTests:
    """What a GoogleTest program printed. CTest looks only at its exit status."""

    began: bool = False
    running: str = ""
    any_ended: bool = False
    any_failed: bool = False


class CTest(Framework):
    failure_status = 8
    most_selected = 150  # its regular expressions have a size limit
    timeout_margin = 3.0
    hiding_flags = "-Q|--quiet|--progress"

    def __init__(self, shell: Shell, test_timeout: float, invocation: str) -> None:
        super().__init__(shell, test_timeout, invocation)
        self._keys: dict[str, Key] = {}
        self._taken: set[Key] = set()
        self._inner: dict[Key, _InnerTests] = defaultdict(_InnerTests)
        self._held = ""

    def arguments(
        self, selection: Sequence[Key] | None, report: str, one_process: bool
    ) -> list[str]:
        arguments = ["--verbose", "--timeout", f"{self.test_timeout:g}", "--output-junit", report]
        if selection is None:
            return arguments
        names = (re.sub(r"([][\\^$.|?*+()])", r"\\\1", classname) for classname, _ in selection)
        return [*arguments, "-R", f"^({'|'.join(names)})$", *(["-j1"] if one_process else [])]

    def prelude(self, selected: bool) -> str:
        return "unset CTEST_PROGRESS_OUTPUT CLICOLOR_FORCE\n"

    def listing_arguments(self) -> list[str]:
        return ["-N"]

    def read_listing(self, text: str, process: Process) -> None:
        process.listed = (process.listed or []) + [
            self._key(*found) for found in _LISTED.findall(text)
        ]

    def _key(self, number: str, name: str) -> Key:
        """Tests in different folders may share a name."""
        if number not in self._keys:
            self._keys[number] = (
                name,
                f"{name} #{number}" if (name, name) in self._taken else name,
            )
            self._taken.add(self._keys[number])
        return self._keys[number]

    def read(self, text: str, process: Process) -> str:
        for line in text.splitlines(keepends=True):
            line, self._held = self._held + line, ""
            if (found := _OUTPUT.fullmatch(line)) and found[1] in self._keys:
                self._printed(self._keys[found[1]], found[2], process)
            elif found := _START.fullmatch(line):
                key = self._key(found[1], found[2])
                process.began(key, found[1])
                self._inner.pop(key, None)
            elif found := _RESULT.fullmatch(line):
                self._ended(
                    self._key(found[3], found[4]), found[3], found[5], float(found[6]), process
                )
                process.cut_short = found[1] != found[2] if found[1] else process.cut_short
            elif _OPEN_RESULT.match(line) and line.count("\n") < 20:
                self._held = (
                    line  # a reason that quotes regular expressions runs over several lines
                )
            elif re.match(r"\d+% tests passed|No tests were found", line):
                process.finished = True
            else:
                process.printed(line)
        process.stopped_on_purpose = process.finished
        process.is_watched = True
        return text

    def _printed(self, key: Key, line: str, process: Process) -> None:
        if line.startswith(_PREAMBLE):
            return
        process.printed(line, key)
        if event := _INNER_TEST.search(line):
            inner = self._inner[key]
            inner.running = event[2] if "RUN" in event[1] else ""
            inner.any_failed |= "FAILED" in event[1]
            inner.any_ended |= "OK" in event[1] or "FAILED" in event[1]
        elif line.startswith("[==========] Running "):
            self._inner[key].began = True

    def _ended(self, key: Key, worker: str, verdict: str, seconds: float, process: Process) -> None:
        inner = self._inner.pop(key, None)
        if verdict.startswith("Passed") and inner and inner.running:
            outcome, message = (
                Outcome.CRASHED,
                f"the process exited with status 0 during {inner.running}",
            )
        elif verdict.startswith("Passed") and inner and inner.began and not inner.any_ended:
            outcome, message = (
                Outcome.SKIPPED,
                "its GoogleTest program ran no test, or skipped them all",
            )
        elif verdict.startswith("Passed"):
            outcome, message = Outcome.PASSED, ""
        elif verdict.startswith("Skipped") and inner and inner.any_failed:
            # A failed SetUpTestSuite skips its tests, and gtest_discover_tests takes that for a skip.
            outcome, message = (
                Outcome.FAILED,
                one_line(process.output_of(key).partition(": Failure")[2]) or "failed",
            )
        elif verdict.startswith(("Skipped", "Not Run (Disabled)")):
            outcome, message = Outcome.SKIPPED, verdict
        elif verdict.startswith("Not Run"):
            outcome, message = (
                Outcome.ERROR,
                "not run: its program, a required file or a fixture is missing",
            )
        elif verdict.startswith("Timeout"):
            outcome, message = Outcome.TIMEOUT, f"still running after {seconds:.0f} s"
        elif "Exception" in verdict:
            cause = next(
                (name for word, name in _SIGNALS.items() if word in verdict), one_line(verdict)
            )
            outcome, message = Outcome.CRASHED, f"the process was killed by {cause}"
        else:
            output = process.output_of(key)
            telling = _TELLING.search(output)
            said = output[telling.start() :] if telling else output.strip().rpartition("\n")[2]
            outcome, message = (
                Outcome.FAILED,
                one_line(f"{verdict.removeprefix('Failed')} {said}") or "failed",
            )
        process.ended(Step(key, outcome, seconds, message, worker=worker))

    def conclude(self, process: Process, report: Callable[[], JUnitReport | None]) -> None:
        self._held = ""
        # A preset may make it quiet, and then there is no console to read.
        if not process.steps and (written := report()):
            process.finished = process.stopped_on_purpose = not written.problems
            for case in written.cases:
                message, output = (
                    (case.detail.message, case.detail.output) if case.detail else ("", "")
                )
                process.ended(
                    Step(case[:2], case.outcome, case.seconds, message, output, worker=case.name)
                )
