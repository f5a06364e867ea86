"""The `matrix` section: axes multiplied out, less `exclude`, plus `include`."""

import itertools
import math
import re
from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError

from orchestrator.cuda import facts
from orchestrator.matrix.document import Document, Place, suggest
from orchestrator.matrix.settings import CellSettings, Exclusion, Settings
from orchestrator.matrix.validation import describe, validated
from orchestrator.support import limits, selectors, versions


@dataclass
class Combination:
    axes: dict[str, str]
    overrides: dict[str, Any] = field(default_factory=dict)


def variable_of(axis: str) -> str:
    return "MATRIX_" + axis.upper().replace("-", "_")


def combinations(document: Document) -> list[Combination]:
    section = document.data.get("matrix")
    if not isinstance(section, dict) or not section.get("cuda"):
        close = (
            [key for key in section if key.lower().startswith("cu")]
            if isinstance(section, dict)
            else []
        )
        hint = f"rename {close[0]!r}, or " if close and close != ["cuda"] else ""
        document.complain(
            ("matrix", "cuda"), f"is required; {hint}write `matrix: {{cuda: [12.4, 13.0]}}`"
        )
        return []
    axes = _axes(section, document)
    size = math.prod(map(len, axes.values()))
    if size > limits.AXIS_COMBINATIONS:
        document.complain(
            ("matrix",), f"{size:,} combinations are over the limit of {limits.CELLS:,} cells"
        )
        return []
    product = [dict(zip(axes, chosen, strict=True)) for chosen in itertools.product(*axes.values())]
    if not product:
        return []
    kept = [Combination(each) for each in _exclude(product, section, document)]
    cells = kept + _include(kept, list(axes), section, document)
    if len(cells) > limits.CELLS:
        document.complain(
            ("matrix",),
            f"{len(cells):,} cells are over the limit of {limits.CELLS:,}; split the matrix",
        )
        return []
    if not cells:
        document.complain(("matrix", "exclude"), "excludes every cell; narrow it")
    return cells


def _axes(section: dict[str, Any], document: Document) -> dict[str, list[str]]:
    axes: dict[str, list[str]] = {}
    taken = {variable_of(name) for name in ("cuda_major", "cuda_minor", "cuda_full")}
    for name in sorted(
        section.keys() - {"exclude", "include"}, key=lambda n: (n != "cuda", list(section).index(n))
    ):
        place = ("matrix", name)
        listed = section[name] if isinstance(section[name], list) else [section[name]]
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]*", name) or variable_of(name) in taken:
            document.complain(
                place, "an axis needs a name of its own, made of letters, digits, _ and -"
            )
        elif any(isinstance(value, dict | list) for value in listed):
            hint = suggest(name, ["exclude", "include"])
            document.complain(
                place, f"an axis holds plain values; {hint if '?' in hint else 'quote them'}"
            )
        elif not listed or not all(listed):
            document.complain(place, "has an empty value; give one, or remove the axis")
        else:
            axes[name] = _values(name, listed, document)
        taken.add(variable_of(name))
    return axes if axes.get("cuda") else {"cuda": []}


def _values(name: str, listed: list[str], document: Document) -> list[str]:
    values: dict[str, None] = {}
    written = set()
    for index, text in enumerate(listed):
        place = ("matrix", name, index)
        expanded = _toolkits(text, place, document) if name == "cuda" else [text]
        if tuple(expanded) in written and expanded:
            document.complain(place, f"{text!r} is listed twice; remove one")
        written.add(tuple(expanded))
        values.update(dict.fromkeys(expanded))
    return list(values)


def _toolkits(text: str, place: Place, document: Document) -> list[str]:
    text = text.strip()
    if versions.is_range(text):
        try:
            wanted = versions.Range.parse(text)
        except ValueError as error:
            document.complain(place, str(error))
            return []
        minors = [minor for minor in facts.toolkits() if facts.image_version(minor) in wanted]
        if not minors:
            newest = facts.newest_toolkit().minor
            document.complain(
                place, f"{text!r} holds no known toolkit (10.2 to {newest}); list the versions"
            )
        return minors
    version = text.lower().removeprefix("v")
    fields = versions.parse(version)
    if versions.is_version(version) and len(fields) in (2, 3):
        return [".".join(map(str, fields))]
    example = f"{fields[0]}.0 or '>={fields[0]},<{fields[0] + 1}'" if fields else "12.4 or '>=12.0'"
    document.complain(
        place, f"{text!r} is not a toolkit version; write it like {example}, several in [brackets]"
    )
    return []


def _entries(
    section: dict[str, Any], key: str, document: Document
) -> list[tuple[Place, dict[str, Any]]]:
    listed = section.get(key) or []
    entries: list[tuple[Place, dict[str, Any]]] = []
    for index, entry in enumerate(listed if isinstance(listed, list) else [listed]):
        place = ("matrix", key, index) if isinstance(listed, list) else ("matrix", key)
        if isinstance(entry, dict) and entry:
            entries.append((place, entry))
        else:
            document.complain(place, "expected a mapping such as {cuda: 12.4}")
    return entries


def _exclude(
    product: list[dict[str, str]], section: dict[str, Any], document: Document
) -> list[dict[str, str]]:
    excluded: set[int] = set()
    for place, entry in _entries(section, "exclude", document):
        try:
            selector = Exclusion(when=entry).when
        except ValidationError as error:
            for problem in error.errors():
                document.complain((*place, *problem["loc"][1:2]), describe(problem, Exclusion))
            continue
        hits = {index for index, axes in enumerate(product) if selectors.matches(selector, axes)}
        if not hits:
            document.complain(place, why_unmatched(selector, product))
        excluded |= hits
    return [axes for index, axes in enumerate(product) if index not in excluded]


def why_unmatched(selector: selectors.Selector, cells: list[dict[str, str]]) -> str:
    for key, wanted in selector.items():
        present = list(dict.fromkeys(axes[key] for axes in cells if key in axes))
        if not present:
            return (
                f"{key!r} is not an axis; {suggest(key, (name for axes in cells for name in axes))}"
            )
        if not any(selectors.matches({key: wanted}, {key: value}) for value in present):
            return f"matches nothing: no cell has {key} {' or '.join(wanted)}; {suggest(''.join(wanted), present)}"
    return "matches nothing: no cell has these values together; change or remove it"


def _include(
    kept: list[Combination], axes: list[str], section: dict[str, Any], doc: Document
) -> list[Combination]:
    """As in GitHub Actions: an entry extends every cell whose axis values it agrees with, or else is a new cell."""
    added: list[Combination] = []
    for place, entry in _entries(section, "include", doc):
        for key in entry.keys() & (
            Settings.model_fields.keys() - CellSettings.model_fields.keys()
        ) - set(axes):
            doc.complain((*place, key), "applies to the whole run; move it to the top level")
            del entry[key]
        settings = validated(CellSettings, entry, place, doc, also=tuple(axes))
        overrides = {name: getattr(settings, name) for name in settings.model_fields_set}
        values = {name: entry[name] for name in axes if name in entry}
        if not all(
            isinstance(value, str) and value and not versions.is_range(value)
            for value in values.values()
        ):
            doc.complain(
                place, "include takes one plain value for each axis; write an entry for each"
            )
            continue
        if "cuda" in values:
            values["cuda"] = "".join(_toolkits(values["cuda"], (*place, "cuda"), doc))
        extended = [each for each in kept if values.items() <= each.axes.items()]
        for each in extended:
            each.overrides = merge_settings(each.overrides, overrides)
        if extended or values.get("cuda") == "":
            continue
        if "cuda" not in values:
            doc.complain(place, "matches no cell, and a new cell needs a cuda value; add one")
        elif any(each.axes == values for each in added):
            doc.complain(
                place, "adds the same cell as an earlier entry; join the two, or add an axis"
            )
        else:
            added.append(Combination(values, overrides))
    return added


def merge_settings(base: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    """Later settings replace earlier ones, but `env` adds up."""
    return base | overrides | {"env": base.get("env", {}) | overrides.get("env", {})}
