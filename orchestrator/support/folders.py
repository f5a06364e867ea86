"""Listing the files in a folder."""

import os
import posixpath
from collections.abc import Iterator
from pathlib import Path


def matching(folder: Path, pattern: str) -> Iterator[str]:
    """What a glob names, with each folder that it names replaced by what `walk` finds there."""
    if pattern.strip("./") == "":
        yield from walk(folder)
        return
    for path in folder.glob(pattern.rstrip("/")):
        name = posixpath.normpath(path.relative_to(folder).as_posix())
        if name == ".":  # `**` names the folder itself too
            yield from walk(folder)
        elif path.is_dir() and not path.is_symlink():
            yield from _walk_subfolder(str(path), name)
        else:
            yield name


def walk(folder: Path) -> Iterator[str]:
    """Every file, link and empty folder below a folder, by its relative path.

    Links are not followed, and `.git` is not entered.
    """
    for entry in entries_of(str(folder)):
        yield from _walk_entry(entry, entry.name)


def _walk_entry(entry: os.DirEntry[str], name: str) -> Iterator[str]:
    if entry.name != ".git" and entry.is_dir(follow_symlinks=False):
        yield from _walk_subfolder(entry.path, name)
    else:
        yield name


def _walk_subfolder(path: str, name: str) -> Iterator[str]:
    entries = entries_of(path)
    if not entries:
        yield name
    for entry in entries:
        yield from _walk_entry(entry, f"{name}/{entry.name}")


def entries_of(path: str) -> list[os.DirEntry[str]]:
    """What a folder holds. One that is gone or cannot be read holds nothing."""
    try:
        with os.scandir(path) as entries:
            return list(entries)
    except OSError:
        return []
