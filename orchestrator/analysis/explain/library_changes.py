"""Notes on the CUDA libraries whose versions change where a result does."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from orchestrator.analysis.cell_sets import CellSet, first_index, indexes_in
from orchestrator.analysis.explain.evidence import Evidence
from orchestrator.analysis.explain.factors import Factor
from orchestrator.model.results import CellResult

_MAX_NOTES = 2


def library_notes(factor: Factor, evidence: Evidence, cells: Sequence[CellResult]) -> list[str]:
    """What changes between the two most alike cells on either side of each boundary."""
    notes = []
    for below, above in _boundaries(factor, evidence):
        old = cells[first_index(below)]
        new = _most_like(old, above, cells)
        if changes := _version_changes(old, new):
            notes.append(f"From {old.id} to {new.id}, these change: {', '.join(changes)}.")
    return notes[:_MAX_NOTES]


def _boundaries(factor: Factor, evidence: Evidence) -> Iterator[tuple[CellSet, CellSet]]:
    """The cells on either side, wherever the result changes from one value to the next."""
    breaks = (evidence.unaffected, evidence.affected)
    recovers = (evidence.affected, evidence.unaffected)
    for lower, upper in pairwise(factor.values_in(evidence.observed)):
        for before, after in (recovers, breaks):
            below = factor.cells_by_value[lower] & before
            above = factor.cells_by_value[upper] & after
            if below and above:
                yield below, above


def _most_like(cell: CellResult, among: CellSet, cells: Sequence[CellResult]) -> CellResult:
    def shared_axes(index: int) -> int:
        return len(cells[index].axes.items() & cell.axes.items())

    return cells[max(indexes_in(among), key=shared_axes)]


def _version_changes(old: CellResult, new: CellResult) -> list[str]:
    old_versions = {library.name: library.version for library in old.environment.libraries}
    changes = []
    for library in new.environment.libraries:
        old_version = old_versions.get(library.name)
        if old_version and library.version and old_version != library.version:
            changes.append(f"lib{library.name} {old_version} to {library.version}")
    return changes
