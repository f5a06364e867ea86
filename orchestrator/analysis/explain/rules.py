"""Searches for simple rules that tell the affected cells from the unaffected ones."""

from collections.abc import Sequence
from itertools import combinations, pairwise

from orchestrator.analysis.cell_sets import CellSet
from orchestrator.analysis.explain.evidence import Evidence
from orchestrator.analysis.explain.factors import Factor, FactorKind
from orchestrator.support.frozen import frozen

_MAX_FACTORS_COMBINED = 8
_MAX_BOUNDARIES = 2  # one where it breaks, and one where it is mended


@frozen
class Alternative:
    """One side of an "either or" rule: a factor, and the affected cells that it accounts for."""

    factor: Factor
    cells: CellSet


def separating_factors(factors: Sequence[Factor], evidence: Evidence) -> list[Factor]:
    """The factors of which no value has both an affected cell and an unaffected one."""
    separating = []
    for factor in factors:
        if not factor.cells_like(evidence.affected) & evidence.unaffected:
            separating.append(factor)
    return separating


def is_pattern(factor: Factor, evidence: Evidence) -> bool:
    """Whether a separating factor says more than chance would.

    Where each value has just one cell, any result at all can be put as a list of values.
    """
    if factor.kind is FactorKind.TOOLKIT_NEWER:
        return bool(factor.newer_cells & evidence.affected)

    groups = []
    for cells in factor.cells_by_value.values():
        if observed := cells & evidence.observed:
            groups.append(observed)
    if all(group.bit_count() > 1 for group in groups):
        return True
    if factor.is_ordered:
        return _count_boundaries(groups, evidence.affected) <= _MAX_BOUNDARIES

    a_value_repeats = len(groups) < evidence.observed.bit_count()
    one_cell_stands_out = min(evidence.affected.bit_count(), evidence.unaffected.bit_count()) == 1
    return a_value_repeats or one_cell_stands_out


def _count_boundaries(groups: Sequence[CellSet], affected: CellSet) -> int:
    boundaries = 0
    for lower, upper in pairwise(groups):
        if bool(lower & affected) != bool(upper & affected):
            boundaries += 1
    return boundaries


def joint_rules(factors: Sequence[Factor], evidence: Evidence) -> list[list[Factor]]:
    """The pairs of factors, or else triples, whose affected values meet in no unaffected cell."""
    usable = []
    for factor in _combinable(factors):
        if _is_simple_condition(factor, evidence.affected, evidence.unaffected):
            usable.append(factor)
    cells_like_affected = [factor.cells_like(evidence.affected) for factor in usable]

    for size in (2, 3):
        rules = []
        for positions in combinations(range(len(usable)), size):
            counterexamples = evidence.unaffected
            rule = []
            for position in positions:
                counterexamples &= cells_like_affected[position]
                rule.append(usable[position])
            if not counterexamples:
                rules.append(rule)
        if rules:
            return rules
    return []


def either_rule(factors: Sequence[Factor], evidence: Evidence) -> list[Alternative]:
    """Two conditions, of which either is enough and one holds in each affected cell; or none."""
    alternatives = []
    for factor in _combinable(factors):
        cells = evidence.affected & ~factor.cells_like(evidence.unaffected)
        if cells.bit_count() > 1 and _is_simple_condition(factor, cells, evidence.unaffected):
            alternatives.append(Alternative(factor=factor, cells=cells))

    for first, second in combinations(alternatives, 2):
        if first.cells | second.cells == evidence.affected:
            return [first, second]
    return []


def _combinable(factors: Sequence[Factor]) -> list[Factor]:
    """Libraries mostly change with the toolkit, so they would only repeat its rules."""
    others = [factor for factor in factors if factor.kind is not FactorKind.LIBRARY]
    return others[:_MAX_FACTORS_COMBINED]


def _is_simple_condition(factor: Factor, affected: CellSet, unaffected: CellSet) -> bool:
    """Whether the affected values rule some others out and, if they are versions, are one range."""
    if factor.kind is FactorKind.TOOLKIT_NEWER:
        return not factor.not_newer_cells & affected

    observed_values = factor.values_in(affected | unaffected)
    affected_values = factor.values_in(affected)
    if len(affected_values) == len(observed_values):
        return False
    if not factor.is_ordered:
        return True
    first = observed_values.index(affected_values[0])
    last = observed_values.index(affected_values[-1])
    return last - first + 1 == len(affected_values)
