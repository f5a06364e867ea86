"""Runs a matrix's cells side by side. Each waits only for what it needs next: a pull, cores or a GPU."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager

from orchestrator.analysis.conclude import conclude
from orchestrator.build.recipe import Cookbook
from orchestrator.execution.cell import CellRun, interrupted
from orchestrator.execution.context import Context, Options, Progress
from orchestrator.execution.fleet import Fleet
from orchestrator.execution.placement import Placement, expand, place
from orchestrator.execution.timings import Timings
from orchestrator.matrix.load import Matrix
from orchestrator.model.results import CellResult, Column
from orchestrator.results.folder import RunFolder
from orchestrator.results.migrations import with_problems
from orchestrator.support.errors import OrchestrateError
from orchestrator.support.threads import in_parallel, together

_CELLS_AT_ONCE = 32


class Scheduler:
    def __init__(self, matrix: Matrix, folder: RunFolder, options: Options, fleet: Fleet) -> None:
        self.runs: dict[str, CellRun] = {}
        self._matrix = matrix
        self._folder = folder
        self._options = options
        self._fleet = fleet
        self._cookbook = Cookbook(matrix)
        self._timings = Timings(matrix.path)
        self._stopping = threading.Event()
        self._placing = threading.Lock()

    def open_fleet(self, for_running: bool = True) -> None:
        """Reads the sources meanwhile."""
        together(lambda: self._fleet.open(may_pull=for_running), self._read_sources)
        for station in self._fleet.stations if not for_running else ():
            station.by_choice = bool(station.no_gpu)  # a build may be for any driver

    def _read_sources(self) -> None:
        with contextlib.suppress(
            OrchestrateError
        ):  # it is remembered, and becomes the result of the cells concerned
            self._cookbook.read_ahead()

    @contextlib.contextmanager
    def placed(
        self,
        show: Callable[[list[str]], AbstractContextManager[Progress]],
        adjust: Callable[[Placement], Placement] = lambda placement: placement,
    ) -> Iterator[Context]:
        cells = expand(self._matrix.cells, self._fleet)
        seconds = {
            cell.id: sum(self._timings.expected(cell.id, name) for name in cell.suites)
            for cell in cells
        }
        ids = [cell.id for cell in cells]
        with show(ids) as progress:
            shared = (
                self._matrix,
                self._folder,
                self._options,
                self._cookbook,
                self._timings,
                progress,
            )
            context = Context(*shared, set(ids), set(ids), self._stopping)
            for cell in sorted(cells, key=lambda cell: -seconds[cell.id]):
                self._admit(
                    adjust(place(cell, self._matrix, self._fleet)), context, seconds[cell.id]
                )
            try:
                yield context
            finally:
                self._stopping.set()
                self._timings.save()

    def _admit(self, placement: Placement, context: Context, seconds: float = 0.0) -> CellRun:
        if station := placement.station:
            station.load += max(seconds, 1.0) / max(1, len(station.hardware.devices))
            station.unfinished += 1
        run = self.runs[placement.cell.id] = CellRun(placement, context)
        return run

    def each(self, context: Context, work: Callable[[CellRun], None]) -> None:
        devices = sum(len(station.hardware.devices) for station in self._fleet.stations)
        limit = self._options.jobs or max(_CELLS_AT_ONCE, 2 * devices)
        in_parallel(
            lambda run: self._see_through(run, context, work), list(self.runs.values()), limit
        )

    def _see_through(self, run: CellRun, context: Context, work: Callable[[CellRun], None]) -> None:
        """A cell whose host dies moves to an equal one."""
        cell = run.placement.cell
        while True:
            work(run)
            with self._placing:
                station = run.placement.station
                if station:
                    station.unfinished -= 1
                if not (station and run.lost) or self._stopping.is_set():
                    break
                self._fleet.lose(station.engine)
                elsewhere = place(cell, self._matrix, self._fleet, like=station.hardware)
                if not elsewhere.station:
                    break
                earlier, run = run, self._admit(elsewhere, context)
                run.take_over(earlier)
            context.progress.update(cell.id, f"moving to {elsewhere.station.engine.host}")
        context.unfinished.discard(cell.id)
        if not self._stopping.is_set():
            context.progress.finish(self._judged(run.column()))

    def _judged(self, column: Column) -> CellResult:
        known_issues = self._matrix.known_issues
        return conclude([column], known_issues).cells[0] if known_issues else column.cell

    def columns(self) -> list[Column]:
        """What there is so far; after an interrupt, that may be nothing."""
        if self.runs:
            return [run.column() for run in list(self.runs.values())]
        return [
            Column(
                cell=CellResult(
                    id=cell.id,
                    axes=cell.axes,
                    suites=tuple(with_problems(interrupted(name)) for name in cell.suites),
                )
            )
            for cell in self._matrix.cells
        ]
