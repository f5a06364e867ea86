"""Sets of cells, in words."""

from collections.abc import Sequence

from orchestrator.analysis.cell_sets import CellSet, indexes_in
from orchestrator.analysis.explain.evidence import Evidence
from orchestrator.analysis.explain.factors import NEWER_THAN_DRIVER, Factor, FactorKind
from orchestrator.model.results import CellResult
from orchestrator.support.text import count

_MAX_LISTED = 8


def listed(items: Sequence[str], conjunction: str = "and", limit: int = _MAX_LISTED) -> str:
    """`a, b and c`, or `a, b and 7 more`."""
    if len(items) == 1:
        return items[0]
    if len(items) > limit:
        shown = items[: limit - 1]
        items = [*shown, f"{len(items) - len(shown)} more"]
    return f"{', '.join(items[:-1])} {conjunction} {items[-1]}"


def cell_ids(chosen: CellSet, cells: Sequence[CellResult]) -> list[str]:
    """The ids of the chosen cells."""
    return [cells[index].id for index in indexes_in(chosen)]


def share_affected(evidence: Evidence) -> str:
    """`fails in 3 of 6 cells`."""
    observed = count(evidence.observed.bit_count(), "cell")
    return f"{evidence.wording.affected} in {evidence.affected.bit_count()} of {observed}"


def with_name(factor: Factor, values: str) -> str:
    """`cuda 12.4` for `12.4`."""
    if factor.kind is FactorKind.ENVIRONMENT and factor.name == "compiler":
        return values  # "gcc 12" names itself
    return f"{factor.name} {values}"


def values_of(factor: Factor, cells: CellSet, conjunction: str = "and") -> str:
    """`11.8 and 12.4 to 12.8`."""
    return listed(list(map(_range_text, factor.ranges_in(cells))), conjunction)


def _range_text(values: Sequence[str]) -> str:
    if len(values) == 1:
        return values[0]
    return f"{values[0]} to {values[-1]}"


def conditions(factors: Sequence[Factor], cells: CellSet) -> str:
    """`with cuda >= 12.8 and gcc 13, where the toolkit is newer than the driver`."""
    values = []
    clauses = []
    for factor in factors:
        if factor.kind is FactorKind.TOOLKIT_NEWER:
            clauses.append(f"where {NEWER_THAN_DRIVER}")
        else:
            values.append(_condition(factor, cells))
    if values:
        clauses.insert(0, f"with {' and '.join(values)}")
    return ", ".join(clauses)


def _condition(factor: Factor, cells: CellSet) -> str:
    ranges = factor.ranges_in(cells)
    if len(ranges) == 1 and len(ranges[0]) > 1:
        lowest, highest = ranges[0][0], ranges[0][-1]
        if highest == factor.values[-1]:
            return f"{factor.name} >= {lowest}"
        if lowest == factor.values[0]:
            return f"{factor.name} <= {highest}"
    return with_name(factor, values_of(factor, cells, "or"))


def contrast(factor: Factor, evidence: Evidence) -> str:
    """`fails on cuda 11.0 to 11.2, passes from 11.3`."""
    wording = evidence.wording
    affected = with_name(factor, values_of(factor, evidence.affected))
    unaffected = _unaffected_values(factor, evidence)
    return f"{wording.affected} on {affected}, {wording.unaffected} {unaffected}"


def _unaffected_values(factor: Factor, evidence: Evidence) -> str:
    """`on 11.8 and from 12.8`.

    An open end claims every value beyond it, so it has to reach the run's first or last value.
    """
    ranges = factor.ranges_in(evidence.unaffected)
    first, last = ranges[0], ranges[-1]
    open_below = factor.is_ordered and first[0] == factor.values[0] and len(first) > 1
    open_above = factor.is_ordered and last[-1] == factor.values[-1]
    if not (open_below or open_above):
        return f"on {values_of(factor, evidence.unaffected)}"

    parts = [f"on {_range_text(values)}" for values in ranges]
    if open_below:
        parts[0] = f"up to {first[-1]}"
    if open_above:
        parts[-1] = f"from {last[0]}"
    return listed(parts)
