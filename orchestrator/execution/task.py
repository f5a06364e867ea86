"""What one session is asked to run, and what it observed."""

import posixpath
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from orchestrator.cuda.contents import Contents
from orchestrator.cuda.hardware import Hardware
from orchestrator.engines.base import Request
from orchestrator.execution.process import Key
from orchestrator.execution.trouble import Troubles
from orchestrator.matrix.settings import Suite
from orchestrator.model.results import Case, Library, test_id
from orchestrator.support import globs
from orchestrator.support.log import Log


@dataclass(frozen=True)
class Task:
    """A suite, or one of the parts that it is split into."""

    request: Request
    suite: Suite
    source: str  # the suite's path, inside the session
    source_names: Container[str]
    variables: Mapping[str, str]
    forward_compat: bool
    tests: Sequence[str]  # globs from --test
    part: tuple[int, int]
    log: Log
    place: Callable[[str], Path]
    on_result: Callable[[], None]

    def wants(self) -> Callable[[Key], object]:
        match, name = globs.matcher(self.tests), self.request.suite
        return lambda key: not self.tests or globs.matches_test(match, name, test_id(name, *key))

    def in_project(self, file: str) -> str:
        """From the matrix file's folder, if it is one of the suite's sources."""
        for start in (".", self.suite.workdir):
            inside = posixpath.normpath(posixpath.join(start, file.removeprefix(f"{self.source}/")))
            if inside in self.source_names:
                return posixpath.normpath(f"{self.suite.path}/{inside}")
        return ""


@dataclass
class Observed:
    troubles: Troubles
    cases: list[Case] = field(default_factory=list)
    contents: Contents = field(default_factory=Contents)
    libraries: tuple[Library, ...] = ()
    hardware: Hardware | None = None  # where the engine chose the GPU
    nothing_selected: bool = False
