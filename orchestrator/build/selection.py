"""Chooses the files, links and folders that go into an image."""

import os
import stat
from collections.abc import Collection, Sequence
from dataclasses import field
from pathlib import Path
from typing import NamedTuple

from orchestrator.build import exclusions
from orchestrator.build.file_kinds import is_compiled, start_of
from orchestrator.build.left_out import Reason
from orchestrator.build.listing import checkout_of, list_folder, parents_of
from orchestrator.support.errors import InputError
from orchestrator.support.frozen import frozen


class Entry(NamedTuple):
    """A file, link or folder on the host. It is a tuple because a tree holds so many."""

    path: str
    status: os.stat_result


@frozen
class Selection:
    """What is chosen and what is not, by its name in the image."""

    files: dict[str, Entry] = field(default_factory=dict)  # links too
    folders: dict[str, Entry] = field(default_factory=dict)
    left_out: dict[str, Reason] = field(default_factory=dict)


def choose(folder: Path, patterns: Sequence[str], *, without_cmake_state: bool) -> Selection:
    """What the patterns match in a folder or, without any, the default choice."""
    folder = folder.resolve()
    chooser = _Chooser(checkout_of(folder) or Path.cwd(), without_cmake_state)
    chooser.add_folder(folder, "", patterns)
    return chooser.selection


def select(folder: Path, patterns: Sequence[str], for_build: bool) -> dict[str, str]:
    """The names and paths of the files that `Sources` would take, in order."""
    sources_only = for_build and not patterns
    files = choose(folder, patterns, without_cmake_state=sources_only).files
    paths = {}
    for name in sorted(files):
        path = files[name].path
        if not (sources_only and is_compiled(start_of(path))):
            paths[name] = path
    return paths


class _Chooser:
    """Fills a selection from a folder, and from the folders of the project that it links to."""

    def __init__(self, project: Path, without_cmake_state: bool) -> None:
        self.selection = Selection()
        self._project = project
        self._without_cmake_state = without_cmake_state
        self._own_output = exclusions.own_output_files()
        self._open_folders: list[Path] = []  # the top one, and the links followed to get here

    def add_folder(self, folder: Path, prefix: str, patterns: Sequence[str] = ()) -> None:
        listing = list_folder(folder, patterns)
        parents = parents_of(listing.names)
        excluded = exclusions.never_baked(folder, listing.names, parents)
        if self._without_cmake_state:
            excluded |= exclusions.cmake_state(folder, parents)

        # A folder that holds only what is excluded goes too, so that a new --out changes no key.
        names = _outside(set(listing.names) - parents, excluded)
        kept_parents = parents_of(names)
        for name, reason in listing.left_out.items():
            self.selection.left_out[prefix + name] = reason
        for name, reason in excluded.items():
            if os.path.lexists(f"{folder}/{name}"):
                self.selection.left_out[prefix + _outermost(name, kept_parents)] = reason

        self._open_folders.append(folder)
        start = f"{folder}/"
        for name in sorted(names):
            self._add(start + name, prefix + name)
        self._open_folders.pop()
        for parent in kept_parents - {""}:
            self._add_parent(start + parent, prefix + parent)

    def _add(self, path: str, name: str) -> None:
        try:
            status = os.lstat(path)
        except (FileNotFoundError, NotADirectoryError):  # git lists it, but it was removed
            return
        except OSError as error:
            raise unreadable(path, error) from error
        entry = Entry(path, status)
        if stat.S_ISREG(status.st_mode):
            if (status.st_dev, status.st_ino) in self._own_output:
                self.selection.left_out[name] = Reason.OWN_FILE
            else:
                self.selection.files[name] = entry
        elif stat.S_ISLNK(status.st_mode):
            self._add_link(entry, name)
        elif not stat.S_ISDIR(status.st_mode):
            self.selection.left_out[name] = Reason.SPECIAL
        elif os.access(path, os.R_OK):
            self.selection.folders[name] = entry
        else:
            self.selection.left_out[name] = Reason.UNREADABLE

    def _add_parent(self, path: str, name: str) -> None:
        """A glob may pass through a link, and then a folder stands in the link's place."""
        if os.path.isdir(path):
            self.selection.folders[name] = Entry(path=path, status=os.stat(path))

    def _add_link(self, entry: Entry, name: str) -> None:
        """A link stays a link, unless it would dangle and leads to a part of the project."""
        link = Path(entry.path)
        target = Path(os.path.realpath(link))
        if _stays_inside(link, target, self._open_folders[-1]):
            self.selection.files[name] = entry
        elif not self._may_copy(link, target):
            self.selection.files[name] = entry
            self.selection.left_out[name] = Reason.BEHIND_LINK
        elif target.is_dir():
            self._add_parent(str(target), name)
            self.add_folder(target, f"{name}/")
        else:
            self._add(str(target), name)

    def _may_copy(self, link: Path, target: Path) -> bool:
        """A link must not bring in a private file, nor a folder that it is itself reached from."""
        if not os.path.exists(target) or ".git" in target.parts:
            return False
        if not target.is_relative_to(self._project):
            return False
        if target.is_dir():
            return not any(path.is_relative_to(target) for path in (link, *self._open_folders))
        return target.name in list_folder(target.parent).names


def unreadable(path: str, error: OSError) -> InputError:
    """The error for a file that is chosen, but cannot be read."""
    return InputError(f"cannot read {path}: {error.strerror}; leave it out with `files`")


def _stays_inside(link: Path, target: Path, folder: Path) -> bool:
    """Whether a link still leads to the same place when the folder is moved."""
    way = os.path.normpath(link.parent.relative_to(folder) / link.readlink())
    leaves_the_folder = os.path.isabs(way) or way.split(os.sep)[0] == os.pardir
    return target.is_relative_to(folder) and not leaves_the_folder


def _outside(names: set[str], excluded: Collection[str]) -> list[str]:
    """The names that are not excluded, and are in no excluded folder."""
    prefixes = tuple(f"{name}/" for name in excluded)
    return [name for name in names if name not in excluded and not name.startswith(prefixes)]


def _outermost(name: str, kept_parents: set[str]) -> str:
    """The largest folder around an excluded name of which nothing is kept, or else the name."""
    while (parent := name.rpartition("/")[0]) not in kept_parents:
        name = parent
    return name
