"""GoogleTest. Its console lines survive a crash; its XML, written last, confirms them."""

import re
from collections.abc import Callable, Sequence

from orchestrator import limits
from orchestrator.execution.frameworks.base import Framework
from orchestrator.execution.process import Key, Process, Step
from orchestrator.results.junit_reader import JUnitReport
from orchestrator.results.model import FAILING, Detail, Outcome

_EVENT = re.compile(r"\[ (RUN     |      OK| FAILED | SKIPPED) \] ([^\s.,]+)\.([^\s,]+)(?:.*\((\d+) ms\))?.*\n")
_REMARK = re.compile(r"^(?:(.+):(\d+)|unknown file): (?:Failure|Skipped)\n", re.MULTILINE)
_OUTCOMES = {"OK": Outcome.PASSED, "FAILED": Outcome.FAILED, "SKIPPED": Outcome.SKIPPED}


class GoogleTest(Framework):
    _listed_class = ""

    def arguments(self, selection: Sequence[Key] | None, report: str, one_process: bool) -> list[str]:
        arguments = [f"--gtest_output=xml:{report}", "--gtest_color=no"]
        if selection is None:
            return arguments
        # A file, because one argument may hold only 128 KiB.
        names = ":".join(map(".".join, selection))
        return [*arguments, "--gtest_flagfile=" + self.shell.write("selection", f"--gtest_filter={names}\n")]

    def prelude(self) -> str:
        return "unset GTEST_BRIEF\n"

    def listing_arguments(self) -> list[str]:
        return ["--gtest_list_tests", f"--gtest_output=xml:{self.shell.scratch}/listing"]

    def read_listing(self, text: str, process: Process) -> None:
        for line in text.splitlines():
            if heading := re.fullmatch(r"([^\s.]+)\.(?:  # .*)?", line):
                self._listed_class = heading[1]
            elif self._listed_class and (test := re.fullmatch(r"  (\S+)(?:  # .*)?", line)):
                process.listed = process.listed or []
                process.listed.append((self._listed_class, test[1]))

    def read(self, text: str, process: Process) -> str:
        position = 0
        for event in _EVENT.finditer(text):
            word, key = event[1].strip(), (event[2], event[3])
            # Anything else is the closing summary, or a test that prints such lines itself.
            if (word == "RUN" and not process.running) or (word != "RUN" and key in process.running):
                process.printed(text[position : event.start()])
                position = event.end()
                if word == "RUN":
                    process.began(key)
                else:
                    process.ended(_step(key, _OUTCOMES[word], int(event[4] or 0) / 1000, process))
        process.printed(text[position:])
        return text

    def conclude(self, process: Process, report: Callable[[], JUnitReport | None]) -> None:
        written = report()
        if written is None or written.problems:
            process.problems += written.problems if written and not process.exit.code else []
            return
        process.finished = True
        cases = {(case.classname, case.name): case for case in written.cases}
        # A wrapper may run several programs, and only the last one's file is left; the console has them all.
        process.running = {key: running for key, running in process.running.items() if key not in cases}
        for key, case in cases.items():
            seen = process.steps.get(key)
            if seen is None or (case.outcome in FAILING and seen.outcome not in FAILING):
                detail = case.detail or Detail()
                # A disabled test, or a fixture's own failure, is not affected by the tests before it.
                apart = ".".join(key) if case.outcome is Outcome.SKIPPED or not case.name else ""
                process.steps.pop(key, None)
                process.ended(
                    Step(
                        key, case.outcome, case.seconds, detail.message, detail.output, detail.file, detail.line, apart
                    )
                )


def _step(key: Key, outcome: Outcome, seconds: float, process: Process) -> Step:
    if outcome is Outcome.PASSED:
        return Step(key, outcome, seconds)
    output = process.output_of(key)
    remark = _REMARK.search(output)
    if not remark:
        return Step(key, outcome, seconds, output.strip()[-limits.MESSAGE_CHARS :])
    message = _REMARK.split(output[remark.end() :])[0].removeprefix("Failed\n").strip()[: limits.MESSAGE_CHARS]
    return Step(key, outcome, seconds, message, file=remark[1] or "", line=int(remark[2] or 0))
