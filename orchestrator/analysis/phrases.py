"""Sets of cells, in words."""

from collections.abc import Sequence

from orchestrator.analysis.factors import NEWER_THAN_DRIVER, Cells, Factor
from orchestrator.support.text import count

_MOST_LISTED = 8


def share_of(hit: Cells, clear: Cells) -> str:
    return f"{hit.bit_count()} of {count((hit | clear).bit_count(), 'cell')}"


def conditions(factors: Sequence[Factor], hit: Cells) -> str:
    values = " and ".join(
        _condition(factor, hit) for factor in factors if factor.kind != "condition"
    )
    newer = (
        f"where {NEWER_THAN_DRIVER}"
        if any(factor.kind == "condition" for factor in factors)
        else ""
    )
    return f"with {values}, {newer}" if values and newer else newer or f"with {values}"


def _condition(factor: Factor, hit: Cells) -> str:
    runs, every = factor.stretches(hit), list(factor.cells)
    if len(runs) == 1 and len(runs[0]) > 1:
        if runs[0][-1] == every[-1]:
            return f"{factor.name} >= {runs[0][0]}"
        if runs[0][0] == every[0]:
            return f"{factor.name} <= {runs[0][-1]}"
    return named(factor, listed(spans(factor, hit), "or"))


def named(factor: Factor, values: str) -> str:
    speaks_for_itself = factor.name == "compiler" and factor.kind == "environment"
    return values if speaks_for_itself else f"{factor.name} {values}"


def spans(factor: Factor, cells: Cells) -> list[str]:
    return [span(run) for run in factor.stretches(cells)]


def span(run: Sequence[str]) -> str:
    return run[0] if len(run) == 1 else f"{run[0]} to {run[-1]}"


def listed(items: Sequence[str], joint: str = "and", most: int = _MOST_LISTED) -> str:
    if len(items) > most:
        items = [*items[: most - 1], f"{len(items) - most + 1} more"]
    return f"{', '.join(items[:-1])} {joint} {items[-1]}" if len(items) > 1 else items[0]
