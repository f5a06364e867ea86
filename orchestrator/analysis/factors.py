"""The ways in which cells differ. A set of cells is an int with one bit for each."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from orchestrator.model.results import CellResult
from orchestrator.support import versions

Cells = int
NEWER_THAN_DRIVER = "the toolkit is newer than the driver"
NO_VALUE = "(none)"
_OF_THE_GPU = (NEWER_THAN_DRIVER, "driver", "gpu", "gpus", "forward_compat")


def members(cells: Cells) -> Iterator[int]:
    while cells:
        lowest = cells & -cells
        yield lowest.bit_length() - 1
        cells ^= lowest


@dataclass(frozen=True)
class Factor:
    name: str
    kind: str  # axis, environment, library, or condition, whose values are yes and no
    cells: dict[str, Cells]  # by value, in version order
    known: Cells  # the cells that have a value
    ordered: bool

    def values_in(self, cells: Cells) -> list[str]:
        return [value for value, its_cells in self.cells.items() if its_cells & cells]

    def spread(self, cells: Cells) -> Cells:
        """All cells that share a value with one of these."""
        return sum(its_cells for its_cells in self.cells.values() if its_cells & cells)

    def stretches(self, cells: Cells) -> list[list[str]]:
        """Their values, in runs that no other value of this run interrupts."""
        runs: list[list[str]] = [[]]
        for value, its_cells in self.cells.items():
            if not (its_cells & cells and self.ordered):
                runs.append([])
            if its_cells & cells:
                runs[-1].append(value)
        return [run for run in runs if run]


def factors_of(cells: Sequence[CellResult], gpu: bool = True) -> list[Factor]:
    """Those that vary, the plainest first. Without `gpu`, only those that can matter to what never uses one."""
    axes = dict.fromkeys(axis for cell in cells for axis in cell.axes)
    ranked = sorted(axes, key=lambda axis: axis != "cuda")
    factors = [
        _factor(axis, "axis", [cell.axes.get(axis, NO_VALUE) for cell in cells]) for axis in ranked
    ]
    factors.append(
        _factor(NEWER_THAN_DRIVER, "condition", [_newer_than_driver(cell) for cell in cells])
    )
    environments = [cell.environment for cell in cells]
    facts = {
        "driver": [environment.driver for environment in environments],
        "gpu": [environment.gpu for environment in environments],
        "compiler": [environment.host_compiler.partition(".")[0] for environment in environments],
        "os": [environment.os for environment in environments],
        "arch": [
            (gpu and environment.compute_capability) or environment.arch
            for environment in environments
        ],
    }
    factors += [
        _factor(name, "environment", values) for name, values in facts.items() if name not in axes
    ]
    loaded = [
        {library.name: library.version for library in environment.libraries}
        for environment in environments
    ]
    for name in dict.fromkeys(name for libraries in loaded for name in libraries if name != "cuda"):
        factors.append(_factor(name, "library", [libraries.get(name, "") for libraries in loaded]))
    return [
        factor
        for factor in factors
        if len(factor.cells) > 1 and (gpu or factor.name not in _OF_THE_GPU)
    ]


def _newer_than_driver(cell: CellResult) -> str:
    toolkit = versions.parse(cell.environment.toolkit or cell.axes.get("cuda", ""))[:2]
    supported = versions.parse(cell.environment.driver_cuda)[:2]
    if not (toolkit and supported):
        return ""
    return "yes" if toolkit > supported else "no"


def _factor(name: str, kind: str, values: Sequence[str]) -> Factor:
    cells = dict.fromkeys(sorted(set(values) - {""}, key=versions.natural_key), 0)
    for index, value in enumerate(values):
        if value:
            cells[value] |= 1 << index
    # Versions of one thing have an order. Ubuntu and Rocky have none, and nor have GPU models.
    shapes = {re.sub(r"[0-9][0-9.]*", "0", value) for value in cells}
    return Factor(
        name, kind, cells, sum(cells.values()), ordered=len(shapes) == 1 and name != "gpu"
    )
