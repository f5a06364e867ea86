"""Finds the runs and JUnit files that a path stands for."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from orchestrator.results.folder import DEFAULT_ROOT, MARKER, RESULTS
from orchestrator.support import limits
from orchestrator.support.errors import InputError

MERGED_FROM = (
    "merged-from.txt"  # lists a merge's inputs, and so tells its folder from that of a run
)
NOT_SEARCHED = frozenset({".git", "node_modules", "site-packages"})


@dataclass(frozen=True)
class Found:
    path: Path
    runs: list[Path] = field(default_factory=list)
    junit: list[Path] = field(default_factory=list)


def discover(path: Path, out: Path | None) -> Found:
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if not path.is_dir():
        return (
            Found(path, runs=[path])
            if path.suffix.lower() == ".json"
            else Found(path, junit=[path])
        )
    found = Found(path)
    # What this same command wrote last time is no input.
    outputs = [out] if out else DEFAULT_ROOT.glob("*")
    visited = {folder.resolve() for folder in outputs if (folder / MERGED_FROM).is_file()} - {
        path.resolve()
    }
    for parent, folders, names in os.walk(path, onerror=_refuse, followlinks=True):
        folder = Path(parent)
        folders[:] = sorted(set(folders) - NOT_SEARCHED)
        if folder.resolve() in visited:
            folders.clear()
        elif _is_run(folder, names):
            folders.clear()
            found.runs.append(folder)
        else:
            # macOS puts `._NAME` beside each file in an archive.
            found.junit.extend(
                folder / n for n in sorted(names) if n.lower().endswith(".xml") and n[:2] != "._"
            )
        visited.add(folder.resolve())
        if len(found.junit) > limits.JUNIT_FILES:
            raise InputError(
                f"{path} holds more than the limit of {limits.JUNIT_FILES:,} XML files"
            )
    return found


def _is_run(folder: Path, names: list[str]) -> bool:
    """Artifact uploads drop hidden files, and other tools write a results.json too."""
    if MARKER in names or {RESULTS, "report.html", "report.md"} <= set(names):
        return True
    if RESULTS not in names or not (folder / RESULTS).is_file():
        return False
    with (folder / RESULTS).open("rb") as file:
        start = file.read(limits.MIB)
    return b'"format"' in start and b'"cells"' in start


def _refuse(error: OSError) -> None:
    raise InputError(f"cannot read {error.filename}: {error.strerror}")
