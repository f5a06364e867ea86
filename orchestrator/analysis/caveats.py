"""What an explanation seems to cover, and the run did not show."""

from collections.abc import Sequence
from functools import reduce
from itertools import combinations, product
from operator import and_

from orchestrator.analysis.factors import Cells, Factor, members
from orchestrator.analysis.phrases import conditions, listed, named
from orchestrator.model.results import CellResult

_MOST_NAMED = 3


def no_evidence(unknown: Cells, axes: Sequence[Factor], cells: Sequence[CellResult]) -> str:
    """The end of a summary that takes in cells which show neither the thing nor its absence."""
    if not unknown:
        return ""
    for some in (some for size in (1, 2, 3) for some in combinations(axes, size)):
        if reduce(and_, (axis.spread(unknown) for axis in some)) == unknown:
            return f"; no evidence {conditions(some, unknown)}"
    return f"; no evidence in {listed([cells[index].id for index in members(unknown)], most=_MOST_NAMED + 1)}"


def range_notes(factors: Sequence[Factor], sides: Sequence[Cells], ran: Cells) -> list[str]:
    ranged = [
        f
        for f in factors
        if f.ordered and any(len(run) > 1 for side in sides for run in f.stretches(side))
    ]
    lists = [
        ", ".join(f.values_in(ran)) if len(factors) == 1 else named(f, ", ".join(f.values_in(ran)))
        for f in ranged
    ]
    return [f"Ranges stand for the versions that ran: {'; '.join(lists)}."] if lists else []


def missing_cell_notes(factors: Sequence[Factor]) -> list[str]:
    """A rule over several axes reads as if all their combinations had been tried."""
    axes = [factor for factor in factors if factor.kind == "axis"]
    missing = [
        f"{named(first, one)} and {named(second, other)}"
        for first, second in combinations(axes, 2)
        for one, other in product(first.cells, second.cells)
        if not first.cells[one] & second.cells[other]
    ]
    return (
        [f"This run has no cell with {listed(missing, 'or', _MOST_NAMED + 1)}."] if missing else []
    )


def one_sided_notes(others: Sequence[Factor], hit: Cells, ran: Cells) -> list[str]:
    """The axes that a summary leaves out may not have varied where it happens."""
    narrow = [axis for axis in others if ran & ~axis.spread(hit)]
    return [f"There it ran only {conditions(narrow, hit)}."] if narrow else []
