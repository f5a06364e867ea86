"""GoogleTest. Its console lines survive a crash; its XML, written last, confirms them."""

import re
from collections.abc import Callable, Sequence

from orchestrator.cuda.error_codes import is_sticky
from orchestrator.execution.frameworks.base import Framework
from orchestrator.execution.process import Key, Process, Step
from orchestrator.model.outcomes import FAILING, Outcome, Status
from orchestrator.model.results import Detail
from orchestrator.results.junit_reader import JUnitReport
from orchestrator.support import limits
from orchestrator.support.text import one_line, printable

_EVENT = re.compile(
    r"\[ (RUN     |      OK| FAILED | SKIPPED) \] ([^\s.,]+)\.([^\s,]+)(?:.*\((\d+) ms\))?.*\n"
    r"|\[(-{10}|={10})\] (?:\d+ tests? from ([^\s,]+)(?:, where .*)?|.*)\n"
)
_REMARK = re.compile(r"^(?:(.+):(\d+)|unknown file): (Failure|Skipped)\n", re.MULTILINE)
_SHARD = re.compile(r"Note: This is test shard (\d+) of (\d+)\.")
_OUTCOMES = {"OK": Outcome.PASSED, "FAILED": Outcome.FAILED, "SKIPPED": Outcome.SKIPPED}


class GoogleTest(Framework):
    hiding_flags = r"--gtest_brief(=\S*)?"
    _class = ""
    _between_tests = ""
    _shard = (0, 1)

    def arguments(
        self, selection: Sequence[Key] | None, report: str, one_process: bool
    ) -> list[str]:
        arguments = [f"--gtest_output=xml:{report}", "--gtest_color=no"]
        if selection is None:
            return arguments
        # A file, because one argument may hold only 128 KiB.
        names = ":".join(map(".".join, selection))
        return [
            *arguments,
            "--gtest_flagfile=" + self.shell.write("selection", f"--gtest_filter={names}\n"),
        ]

    def prelude(self, selected: bool) -> str:
        return "unset GTEST_BRIEF" + (
            " GTEST_TOTAL_SHARDS GTEST_SHARD_INDEX\n" if selected else "\n"
        )

    def listing_arguments(self) -> list[str]:
        return ["--gtest_list_tests", f"--gtest_output=xml:{self.shell.scratch}/listing"]

    def read_listing(self, text: str, process: Process) -> None:
        for line in text.splitlines():
            if heading := re.fullmatch(r"([^\s.]+)\.(?:  # .*)?", line):
                self._class = heading[1]
            elif self._class and (test := re.fullmatch(r"  (\S+)(?:  # .*)?", line)):
                process.listed = process.listed or []
                process.listed.append((self._class, test[1]))

    def own_share(self, listed: list[Key]) -> list[Key]:
        """The listing ignores GTEST_SHARD_INDEX."""
        index, shards = self._shard
        return (
            [key for key in listed if "DISABLED_" not in "".join(key)][index::shards]
            if shards > 1
            else listed
        )

    def read(self, text: str, process: Process) -> str:
        position = 0
        for event in _EVENT.finditer(text):
            word, key = (event[1] or "").strip(), (event[2], event[3])
            # Anything else is the closing summary, or a test that prints such lines itself.
            if not (key in process.running if word in _OUTCOMES else not process.running):
                continue
            self._printed(text[position : event.start()], process)
            position = event.end()
            process.is_watched = True
            self._judge_fixture(process)
            if word == "RUN":
                process.began(key)
            elif word:
                process.ended(self._ended(key, _OUTCOMES[word], int(event[4] or 0) / 1000, process))
            else:
                self._class = event[6] or ""
        self._printed(text[position:], process)
        return text

    def _printed(self, text: str, process: Process) -> None:
        process.printed(text)
        if not process.running and len(self._between_tests) < limits.MIB:
            self._between_tests += text

    def _ended(self, key: Key, outcome: Outcome, seconds: float, process: Process) -> Step:
        if outcome is Outcome.PASSED:
            return Step(key, outcome, seconds)
        message, file, line = _first_remark(process.output_of(key))
        if (
            outcome is Outcome.SKIPPED
            and not message
            and "gtest_fail_fast" in self.invocation.lower()
        ):
            process.stopped_on_purpose |= any(step.is_bad for step in process.steps.values())
            outcome = Outcome.LOST if process.stopped_on_purpose else outcome
        return Step(key, outcome, seconds, message, file=file, line=line)

    def _judge_fixture(self, process: Process) -> None:
        """Older releases report a failure outside a test on the console alone."""
        said, self._between_tests = printable(self._between_tests), ""
        if shard := _SHARD.search(said):
            self._shard = (int(shard[1]) - 1, int(shard[2]))
        failure = next((each for each in _REMARK.finditer(said) if each[3] == "Failure"), None)
        if not failure or not process.is_watched:
            return
        said = said[failure.start() :][: limits.OUTPUT_CHARS]
        message, file, line = _first_remark(said)
        if is_sticky(said) and any(step.poisons for step in process.steps.values()):
            process.excused.add((self._class, ""))
        elif self._class:
            process.ended(Step((self._class, ""), Outcome.FAILED, 0.0, message, said, file, line))
        else:
            process.problems.append(
                (Status.FAILED, f"the global test environment failed: {one_line(message)}")
            )

    def conclude(self, process: Process, report: Callable[[], JUnitReport | None]) -> None:
        self._judge_fixture(process)
        self._class = ""
        written = report()
        if written is None or written.problems:
            problems = written.problems if written and not process.exit.code else []
            process.problems += [(Status.ERROR, each) for each in problems]
            return
        process.finished = True
        process.cut_short = bool(
            process.exit.code
        )  # a wrapper may have stopped at its first failing program
        cases = {case[:2]: case for case in written.cases if case[:2] not in process.excused}
        # A wrapper may run several programs, and only the last one's file is left; the console has them all.
        process.running = {
            key: running for key, running in process.running.items() if key not in cases
        }
        for key, case in cases.items():
            seen = process.steps.get(key)
            if seen is None or (case.outcome in FAILING and seen.outcome not in FAILING):
                detail = case.detail or Detail()
                # A disabled test is not affected by the tests before it.
                worker = ".".join(key) if case.outcome is Outcome.SKIPPED else ""
                process.steps.pop(key, None)
                told = (detail.message, detail.output, detail.file, detail.line)
                process.ended(Step(key, case.outcome, case.seconds, *told, worker))


def _first_remark(output: str) -> tuple[str, str, int]:
    """Its message, file and line."""
    remark = _REMARK.search(output)
    if not remark:
        return output.strip()[-limits.MESSAGE_CHARS :], "", 0
    message = _REMARK.split(output[remark.end() :])[0].removeprefix("Failed\n").strip()
    return message[: limits.MESSAGE_CHARS], remark[1] or "", int(remark[2] or 0)
