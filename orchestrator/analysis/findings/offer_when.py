"""The `when` of an offered known issue."""

from collections.abc import Hashable, Sequence

from orchestrator.analysis.cell_sets import CellSet
from orchestrator.analysis.issue_scope import covers_cell
from orchestrator.model.results import CellResult
from orchestrator.support import selectors, versions

When = dict[str, list[str]]


def whens_for(chosen: CellSet, cells: Sequence[CellResult]) -> list[When]:
    """A few selectors that match the chosen cells and no others.

    Each names every axis of its cells, with only the values that were chosen.
    """
    whens = []
    other_cells = []
    axes: dict[str, str] = {}
    for index, cell in enumerate(cells):
        if chosen & 1 << index:
            whens.append({axis: [value] for axis, value in cell.axes.items()})
            axes.update(cell.axes)
        else:
            other_cells.append(cell)
    for axis in axes:
        whens = _join_along(axis, whens)

    exact_whens = []
    for when in whens:
        exact = {axis: _exact_values(axis, values, cells) for axis, values in when.items()}
        if not any(covers_cell(exact, cell) for cell in other_cells):
            exact_whens.append(exact)
    return exact_whens


def _join_along(axis: str, whens: Sequence[When]) -> list[When]:
    """Joins selectors that differ in this axis alone, which takes in no further cell."""
    joined: dict[Hashable, When] = {}
    for when in whens:
        rest = {name: tuple(values) for name, values in when.items() if name != axis}
        key = (frozenset(rest.items()), axis in when)
        if key not in joined:
            joined[key] = when
        elif axis in when:
            joined[key] = joined[key] | {axis: joined[key][axis] + when[axis]}
    return list(joined.values())


def _exact_values(axis: str, values: Sequence[str], cells: Sequence[CellResult]) -> list[str]:
    """`==12.4.0` for `12.4`, where that would also match a cell with 12.4.1."""
    in_run = {cell.axes[axis] for cell in cells if axis in cell.axes}
    exact = []
    for value in values:
        others = in_run - {value}
        if versions.is_version(value) and any(
            selectors.value_matches(axis, value, other) for other in others
        ):
            value = f"=={value}.0"
        exact.append(value)
    return exact
