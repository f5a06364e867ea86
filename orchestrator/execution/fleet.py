"""The engines of a run, and the kinds of GPU behind each."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from types import TracebackType

from orchestrator.cuda.hardware import Hardware
from orchestrator.engines.base import Engine
from orchestrator.engines.choose import introduce, open_engine
from orchestrator.execution.resources import GpuPool
from orchestrator.matrix.cells import Cell
from orchestrator.matrix.settings import Settings
from orchestrator.support import owner
from orchestrator.support.errors import EngineLost, InputError, OrchestrateError
from orchestrator.support.threads import in_parallel


@dataclass(eq=False)
class Station:
    """One engine's GPUs of one kind; or the engine alone, with the reason why it has none."""

    engine: Engine
    hardware: Hardware = field(default_factory=Hardware)
    no_gpu: str = ""
    by_choice: bool = False  # no GPU was asked for, so GPU suites are excused
    lost: bool = False
    load: float = 0.0
    unfinished: int = 0

    @cached_property
    def pool(self) -> GpuPool:
        return GpuPool(self.engine.host, self.hardware.devices)


class Fleet:
    def __init__(self, settings: Settings, cells: Sequence[Cell] = ()) -> None:
        self.stations: list[Station] = []
        self.problems: list[str] = []  # hosts that could not be reached
        self._settings = settings
        self._images = list(dict.fromkeys(cell.settings.image for cell in cells))
        self._needs_gpus = any(suite.gpu for cell in cells for suite in cell.suites.values())
        self._engines: list[Engine] = []

    def open(self, may_pull: bool = True) -> None:
        settings = self._settings
        owner.scratch_dir()  # tells `clean` that a run is under way
        if settings.hosts and settings.engine in ("local", "kubernetes"):
            raise InputError(
                f"`hosts` are Docker engines, so they cannot go with `engine: {settings.engine}`"
            )
        found = in_parallel(
            lambda host: self._open(host, may_pull), dict.fromkeys(settings.hosts) or [""]
        )
        self.stations = [station for stations in found for station in stations]
        for station in self.stations:
            _ = station.pool  # made here, before threads could race for it
        introduce(self._engines)

    def _open(self, host: str, may_pull: bool) -> Sequence[Station]:
        settings = self._settings
        try:
            engine = open_engine(settings, host)
        except InputError:
            raise
        except OrchestrateError as error:
            self.problems.append(str(error))
            return []
        self._engines.append(engine)
        if settings.gpus == "none":
            return [Station(engine, no_gpu="it needs a GPU, and gpus is none", by_choice=True)]
        try:
            kinds = engine.survey(settings.gpus, self._images, may_pull and self._needs_gpus)
            return [Station(engine, each) for each in kinds]
        except EngineLost as error:
            self.problems.append(str(error))
            return []
        except OrchestrateError as error:
            if settings.gpus == "auto" and engine.lacks_gpus(error):
                return [
                    Station(
                        engine, no_gpu="it needs a GPU, and this machine has none", by_choice=True
                    )
                ]
            return [
                Station(
                    engine,
                    no_gpu=f"no GPU can be used: {error}; `--gpus none` leaves GPU suites out",
                )
            ]

    def lose(self, engine: Engine) -> None:
        for station in self.stations:
            station.lost |= station.engine is engine

    def __enter__(self) -> "Fleet":
        return self

    def __exit__(
        self, kind: object, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()

    def close(self) -> None:
        engines, self._engines = self._engines, []
        in_parallel(lambda engine: engine.close(), engines)
        owner.remove_scratch()
