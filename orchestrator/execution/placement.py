"""Which station runs a cell, and which of its suites can run there. Decided before any pull or build."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from orchestrator.cuda import compatibility
from orchestrator.cuda.hardware import Hardware
from orchestrator.execution.fleet import Fleet, Station
from orchestrator.matrix.cells import HOST_AXES, Cell
from orchestrator.matrix.load import Matrix
from orchestrator.matrix.settings import Suite
from orchestrator.model.outcomes import Status
from orchestrator.model.results import DriverVerdict, SuiteResult
from orchestrator.support import limits, selectors, text

_TO_KNOW_NODES = "that takes the right to list nodes, and the labels of GPU Feature Discovery"


@dataclass(frozen=True)
class Placement:
    cell: Cell
    station: Station | None
    verdict: DriverVerdict
    arch: str
    held_back: Mapping[str, SuiteResult]

    @property
    def runnable(self) -> dict[str, Suite]:
        return {
            name: suite for name, suite in self.cell.suites.items() if name not in self.held_back
        }

    def refused(self, reason: str) -> "Placement":
        """With its GPU suites incompatible."""
        skip = self.cell.settings.incompatible == "skip"
        held = {
            name: SuiteResult(name=name, status=Status.INCOMPATIBLE, reason=reason, excused=skip)
            for name, suite in self.runnable.items()
            if suite.gpu
        }
        return replace(
            self,
            verdict=DriverVerdict(mode=compatibility.INCOMPATIBLE, reason=reason),
            held_back={**self.held_back, **held},
        )


def _facts(hardware: Hardware) -> dict[str, str]:
    return {"driver": hardware.driver, "gpu": hardware.gpu}


def _serves(station: Station, cell: Cell) -> bool:
    wanted = {axis: [cell.axes[axis]] for axis in HOST_AXES if cell.axes.get(axis, "all") != "all"}
    return not station.lost and (
        station.by_choice or selectors.matches(wanted, _facts(station.hardware))
    )


def expand(cells: Sequence[Cell], fleet: Fleet) -> list[Cell]:
    """`driver: all` and `gpu: all` become a cell for each kind. A host that cannot be asked leaves one for itself."""
    expanded: dict[str, Cell] = {}
    for cell in cells:
        open_axes = [axis for axis in HOST_AXES if cell.axes.get(axis) == "all"]
        kinds = [_facts(each.hardware) for each in fleet.stations if _serves(each, cell)]
        kinds = [kind for kind in kinds if all(kind[axis] for axis in open_axes)]
        for kind in kinds if open_axes else ():
            axes = {**cell.axes, **{axis: kind[axis] for axis in open_axes}}
            only = " ".join(f"--only {shlex.quote(f'{axis}={kind[axis]}')}" for axis in open_axes)
            each = replace(
                cell, id=text.cell_id(axes), axes=axes, chosen_by=f"{cell.chosen_by} {only}"
            )
            expanded.setdefault(each.id, each)
        if not open_axes or not kinds or _unknown_hosts(cell, fleet):
            expanded[cell.id] = cell
    return list(expanded.values())


def _unknown_hosts(cell: Cell, fleet: Fleet) -> list[str]:
    """Why the kinds of some hosts cannot be told."""
    unknown = [
        each.no_gpu or f"{each.engine.host} does not tell the {axis} of its nodes; {_TO_KNOW_NODES}"
        for each in fleet.stations
        for axis in HOST_AXES
        if axis in cell.axes and not each.by_choice and not _facts(each.hardware)[axis]
    ]
    return list(dict.fromkeys(fleet.problems + unknown))


def place(cell: Cell, matrix: Matrix, fleet: Fleet, like: Hardware | None = None) -> Placement:
    """Of the stations that can run the most of it, the least loaded. `like` asks for an equal of a lost one."""
    if not cell.suites:
        reason = "no suite's `when` takes this cell"
        return _unplaced(cell, matrix.choices.suites or list(matrix.suites), Status.NOT_RUN, reason)
    stations = [each for each in fleet.stations if _serves(each, cell)]
    if like:
        stations = [each for each in stations if _facts(each.hardware) == _facts(like)]
    if "all" in (cell.axes.get(axis) for axis in HOST_AXES) and _unknown_hosts(cell, fleet):
        return _unplaced(
            cell, list(cell.suites), Status.ERROR, "; ".join(_unknown_hosts(cell, fleet))
        )
    if not stations:
        return _unplaced(cell, list(cell.suites), Status.ERROR, _why_no_station(cell, fleet))
    options = {station: _assess(cell, station) for station in stations}
    return options[min(stations, key=lambda each: (len(options[each].held_back), each.load))]


def _unplaced(cell: Cell, suites: Sequence[str], status: Status, reason: str) -> Placement:
    held = {
        name: SuiteResult(name=name, status=status, reason=reason, excused=status is Status.NOT_RUN)
        for name in suites
    }
    return Placement(cell, None, DriverVerdict(), "", held)


def _why_no_station(cell: Cell, fleet: Fleet) -> str:
    wanted = " and ".join(f"{axis} {cell.axes[axis]}" for axis in HOST_AXES if axis in cell.axes)
    present = {
        f"{each.hardware.gpu} on {each.hardware.driver}"
        for each in fleet.stations
        if each.hardware.driver
    }
    missing = (
        [f"no host has {wanted} (there is {', '.join(sorted(present)) or 'none known'})"]
        if wanted
        else []
    )
    return "; ".join(missing + _unknown_hosts(cell, fleet)) or "every host stopped answering"


def _assess(cell: Cell, station: Station) -> Placement:
    hardware, settings = station.hardware, cell.settings
    if station.engine.name == "local":
        cell = replace(cell, settings=settings.model_copy(update={"toolkit": "conda"}))
    verdict = compatibility.judge(cell.cuda, hardware, settings.arch, settings.forward_compat)
    arch = compatibility.cudaarchs(cell.cuda, hardware, settings.arch)
    held = {}
    for name, suite in cell.suites.items():
        if suite.gpu and station.no_gpu:
            status = Status.NOT_RUN if station.by_choice else Status.ERROR
            held[name] = SuiteResult(
                name=name, status=status, reason=station.no_gpu, excused=station.by_choice
            )
        elif suite.gpu and (lack := shortfall(suite, hardware)):
            held[name] = SuiteResult(
                name=name,
                status=Status.INCOMPATIBLE,
                reason=lack,
                excused=settings.incompatible == "skip",
            )
    placement = Placement(cell, station, verdict, arch, held)
    return (
        placement.refused(verdict.reason)
        if verdict.mode == compatibility.INCOMPATIBLE
        else placement
    )


def shortfall(suite: Suite, hardware: Hardware) -> str:
    if suite.gpus > hardware.most_at_once:
        return f"it needs {suite.gpus} GPUs, and {hardware.most_at_once} may be used"
    needed = (suite.gpu_memory or 0) // limits.MIB
    if needed > hardware.memory_mib > 0:
        return (
            f"it needs {needed} MiB of GPU memory, and the {hardware.gpu} has {hardware.memory_mib}"
        )
    return ""
