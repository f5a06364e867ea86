"""`matrix.include`, which works as in GitHub Actions.

An entry adds its settings to every combination whose values it agrees with, or else is a new one.
"""

from collections.abc import Mapping, Sequence
from dataclasses import field, replace
from typing import Any

from orchestrator.matrix.axes import toolkits_named
from orchestrator.matrix.document import Document, Place
from orchestrator.matrix.settings import CellSettings, Settings
from orchestrator.matrix.validation import given_values, validated
from orchestrator.support import versions
from orchestrator.support.frozen import frozen

_WHOLE_RUN_SETTINGS = Settings.model_fields.keys() - CellSettings.model_fields.keys()


@frozen
class Combination:
    """What becomes a cell: its axes' values, and the settings that `include` gives it."""

    axes: Mapping[str, str]
    overrides: Mapping[str, Any] = field(default_factory=dict)


def merge_settings(earlier: Mapping[str, Any], later: Mapping[str, Any]) -> dict[str, Any]:
    """Later settings replace earlier ones, but `env` adds up."""
    env = {**earlier.get("env", {}), **later.get("env", {})}
    return {**earlier, **later, "env": env}


def apply_includes(
    combinations: Sequence[Combination],
    axis_names: Sequence[str],
    entries: Mapping[Place, Mapping[str, Any]],
    document: Document,
) -> list[Combination]:
    """The combinations with the entries' settings, and then those that the entries add."""
    existing = list(combinations)
    added: dict[tuple[tuple[str, str], ...], Combination] = {}
    for place, entry in entries.items():
        overrides = _entry_settings(entry, axis_names, place, document)
        axes = _entry_axes(entry, axis_names, place, document)
        if axes is None:
            continue

        agreeing = _positions_agreeing(existing, axes)
        for position in agreeing:
            merged = merge_settings(existing[position].overrides, overrides)
            existing[position] = replace(existing[position], overrides=merged)
        if agreeing:
            continue

        identity = tuple(axes.items())
        if "cuda" not in axes:
            document.add_mistake(
                place, "matches no cell, and a new cell needs a cuda value; add one"
            )
        elif identity in added:
            document.add_mistake(
                place, "adds the same cell as an earlier entry; join the two, or add an axis"
            )
        else:
            added[identity] = Combination(axes=axes, overrides=overrides)
    return [*existing, *added.values()]


def _positions_agreeing(combinations: Sequence[Combination], axes: Mapping[str, str]) -> list[int]:
    positions = []
    for position, combination in enumerate(combinations):
        if axes.items() <= combination.axes.items():
            positions.append(position)
    return positions


def _entry_settings(
    entry: Mapping[str, Any], axis_names: Sequence[str], place: Place, document: Document
) -> dict[str, Any]:
    for_the_cell = {}
    for key, value in entry.items():
        if key in _WHOLE_RUN_SETTINGS and key not in axis_names:
            document.add_mistake(
                (*place, key), "applies to the whole run; move it to the top level"
            )
        else:
            for_the_cell[key] = value
    settings = validated(CellSettings, for_the_cell, place, document, other_keys=axis_names)
    return given_values(settings)


def _entry_axes(
    entry: Mapping[str, Any], axis_names: Sequence[str], place: Place, document: Document
) -> dict[str, str] | None:
    """The axis values that an entry names; None if one of them is a mistake."""
    axes = {name: entry[name] for name in axis_names if name in entry}
    if not all(map(_is_plain_value, axes.values())):
        document.add_mistake(
            place, "include takes one plain value for each axis; write an entry for each"
        )
        return None
    if "cuda" in axes:
        toolkits = toolkits_named(axes["cuda"], (*place, "cuda"), document)
        if not toolkits:
            return None
        axes["cuda"] = toolkits[0]
    return axes


def _is_plain_value(value: object) -> bool:
    return isinstance(value, str) and bool(value) and not versions.is_range(value)
