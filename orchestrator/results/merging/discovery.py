"""Finds the runs and JUnit files that the paths given to `merge` stand for."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import field, replace
from pathlib import Path

from orchestrator.results.folder import DEFAULT_ROOT, MARKER, RESULTS
from orchestrator.support import limits
from orchestrator.support.errors import InputError
from orchestrator.support.frozen import frozen

# This file lists a merge's inputs, and so tells its folder from that of a run.
MERGED_FROM = "merged-from.txt"
NOT_SEARCHED = frozenset({".git", "node_modules", "site-packages"})

Axes = Mapping[str, str]


@frozen
class MergeInput:
    """A path on the command line, with the axes that `--cell` gave it, if any."""

    path: Path
    axes: Axes = field(default_factory=dict)


@frozen
class InputFiles:
    """What an input holds."""

    path: Path
    axes: Axes
    runs: tuple[Path, ...] = ()  # run folders and results.json files
    junit: tuple[Path, ...] = ()  # XML files outside any run folder

    @property
    def is_plain(self) -> bool:
        """It stands for JUnit files, whether or not it has any."""
        return bool(self.junit) or not self.runs


def discover(inputs: Sequence[MergeInput], out: Path | None) -> list[InputFiles]:
    """What each input holds, those with axes first. A file that is named twice counts once."""
    found = [_files_of(merge_input, out) for merge_input in inputs]
    found.sort(key=lambda files: not files.axes)
    return _without_repeats(found)


def _files_of(merge_input: MergeInput, out: Path | None) -> InputFiles:
    path = merge_input.path
    files = InputFiles(path=path, axes=merge_input.axes)
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if path.is_dir():
        runs, junit = _search(path, passed_over=_earlier_outputs(out) - {path.resolve()})
        return replace(files, runs=tuple(runs), junit=tuple(junit))
    if path.suffix.lower() == ".json":
        return replace(files, runs=(path,))
    return replace(files, junit=(path,))


def _earlier_outputs(out: Path | None) -> set[Path]:
    """What this same command wrote last time, which is no input."""
    folders = [out] if out else DEFAULT_ROOT.glob("*")
    return {folder.resolve() for folder in folders if (folder / MERGED_FROM).is_file()}


def _search(path: Path, passed_over: set[Path]) -> tuple[list[Path], list[Path]]:
    """The run folders under a folder, and the XML files outside them. Links are followed."""
    runs = []
    junit = []
    visited = set(passed_over)
    for parent, subfolders, names in os.walk(path, onerror=_refuse_unreadable, followlinks=True):
        folder = Path(parent)
        subfolders[:] = sorted(set(subfolders) - NOT_SEARCHED)
        if folder.resolve() in visited:
            subfolders.clear()
        elif _is_run_folder(folder, names):
            subfolders.clear()
            runs.append(folder)
        else:
            junit += [folder / name for name in sorted(names) if _is_xml(name)]
        visited.add(folder.resolve())
        if len(junit) > limits.JUNIT_FILES:
            raise InputError(
                f"{path} holds more than the limit of {limits.JUNIT_FILES:,} XML files"
            )
    return runs, junit


def _refuse_unreadable(error: OSError) -> None:
    raise InputError(f"cannot read {error.filename}: {error.strerror}")


def _is_xml(name: str) -> bool:
    """macOS puts `._NAME` beside each file in an archive."""
    return name.lower().endswith(".xml") and not name.startswith("._")


def _is_run_folder(folder: Path, names: list[str]) -> bool:
    """Artifact uploads drop hidden files, and other tools write a results.json too."""
    if MARKER in names or {RESULTS, "report.html", "report.md"} <= set(names):
        return True
    if RESULTS not in names or not (folder / RESULTS).is_file():
        return False
    with (folder / RESULTS).open("rb") as file:
        start = file.read(limits.MIB)
    return b'"format"' in start and b'"cells"' in start


def _without_repeats(inputs: Sequence[InputFiles]) -> list[InputFiles]:
    """A shell glob can name a run twice, through `latest`, or name a file that --cell names."""
    cells_by_path: dict[Path, list[Axes]] = {}
    kept = []
    for files in inputs:
        if files.runs or files.junit:
            runs = _first_uses(files.runs, files.axes, cells_by_path)
            junit = _first_uses(files.junit, files.axes, cells_by_path)
            if runs or junit:
                kept.append(replace(files, runs=runs, junit=junit))
        elif _first_uses([files.path], files.axes, cells_by_path):
            kept.append(files)
    return kept


def _first_uses(
    paths: Iterable[Path], axes: Axes, cells_by_path: dict[Path, list[Axes]]
) -> tuple[Path, ...]:
    """The paths that are new, or that `--cell` gives to a new cell. Records this use of them."""
    new_paths = []
    for path in paths:
        real_path = path.resolve()
        if real_path.name == RESULTS:
            real_path = real_path.parent
        cells = cells_by_path.setdefault(real_path, [])
        if not cells or (axes and axes not in cells):
            new_paths.append(path)
        cells.append(axes)
    return tuple(new_paths)
