"""Decides which plain JUnit files came from one CI job, and so make one column."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from orchestrator.results.folder import DEFAULT_ROOT
from orchestrator.results.junit_file import JUnitFile
from orchestrator.results.junit_names import local_ids
from orchestrator.results.merging.discovery import NOT_SEARCHED, InputFiles
from orchestrator.support.frozen import frozen

_VERSION = re.compile(r"[0-9]+\.[0-9]+|cu(?:da)?[-_]?[0-9]{2}", re.IGNORECASE)
_NUMBER = re.compile(r"[0-9][0-9.]*")
# A folder's entries are separate jobs if this share of their tests repeat, or of them has none.
_TELLING_SHARE = 1 / 3

_FilesByEntry = Mapping[Path, Sequence[JUnitFile]]


@frozen
class Job:
    """The file or folder that one CI job left, and its JUnit files, if it left any."""

    path: Path
    files: Sequence[JUnitFile] = ()


def split_into_jobs(
    path: Path, files: Sequence[JUnitFile], not_jobs: Sequence[Path], only_input: bool
) -> list[Job]:
    """A folder is one job, unless its entries look like the same job run several times.

    `not_jobs` are the resolved paths of runs, other inputs and the output. `only_input` says that
    no other path with plain JUnit files was given.
    """
    if not path.is_dir():
        return [Job(path=path, files=files)]
    entries = _files_by_entry(path, files)
    bare_folders = _folders_holding_none(path, [*not_jobs, *map(Path.resolve, entries)])
    for folder in _jobs_without_files(bare_folders, entries, only_input):
        entries[folder] = []

    has_one_entry = len(entries) == 1
    jobs = []
    for entry, its_files in entries.items():
        jobs += split_into_jobs(entry, its_files, not_jobs, only_input and has_one_entry)
    an_entry_was_split = len(jobs) > len(entries)
    if not (an_entry_was_split or _are_separate_jobs(entries, files, only_input)):
        return [Job(path=path, files=files)]
    for folder in bare_folders:
        if folder not in entries and (not has_one_entry or _is_empty(folder)):
            jobs.append(Job(path=folder))
    return jobs


def empty_jobs_beside_runs(found: InputFiles, not_jobs: Sequence[Path]) -> list[Job]:
    """Jobs that should have left a run folder, and left nothing, or only a log."""
    if not found.runs:
        return []
    parents = dict.fromkeys(run.parent for run in found.runs if run != found.path)
    name_patterns = set(map(_name_without_numbers, found.runs))
    accounted_for = [*not_jobs, *map(Path.resolve, found.junit)]
    jobs = []
    for parent in parents:
        for folder in _folders_holding_none(parent, accounted_for):
            if _name_without_numbers(folder) in name_patterns or _is_empty(folder):
                jobs.append(Job(path=folder))
    return jobs


def _files_by_entry(folder: Path, files: Sequence[JUnitFile]) -> dict[Path, list[JUnitFile]]:
    """The files by the folder's direct child that they are, or are in."""
    entries: dict[Path, list[JUnitFile]] = {}
    for file in files:
        entry = folder / file.path.relative_to(folder).parts[0]
        entries.setdefault(entry, []).append(file)
    return entries


def _folders_holding_none(parent: Path, paths: Sequence[Path]) -> list[Path]:
    """The visible subfolders that neither are nor hold any of these resolved paths."""
    occupied = set(paths)
    for path in paths:
        occupied.update(path.parents)
    folders = []
    for entry in sorted(parent.iterdir()):
        if entry.name.startswith((".", "__")) or entry.name in (*NOT_SEARCHED, DEFAULT_ROOT.name):
            continue
        if entry.is_dir() and entry.resolve() not in occupied:
            folders.append(entry)
    return folders


def _jobs_without_files(
    bare_folders: Sequence[Path], entries: Collection[Path], only_input: bool
) -> Sequence[Path]:
    """A job that left no JUnit file is still a job. Its name, or its being empty, shows that."""
    entries_are_folders = bool(entries) and all(map(Path.is_dir, entries))
    if only_input and entries_are_folders and all(map(_is_empty, bare_folders)):
        return bare_folders
    name_patterns = set(map(_name_without_numbers, entries))
    return [folder for folder in bare_folders if _name_without_numbers(folder) in name_patterns]


def _is_empty(folder: Path) -> bool:
    return not any(names for _, _, names in os.walk(folder))


def _name_without_numbers(path: Path) -> str:
    return _NUMBER.sub("0", path.name)


def _are_separate_jobs(
    entries: _FilesByEntry, files: Sequence[JUnitFile], only_input: bool
) -> bool:
    if len(entries) < 2:
        return False
    if all(_VERSION.search(entry.name) for entry in entries):
        return True
    file_names_repeat = len({file.path.name for file in files}) < len(files)
    if only_input and file_names_repeat:
        return True
    return _some_have_no_tests(entries) or _tests_repeat(entries)


def _some_have_no_tests(entries: _FilesByEntry) -> bool:
    """A job with no tests must not hide among the files of one that has some."""
    without_tests = 0
    for files in entries.values():
        if not files:
            return True
        if not any(file.cases for file in files):
            without_tests += 1
    return without_tests >= len(entries) * _TELLING_SHARE


def _tests_repeat(entries: _FilesByEntry) -> bool:
    distinct: set[str] = set()
    total = 0
    for files in entries.values():
        ids: set[str] = set()
        for file in files:
            ids.update(local_ids(file.cases))
        distinct |= ids
        total += len(ids)
    return total - len(distinct) >= total * _TELLING_SHARE
