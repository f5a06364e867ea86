"""What an explanation seems to cover, and the run did not show."""

from collections.abc import Sequence
from itertools import combinations, product

from orchestrator.analysis.cell_sets import CellSet, all_cells
from orchestrator.analysis.explain.evidence import Evidence
from orchestrator.analysis.explain.factors import Factor, FactorKind, names_of, of_kind
from orchestrator.analysis.explain.phrases import cell_ids, conditions, listed, with_name
from orchestrator.model.results import CellResult

_MAX_LISTED = 4


def no_evidence(unknown: CellSet, axes: Sequence[Factor], cells: Sequence[CellResult]) -> str:
    """The end of a summary that takes in cells which show neither the thing nor its absence."""
    if not unknown:
        return ""
    for size in (1, 2, 3):
        for chosen in combinations(axes, size):
            described = all_cells(len(cells))
            for axis in chosen:
                described &= axis.cells_like(unknown)
            if described == unknown:
                return f"; no evidence {conditions(chosen, unknown)}"
    return f"; no evidence in {listed(cell_ids(unknown, cells), limit=_MAX_LISTED)}"


def cannot_be_told_apart(factors: Sequence[Factor]) -> str:
    """The end of a summary that names one factor where others fit as well."""
    return f"; {listed(names_of(factors))} cannot be told apart in this run"


def environment_notes(best: Factor, separating: Sequence[Factor], evidence: Evidence) -> list[str]:
    """Names what else in the environment changes just where the blamed factor does."""
    if best.kind is FactorKind.TOOLKIT_NEWER:
        return []
    notes = []
    for factor in of_kind(FactorKind.ENVIRONMENT, separating):
        if factor is not best:
            affected = listed(factor.values_in(evidence.affected))
            unaffected = listed(factor.values_in(evidence.unaffected))
            notes.append(
                f"The {factor.name} changes there too ({affected} against {unaffected}), "
                f"so this run cannot tell it apart from {best.name}."
            )
    return notes


def range_notes(
    factors: Sequence[Factor], described: Sequence[CellSet], observed: CellSet
) -> list[str]:
    """Lists the versions that ran, if the summary puts one of the `described` sets as a range."""
    lists = []
    for factor in factors:
        if _has_range(factor, described):
            values = ", ".join(factor.values_in(observed))
            lists.append(with_name(factor, values) if len(factors) > 1 else values)
    if not lists:
        return []
    return [f"Ranges stand for the versions that ran: {'; '.join(lists)}."]


def _has_range(factor: Factor, described: Sequence[CellSet]) -> bool:
    for cells in described:
        for values in factor.ranges_in(cells):
            if len(values) > 1:
                return True
    return False


def missing_cell_notes(factors: Sequence[Factor]) -> list[str]:
    """Names the combinations that the run lacks, as a rule over several axes seems to cover all."""
    missing = []
    for first, second in combinations(of_kind(FactorKind.AXIS, factors), 2):
        for value, other_value in product(first.values, second.values):
            if not first.cells_by_value[value] & second.cells_by_value[other_value]:
                missing.append(f"{with_name(first, value)} and {with_name(second, other_value)}")
    if not missing:
        return []
    return [f"This run has no cell with {listed(missing, 'or', _MAX_LISTED)}."]


def unvaried_axis_notes(other_axes: Sequence[Factor], evidence: Evidence) -> list[str]:
    """Names the axes outside the summary that lack some of their values where it happens."""
    unvaried = []
    for axis in other_axes:
        if evidence.observed & ~axis.cells_like(evidence.affected):
            unvaried.append(axis)
    if not unvaried:
        return []
    return [f"There it ran only {conditions(unvaried, evidence.affected)}."]
