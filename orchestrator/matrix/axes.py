"""The axes of the `matrix` section: their names, and the values of each."""

import re
from collections.abc import Mapping
from typing import Any

from orchestrator.cuda import facts
from orchestrator.matrix.document import Document, Place
from orchestrator.matrix.hints import closest
from orchestrator.matrix.values import as_list
from orchestrator.support import versions

# The keys of the section that are not axes.
ENTRY_LISTS = ("exclude", "include")

_AXIS_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]*")
_DERIVED_FROM_CUDA = ("cuda_major", "cuda_minor", "cuda_full")


def variable_name(axis: str) -> str:
    """The environment variable in which commands see an axis."""
    return "MATRIX_" + axis.upper().replace("-", "_")


def read_axes(section: Mapping[str, Any], document: Document) -> dict[str, list[str]]:
    """The valid axes with their values: `cuda`, and then the others in the order of the file."""
    axes = {}
    taken_variables = set(map(variable_name, _DERIVED_FROM_CUDA))
    for name in dict.fromkeys(["cuda", *section]):
        if name in ENTRY_LISTS:
            continue
        written = as_list(section[name])
        mistake = _axis_mistake(name, written, taken_variables)
        if mistake:
            document.add_mistake(("matrix", name), mistake)
        else:
            axes[name] = _axis_values(name, written, document)
        taken_variables.add(variable_name(name))
    return axes


def _axis_mistake(name: str, written: list[Any], taken_variables: set[str]) -> str | None:
    if not _AXIS_NAME.fullmatch(name) or variable_name(name) in taken_variables:
        return "an axis needs a name of its own, made of letters, digits, _ and -"
    if any(isinstance(value, dict | list) for value in written):
        if meant := closest(name, ENTRY_LISTS):
            return f"an axis holds plain values; did you mean {meant!r}?"
        return "an axis holds plain values; quote them"
    if not written or not all(written):
        return "has an empty value; give one, or remove the axis"
    return None


def _axis_values(name: str, written: list[str], document: Document) -> list[str]:
    """The distinct values, with ranges of toolkits expanded. Ranges may overlap."""
    values = []
    seen = set()
    for position, text in enumerate(written):
        place = ("matrix", name, position)
        expanded = toolkits_named(text, place, document) if name == "cuda" else [text]
        if expanded and tuple(expanded) in seen:
            document.add_mistake(place, f"{text!r} is listed twice; remove one")
        seen.add(tuple(expanded))
        values += expanded
    return list(dict.fromkeys(values))


def toolkits_named(text: str, place: Place, document: Document) -> list[str]:
    """The toolkits that a version or a range stands for; none if it is a mistake."""
    text = text.strip()
    try:
        if versions.is_range(text):
            return _toolkits_in_range(text)
        return [_toolkit_version(text)]
    except ValueError as error:
        document.add_mistake(place, str(error))
        return []


def _toolkits_in_range(text: str) -> list[str]:
    wanted = versions.Range.parse(text)
    known = list(facts.toolkits())
    minors = [minor for minor in known if facts.image_version(minor) in wanted]
    if not minors:
        raise ValueError(
            f"{text!r} holds no known toolkit ({known[0]} to {known[-1]}); list the versions"
        )
    return minors


def _toolkit_version(text: str) -> str:
    version = text.lower().removeprefix("v")
    fields = versions.parse(version)
    if versions.is_version(version) and len(fields) in (2, 3):
        return ".".join(map(str, fields))
    example = "12.4 or '>=12.0'"
    if fields:
        major = fields[0]
        example = f"{major}.0 or '>={major},<{major + 1}'"
    raise ValueError(
        f"{text!r} is not a toolkit version; write it like {example}, several in [brackets]"
    )


def read_entries(
    section: Mapping[str, Any], key: str, document: Document
) -> dict[Place, dict[str, Any]]:
    """The entries of `exclude` or `include`, by their places."""
    written = section.get(key) or []
    entries = {}
    for position, entry in enumerate(as_list(written)):
        place: Place = ("matrix", key)
        if isinstance(written, list):
            place = (*place, position)
        if isinstance(entry, dict) and entry:
            entries[place] = entry
        else:
            document.add_mistake(place, "expected a mapping such as {cuda: 12.4}")
    return entries
