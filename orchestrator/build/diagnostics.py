"""Reads what a build prints, to say why it failed."""

import re

from orchestrator.cuda import facts
from orchestrator.support import limits, versions
from orchestrator.support.text import one_line, printable

_LONGEST_LINE = 1000
_SIGNS_OF_ERROR = (
    r": (?:fatal |catastrophic )?error\b",
    r"\b(?:nvcc|ptxas|nvlink) .*\b(?:fatal|error)\s*:",
    r"undefined reference",
    r"cannot find -l",
    r"CMake Error",
    r": (?:command )?not found",
    r"^(?:ERROR|E|error):",
)
_ERROR = re.compile("|".join(_SIGNS_OF_ERROR))
# What a linker's driver or a package manager adds to an error that has been printed already.
_CONSEQUENCE = re.compile(r"collect2: |.*: error: linker command failed|(?:ERROR|E|error):")


class CommandOutput:
    """The distinct errors that one command printed, and its last words. Nothing is masked."""

    def __init__(self) -> None:
        self._errors: list[str] = []
        self._has_more_errors = False
        self._end = ""
        self._awaits_detail = False

    def add(self, text: str) -> None:
        """Takes the next whole lines."""
        self._end = (self._end + text)[-limits.OUTPUT_CHARS :]
        for line in text.splitlines():
            if not self._has_more_errors:
                self._read_line(printable(line[:_LONGEST_LINE]))

    @property
    def errors(self) -> list[str]:
        """Each stands alone, so that a known issue for one excuses no other."""
        errors = list(dict.fromkeys(self._errors))
        if self._has_more_errors:
            errors.append(f"more errors follow the first {limits.FAILURES_PER_TEST}")
        return errors

    @property
    def last_words(self) -> str:
        return printable(self._end)

    @property
    def last_line(self) -> str:
        return one_line(self.last_words.strip().rpartition("\n")[2])

    def _read_line(self, line: str) -> None:
        if self._awaits_detail:
            self._awaits_detail = False
            if line.startswith("  "):
                self._errors[-1] = one_line(self._errors[-1] + line)
                return
        if not _ERROR.search(line) or (self._errors and _CONSEQUENCE.match(line)):
            return
        if len(self._errors) == limits.FAILURES_PER_TEST:
            self._has_more_errors = True
            return
        self._errors.append(one_line(line))
        # CMake says where on one line, and what on the next.
        self._awaits_detail = "CMake Error" in line


def host_compiler_hint(cuda: str, host_compiler: str) -> str:
    """A remark to follow an error, if the host compiler is newer than the toolkit accepts."""
    toolkit = facts.toolkit(cuda)
    if toolkit is None:
        return ""
    family = host_compiler.partition(" ")[0]
    newest = toolkit.clang if family == "clang" else toolkit.gcc
    if not newest or versions.parse(host_compiler)[:1] <= (newest,):
        return ""
    return f" (CUDA {cuda} accepts {family} up to {newest}, and this cell has {host_compiler})"
