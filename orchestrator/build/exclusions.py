"""What stays out of an image though `files`, git or .dockerignore allow it."""

import os
import posixpath
from collections.abc import Collection
from pathlib import Path

from orchestrator.build.file_kinds import is_cmake_cache, start_of
from orchestrator.build.left_out import Reason
from orchestrator.results.folder import DEFAULT_ROOT, MARKER, own_files
from orchestrator.support import files

_IN_DEFAULT_ROOT = (".gitignore", "latest")


def never_baked(folder: Path, names: Collection[str], parents: set[str]) -> dict[str, Reason]:
    """Git's own folders, the product's files in run folders, and the product's cache."""
    found = {}
    for name in (*parents, *names):
        if name.endswith(".git") and posixpath.basename(name) == ".git":
            found[name] = Reason.GIT_FOLDER
    for parent in parents:
        for name in _own_names(f"{folder}/{parent}"):
            found[posixpath.join(parent, name)] = Reason.OWN_FILE
    cache = files.cache_dir().resolve()
    if folder in cache.parents:
        found[cache.relative_to(folder).as_posix()] = Reason.OWN_FILE
    return found


def cmake_state(folder: Path, parents: set[str]) -> dict[str, Reason]:
    """CMake's build folders. Of a build among the sources, only its cache and CMakeFiles."""
    found = {}
    for parent in parents:
        if not is_cmake_cache(start_of(f"{folder}/{parent}/CMakeCache.txt")):
            continue
        if parent and not (folder / parent / "CMakeLists.txt").exists():
            found[parent] = Reason.CMAKE_STATE
            continue
        found[posixpath.join(parent, "CMakeCache.txt")] = Reason.CMAKE_STATE
        for inner in parents:
            if posixpath.basename(inner) == "CMakeFiles" and Path(inner).is_relative_to(parent):
                found[inner] = Reason.CMAKE_STATE
    return found


def own_output_files() -> set[tuple[int, int]]:
    """The device and inode of what this process prints to, as in `orchestrate run >run.log`."""
    found = set()
    for descriptor in (1, 2):
        try:
            status = os.fstat(descriptor)
        except OSError:  # it is closed
            continue
        found.add((status.st_dev, status.st_ino))
    return found


def _own_names(path: str) -> Collection[str]:
    if os.path.exists(f"{path}/{MARKER}"):
        return own_files(Path(path))
    if os.path.basename(path) == DEFAULT_ROOT.name:
        return _IN_DEFAULT_ROOT
    return ()
