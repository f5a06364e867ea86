"""Names each column of plain JUnit files by what tells its path from the others."""

import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from orchestrator.support.frozen import frozen
from orchestrator.support.text import safe_name

SOURCE_AXIS = "source"

_TOOLKIT = re.compile(
    r"(?<![a-z])(?:cuda|ctk)[-_= /]?v?([0-9]{1,2}\.[0-9]+(?:\.[0-9]+)?)", re.IGNORECASE
)
_XML_SUFFIX = re.compile(r"(?<=.)\.xml\Z", re.IGNORECASE)
_SEPARATORS = "-_./ "
_RUN_OF_SEPARATORS = re.compile(f"[{_SEPARATORS}]{{2,}}")


@frozen
class ColumnName:
    """A cell's id and axes."""

    id: str
    axes: Mapping[str, str]


def name_columns(paths: Sequence[Path]) -> list[ColumnName]:
    """A name for each path. If all name a toolkit, as `cuda-12.4` does, they get a `cuda` axis."""
    labels = _without_xml_suffix(_differing_parts(paths))
    axes = _toolkit_axes(labels) or [{SOURCE_AXIS: label} for label in labels]
    names = []
    for label, its_axes in zip(labels, axes, strict=True):
        names.append(ColumnName(id=safe_name(label.replace("/", "-")), axes=its_axes))
    return names


def _differing_parts(paths: Sequence[Path]) -> list[str]:
    """Each path without the start and the end that all of them share. One part always stays."""
    parts_by_path = [list(Path(os.path.abspath(path)).parts) for path in paths]
    for end in (0, -1):
        while _share_part(parts_by_path, end):
            for parts in parts_by_path:
                del parts[end]
    return list(map("/".join, parts_by_path))


def _share_part(parts_by_path: Sequence[Sequence[str]], position: int) -> bool:
    if min(map(len, parts_by_path), default=0) < 2:
        return False
    return len({parts[position] for parts in parts_by_path}) == 1


def _without_xml_suffix(labels: Sequence[str]) -> list[str]:
    """A label keeps its suffix only if it would else be the same as another."""
    stems = [_XML_SUFFIX.sub("", label) for label in labels]
    uses = Counter(stems)
    shortened = []
    for stem, label in zip(stems, labels, strict=True):
        shortened.append(stem if uses[stem] == 1 else label)
    return shortened


def _toolkit_axes(labels: Sequence[str]) -> list[dict[str, str]] | None:
    """`cuda` for each label, and `source` for what else differs. None if one names no toolkit."""
    toolkits = []
    remainders = []
    for label in labels:
        toolkit = _TOOLKIT.search(label)
        if toolkit is None:
            return None
        toolkits.append(toolkit[1])
        remainder = _RUN_OF_SEPARATORS.sub("-", _TOOLKIT.sub("", label))
        remainders.append(remainder.strip(_SEPARATORS))
    if len(set(zip(toolkits, remainders, strict=True))) < len(labels):
        remainders = list(labels)
    remainders_differ = len(set(remainders)) > 1
    all_axes = []
    for version, remainder in zip(toolkits, remainders, strict=True):
        axes = {"cuda": version}
        if remainder and remainders_differ:
            axes[SOURCE_AXIS] = remainder
        all_axes.append(axes)
    return all_axes
