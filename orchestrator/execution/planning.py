"""What a run would do, for `plan`."""

from typing import Any

from orchestrator.cuda import compatibility, facts
from orchestrator.cuda.hardware import Hardware
from orchestrator.matrix import values
from orchestrator.matrix.cells import Cell
from orchestrator.matrix.load import Matrix
from orchestrator.support import versions
from orchestrator.support.errors import InputError

_GITHUB_JOBS = 256


def imagined(driver: str, gpu: str | None) -> Hardware:
    """A machine that is not here."""
    driver = driver.lower().removeprefix("r")
    if not versions.is_version(driver) or versions.parse(driver) < (300,):
        raise InputError(
            f"--driver {driver} is not a driver version; write it like 535.104.05 or 535"
        )
    capability = facts.capability_of(gpu or "")
    if gpu and not capability:
        try:
            digits = str(versions.parse(values.arch(gpu))[0])
        except (ValueError, IndexError):
            raise InputError(
                f"--gpu {gpu} is not a known model; give its compute capability, such as 8.0"
            ) from None
        capability = f"{digits[:-1]}.{digits[-1]}"
    return Hardware(driver, facts.cuda_level(driver) or "", gpu or "", capability)


def github_matrix(matrix: Matrix) -> dict[str, Any]:
    if len(matrix.cells) > _GITHUB_JOBS:
        raise InputError(
            f"GitHub runs at most {_GITHUB_JOBS} jobs, and this has {len(matrix.cells)} cells; use --only"
        )
    return {
        "include": [{**cell.axes, "id": cell.id, "axes": dict(cell.axes)} for cell in matrix.cells]
    }


def describe(matrix: Matrix, hardware: Hardware | None) -> tuple[list[dict[str, Any]], list[str]]:
    """Each cell's line, and notes on what could not be found out."""
    if hardware or matrix.settings.gpus == "none":
        return [_line(cell, hardware or Hardware()) for cell in matrix.cells], []

    from orchestrator.execution.fleet import Fleet
    from orchestrator.execution.placement import expand, place

    with Fleet(matrix.settings, matrix.cells) as fleet:
        fleet.open(may_pull=False)
    lines = []
    for cell in expand(matrix.cells, fleet):
        station = place(cell, matrix, fleet).station
        if station:
            station.load += 1
        lines.append(_line(cell, station.hardware if station else Hardware()))
    notes = fleet.problems + [
        each.no_gpu for each in fleet.stations if each.no_gpu and not each.by_choice
    ]
    if not any(each.hardware.driver for each in fleet.stations):
        notes.append("no driver was found; `--driver 535.104.05` answers for one that is not here")
    return lines, notes


def _line(cell: Cell, hardware: Hardware) -> dict[str, Any]:
    settings = cell.settings
    named = cell.axes.get("driver", "")
    if not hardware.driver and versions.is_version(named):
        hardware = Hardware(
            named,
            facts.cuda_level(named) or "",
            capability=facts.capability_of(cell.axes.get("gpu", "")),
        )
    verdict = compatibility.judge(cell.cuda, hardware, settings.arch, settings.forward_compat)
    return {
        "id": cell.id,
        "axes": dict(cell.axes),
        "image": settings.image,
        "toolkit": settings.toolkit,
        "suites": list(cell.suites),
        "arch": compatibility.cudaarchs(cell.cuda, hardware, settings.arch),
        "driver": hardware.driver,
        "gpu": hardware.gpu,
        "verdict": verdict.mode,
        "reason": verdict.reason,
        "note": facts.missing_tag(settings.image),
    }
