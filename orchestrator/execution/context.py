"""What all cells of a run share."""

import os
import shlex
import threading
from collections import Counter
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Protocol

from orchestrator.build.recipe import Cookbook
from orchestrator.engines.base import Engine
from orchestrator.execution.resources import Cores
from orchestrator.execution.timings import Timings
from orchestrator.matrix.cells import Cell
from orchestrator.matrix.load import Matrix
from orchestrator.model.results import CellResult
from orchestrator.results.folder import RunFolder
from orchestrator.support.log import Secrets
from orchestrator.support.once import Once


class Progress(Protocol):
    def update(self, cell_id: str, stage: str, detail: str = "") -> None: ...

    def finish(self, cell: CellResult) -> None: ...


@dataclass(frozen=True)
class Options:
    jobs: int | None = None
    resume: bool = False
    tests: Sequence[str] = ()


@dataclass
class Context:
    matrix: Matrix
    folder: RunFolder
    options: Options
    cookbook: Cookbook
    timings: Timings
    progress: Progress
    unbuilt: set[str]  # the cells that may still want cores for a build
    unfinished: set[str]
    stopping: threading.Event = field(default_factory=threading.Event)
    _attempts: Counter[tuple[str, str]] = field(default_factory=Counter)
    _cores: Once[Cores] = field(default_factory=Once)

    def cores(self, engine: Engine, purpose: str) -> Cores:
        """Builds and tests are counted apart, so that a long build keeps no quick suite waiting."""
        return self._cores.get(
            (engine.host, purpose), lambda: Cores(*engine.capacity(), self.options.jobs)
        )

    def build_share(self, engine: Engine) -> AbstractContextManager[int]:
        return self.cores(engine, "build").share(len(self.unbuilt))

    def next_attempt(self, cell_id: str, folder: str) -> int:
        """The first removes what an earlier run left in the suite's folder; later ones add to its log."""
        self._attempts[cell_id, folder] += 1
        if self._attempts[cell_id, folder] == 1:
            self.folder.clear("cells", cell_id, folder)
        return self._attempts[cell_id, folder]

    def rerun_command(self, cell: Cell) -> str:
        flags = [
            f"--{name.replace('_', '-').replace('hosts', 'host')} {shlex.quote(str(each))}"
            if not isinstance(value, bool)
            else f"--{'' if value else 'no-'}{name.replace('_', '-')}"
            for name, value in self.matrix.choices.flags.items()
            for each in (value if isinstance(value, tuple) else [value])
        ]
        return " ".join(
            ["orchestrate run", shlex.quote(str(self.matrix.path)), cell.chosen_by, *flags]
        )


def passed_variables(cell: Cell) -> dict[str, str]:
    return {name: os.environ[name] for name in cell.settings.pass_env if name in os.environ}


def secrets_of(cell: Cell) -> Secrets:
    return Secrets(passed_variables(cell).values())
