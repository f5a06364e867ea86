"""Sets of a run's cells, as ints: bit `i` stands for `run.cells[i]`.

A merge may hold hundreds of cells and thousands of tests, and ints keep the set algebra cheap.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from orchestrator.model.outcomes import Outcome

CellSet = int


def cell_set(indexes: Iterable[int]) -> CellSet:
    """The set of the cells with these indexes."""
    cells = 0
    for index in indexes:
        cells |= 1 << index
    return cells


def all_cells(count: int) -> CellSet:
    """The set of every cell, in a run with this many."""
    return (1 << count) - 1


def indexes_in(cells: CellSet) -> Iterator[int]:
    """The indexes of the set's cells, lowest first."""
    while cells:
        lowest = cells & -cells
        yield lowest.bit_length() - 1
        cells ^= lowest


def first_index(cells: CellSet) -> int:
    """The lowest index in a set that is not empty."""
    return (cells & -cells).bit_length() - 1


@dataclass(frozen=True, slots=True, kw_only=True)
class OutcomeCells:
    """One test's cells, sorted by its outcome in them."""

    passed: CellSet
    fixed: CellSet
    known: CellSet
    skipped: CellSet
    absent: CellSet
    executed: CellSet  # it ran there, with any outcome


def sort_by_outcome(outcomes: Sequence[Outcome]) -> OutcomeCells:
    """Sorts the cells of one row of the table."""
    passed = Outcome.PASSED  # looking up an enum's member is slow
    cells: dict[Outcome, CellSet] = {}
    for index, outcome in enumerate(outcomes):
        if outcome is not passed:
            cells[outcome] = cells.get(outcome, 0) | 1 << index

    everywhere = all_cells(len(outcomes))
    skipped = cells.get(Outcome.SKIPPED, 0)
    absent = cells.get(Outcome.ABSENT, 0)
    lost = cells.get(Outcome.LOST, 0)
    return OutcomeCells(
        passed=everywhere & ~sum(cells.values()),
        fixed=cells.get(Outcome.FIXED, 0),
        known=cells.get(Outcome.KNOWN, 0),
        skipped=skipped,
        absent=absent,
        executed=everywhere & ~(skipped | absent | lost),
    )
