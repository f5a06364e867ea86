"""Finds a GoogleTest program that exited half-way, though its wrapper went on to another."""

import re
from dataclasses import dataclass

from orchestrator.model.results import TestKey

_FIRST_LINE = re.compile(r"Running (\d+) tests? from")
_LAST_LINE = re.compile(r"(\d+) tests? from .* ran\.")


@dataclass(kw_only=True)
class _Run:
    tests: str  # how many it announced
    overtaken: bool = False  # another run began before this one ended
    overtaken_during: TestKey | None = None


class Runs:
    """Pairs each "Running N tests" with its "N tests ran".

    A run that begins inside another is either a test's child or the wrapper's next program.
    Only the first kind lets the outer run print its last line.
    """

    def __init__(self) -> None:
        self._open: list[_Run] = []

    def read(self, line: str, running: TestKey | None) -> None:
        """Takes the text after a `[==========]` marker."""
        if first := _FIRST_LINE.match(line):
            if self._open:
                self._open[-1].overtaken = True
                self._open[-1].overtaken_during = running
            self._open.append(_Run(tests=first[1]))
        elif last := _LAST_LINE.match(line):
            for index in reversed(range(len(self._open))):
                if self._open[index].tests == last[1]:
                    del self._open[index:]
                    return

    def children_ended(self, test: TestKey) -> None:
        """The test has ended in its own run, so the runs that began during it were its children."""
        for index, run in enumerate(self._open):
            if run.overtaken_during == test:
                self._open[index:] = [_Run(tests=run.tests)]
                return

    @property
    def is_under_way(self) -> bool:
        """Whether the latest run has yet to print its last line."""
        return bool(self._open) and not self._open[-1].overtaken

    @property
    def abandoned(self) -> list[TestKey | None]:
        """For each run that never went on, the test that it was in, if any."""
        return [run.overtaken_during for run in self._open if run.overtaken]
