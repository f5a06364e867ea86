"""Decides which plain JUnit files make one column, and names each column by what tells its path apart."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from orchestrator.results.folder import DEFAULT_ROOT
from orchestrator.results.junit_names import local_ids
from orchestrator.results.junit_reader import JUnitFile
from orchestrator.results.merging.discovery import NOT_SEARCHED, Found

SOURCE_AXIS = "source"
_CUDA = re.compile(
    r"(?<![a-z])(?:cuda|ctk)[-_= /]?v?([0-9]{1,2}\.[0-9]+(?:\.[0-9]+)?)", re.IGNORECASE
)
_VERSION = re.compile(r"[0-9]+\.[0-9]+|cu(?:da)?[-_]?[0-9]{2}", re.IGNORECASE)
_REPEATED_SHARE = 1 / 3


class Group(NamedTuple):
    path: Path
    files: list[JUnitFile]


def split(path: Path, files: list[JUnitFile], others: Sequence[Path], alone: bool) -> list[Group]:
    """A folder is one column, unless its entries look like the same job run several times.

    `others` are runs, other inputs and the output, which are not empty jobs. `alone` says that no other path was given.
    """
    if not path.is_dir():
        return [Group(path, files)]
    entries: dict[Path, list[JUnitFile]] = {}
    for file in files:
        entries.setdefault(path / file.path.parts[len(path.parts)], []).append(file)
    # A job that left no JUnit file is still a column. Its name, or its being empty, shows that it is one.
    shapes = {_shape(entry.name) for entry in entries}
    silent = _silent_folders(path, [*others, *(entry.resolve() for entry in entries)])
    only_jobs = (
        alone
        and bool(entries)
        and all(entry.is_dir() for entry in entries)
        and all(map(_is_empty, silent))
    )
    entries |= {entry: [] for entry in silent if only_jobs or _shape(entry.name) in shapes}
    only = len(entries) == 1
    parts = [
        group
        for entry, inside in entries.items()
        for group in split(entry, inside, others, alone and only)
    ]
    names_repeat = len({file.path.name for file in files}) < len(files)
    versioned = all(_VERSION.search(entry.name) for entry in entries)
    if len(parts) > len(entries) or (
        len(entries) > 1
        and (versioned or (alone and names_repeat) or _look_like_jobs(list(entries.values())))
    ):
        return parts + [
            Group(entry, [])
            for entry in silent
            if entry not in entries and (not only or _is_empty(entry))
        ]
    return [Group(path, files)]


def empty_beside_runs(found: Found, others: Sequence[Path]) -> list[Group]:
    """Jobs that should have left a run folder, and left nothing, or only a log."""
    parents = dict.fromkeys(run.parent for run in found.runs if run != found.path)
    shapes = {_shape(run.name) for run in found.runs}
    silent = (
        entry
        for parent in parents
        for entry in _silent_folders(parent, [*others, *map(Path.resolve, found.junit)])
    )
    return [
        Group(entry, []) for entry in silent if _shape(entry.name) in shapes or _is_empty(entry)
    ]


def _silent_folders(path: Path, inputs: Sequence[Path]) -> list[Path]:
    """The folders in `path` that hold none of these."""
    taken = {folder for one in inputs for folder in (one, *one.parents)}
    return [
        entry
        for entry in sorted(path.iterdir())
        if entry.is_dir()
        and entry.resolve() not in taken
        and not entry.name.startswith((".", "__"))
        and entry.name not in (*NOT_SEARCHED, DEFAULT_ROOT.name)
    ]


def _is_empty(folder: Path) -> bool:
    return not any(names for _, _, names in os.walk(folder))


def _shape(name: str) -> str:
    return re.sub(r"[0-9][0-9.]*", "0", name)


def _look_like_jobs(entries: Sequence[Sequence[JUnitFile]]) -> bool:
    # A job with no tests must not hide among the files of one that has some.
    hollow = sum(not any(file.cases for file in files) for files in entries)
    if not all(entries) or hollow >= len(entries) * _REPEATED_SHARE:
        return True
    seen: set[str] = set()
    total = 0
    for files in entries:
        ids = {local_id for file in files for local_id in local_ids(file.cases)}
        seen |= ids
        total += len(ids)
    return total - len(seen) >= total * _REPEATED_SHARE


def name_columns(paths: Sequence[Path]) -> list[tuple[str, dict[str, str]]]:
    """A label and axes for each. Paths that all name a toolkit, as `cuda-12.4` does, get a `cuda` axis."""
    parts = [Path(os.path.abspath(path)).parts for path in paths]
    while all(len(its) > 1 for its in parts) and len({its[0] for its in parts}) == 1:
        parts = [its[1:] for its in parts]
    while all(len(its) > 1 for its in parts) and len({its[-1] for its in parts}) == 1:
        parts = [its[:-1] for its in parts]
    full = ["/".join(its) for its in parts]
    short = [re.sub(r"(?<=.)\.xml\Z", "", label, flags=re.IGNORECASE) for label in full]
    uses = Counter(short)
    labels = [
        label if uses[label] == 1 else longer for label, longer in zip(short, full, strict=True)
    ]
    toolkits = [found[1] for label in labels if (found := _CUDA.search(label))]
    if len(toolkits) < len(labels):
        return [(label, {SOURCE_AXIS: label}) for label in labels]
    rests = [re.sub(r"[-_./ ]{2,}", "-", _CUDA.sub("", label)).strip("-_./ ") for label in labels]
    if len(set(zip(toolkits, rests, strict=True))) < len(labels):
        rests = labels
    return [
        (label, {"cuda": toolkit} | ({SOURCE_AXIS: rest} if rest and len(set(rests)) > 1 else {}))
        for label, toolkit, rest in zip(labels, toolkits, rests, strict=True)
    ]
