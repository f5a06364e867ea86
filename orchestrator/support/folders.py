"""Listing the files in a folder."""

import os
from collections.abc import Iterator
from pathlib import Path


def matching(folder: Path, pattern: str) -> Iterator[str]:
    """The files that a glob names, and those in the folders that it names."""
    is_the_folder_itself = pattern.strip("./") == ""
    paths = [folder] if is_the_folder_itself else folder.glob(pattern.rstrip("/"))
    for path in paths:
        name = path.relative_to(folder).as_posix()
        if path.is_dir() and not path.is_symlink():
            for inner in walk(path):
                yield os.path.normpath(f"{name}/{inner}")
        else:
            yield name


def walk(folder: Path) -> Iterator[str]:
    """Every file and link below a folder, by its relative path. Links are not followed."""
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name != ".git"]
        linked_folders = [name for name in folders if os.path.islink(f"{parent}/{name}")]
        prefix = parent[len(str(folder)) + 1 :]
        for name in names + linked_folders:
            yield os.path.join(prefix, name)
