"""What an engine must do. Everything else is written once, on top of this."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from orchestrator.build.recipe import Base, Recipe
from orchestrator.cuda.contents import Contents
from orchestrator.cuda.hardware import Device, Hardware
from orchestrator.engines.shell import Shell
from orchestrator.matrix.cells import Cell
from orchestrator.support.log import Log

# A session outlives its commands' own timeouts by this much, so that they are the ones to be reported.
GRACE_SECONDS = 120


@dataclass(frozen=True)
class Job:
    """What one cell's build may use."""

    log: Log
    file: Callable[[str], Path]  # a path among the cell's files in the run folder
    stage: Callable[[str], None]
    passed: Mapping[str, str]  # the values of pass_env
    cores: Callable[
        [], AbstractContextManager[int]
    ]  # waits for a share of the cores, and gives JOBS


@dataclass(frozen=True)
class Built:
    """How one build went."""

    seconds: float = 0.0
    error: str = ""
    output: str = ""
    contents: Contents = field(default_factory=Contents)
    is_void: bool = False  # it was not this cell's toolkit that built it


@dataclass(frozen=True)
class Image:
    reference: str
    digest: str
    roots: Mapping[str, str]  # for each unit that was built, the folder that holds it
    builds: Mapping[str, Built] = field(default_factory=dict)  # only those that had to be done


@dataclass(frozen=True)
class Request:
    """What a session needs."""

    cell: Cell
    suite: str
    unit: str
    hardware: Hardware
    devices: Sequence[Device]
    lifetime: float
    stage: Callable[[str], None]


class Engine(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def host(self) -> str: ...

    @property
    def schedules_gpus(self) -> bool:
        """Whether the engine chooses the devices itself; a Hardware's devices then only count its sessions."""

    def survey(self, selection: str, images: Sequence[str], may_pull: bool) -> list[Hardware]:
        """The GPUs that may be used, by kind. `images` may serve to run nvidia-smi in."""

    def lacks_gpus(self, error: Exception) -> bool:
        """Whether a failed survey means no NVIDIA hardware, and not a broken set-up."""

    def describe(self) -> tuple[str, Path | None]:
        """One line for `doctor`, and the folder on this machine where it keeps images."""

    def capacity(self) -> tuple[int, int]:
        """The cores and the bytes of memory that builds share."""

    def base(self, recipe: Recipe, job: Job) -> Base: ...

    def bake(self, recipe: Recipe, base: Base, job: Job) -> Image: ...

    def push(self, image: Image, recipe: Recipe, repository: str, log: Log) -> str:
        """Gives the name that it has there."""

    def start(self, image: Image, request: Request) -> Shell: ...

    def interact(
        self, image: Image, request: Request, script: str, passed: Mapping[str, str]
    ) -> int:
        """Runs a script on the user's own terminal."""

    def close(self) -> None:
        """Ends every session within a few seconds, and starts no more."""
