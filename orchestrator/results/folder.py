"""The run folder. It is locked while in use, and lists the files that the product may replace."""

import json
import os
import re
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from orchestrator.support.errors import InputError
from orchestrator.support.files import replacing, write_text

MARKER = ".orchestrate-run"  # one JSON string a line: the files that the product wrote
DEFAULT_ROOT = Path("orchestrate-results")
RESULTS = "results.json"
CELLS = "cells"

_LOCK = ".orchestrate-lock"
_LATEST = DEFAULT_ROOT / "latest"
_REPORTS = (RESULTS, "junit.xml", "report.html", "report.md", "badge.svg")
_PARTIAL = re.compile(r"\.(.+)\.[0-9a-f]{8}\.partial")  # as `files.replacing` names them
# These are found in folders that are otherwise empty.
_PLACEHOLDERS = frozenset({".gitkeep", ".gitignore", ".DS_Store"})


class RunFolder:
    """An open run folder. Any thread may ask it for a file to write."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._root = path.resolve()
        self._lock = threading.Lock()
        self._listed = _listed_files(path)

    def file(self, *parts: str) -> Path:
        """A path to write. It is listed first, so that a killed run leaves nothing unlisted."""
        name = Path(*parts).as_posix()
        path = self.path / name
        if not _stays_within(self._root, name) or path.is_symlink():
            raise InputError(f"{path} leads out of the run folder")
        with self._lock:
            if name not in self._listed:
                self._refuse_if_foreign(name)
                with (self.path / MARKER).open("a", encoding="utf-8") as marker:
                    marker.write(f"\n{json.dumps(name)}")
                self._listed.add(name)
            path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def clear(self, *parts: str) -> None:
        """Removes the product's files under this subfolder, as before a cell runs again."""
        with self._lock:
            if names := self._listed_under(Path(*parts).as_posix()):
                self._remove(names)

    def remove_earlier_run(self, inputs: Sequence[Path], keep_cells: bool) -> None:
        """Makes way for a new run, unless that would cost an input or a file of the user's."""
        for name in _REPORTS:
            self._refuse_if_foreign(name)
        at_stake = self._with_their_folders(self._listed)
        for path in inputs:
            if path.resolve() in at_stake:
                raise InputError(
                    f"writing to {self.path} would replace the input {path}; choose another --out"
                )
        names = set(self._listed)
        if keep_cells:
            names -= self._listed_under(CELLS)
        self._remove(names)

    def _listed_under(self, folder: str) -> set[str]:
        return {name for name in self._listed if name.startswith(f"{folder}/")}

    def _refuse_if_foreign(self, name: str) -> None:
        path = self.path / name
        if name not in self._listed and os.path.lexists(path):
            raise InputError(
                f"{path} was not written by orchestrate; move it, or choose another --out"
            )

    def _with_their_folders(self, names: set[str]) -> set[Path]:
        """The absolute paths of these files, and of the folders above them up to the root."""
        paths = {self._root}
        for name in names:
            path = self._root / name
            while path not in paths:
                paths.add(path)
                path = path.parent
        return paths

    def _remove(self, names: set[str]) -> None:
        # Reports first: an old verdict must not outlive a run that is killed here.
        for name in sorted(names, key=lambda name: name not in _REPORTS):
            path = self._root / name
            if path.is_symlink() or path.is_file():
                path.unlink()
        paths = self._with_their_folders(names)
        for folder in sorted(paths, reverse=True):  # the deepest first
            for partial in folder.glob(".*.partial"):
                if folder / _name_when_whole(partial.name) in paths:
                    partial.unlink()
            if folder not in (self._root, self._root / CELLS):
                with suppress(OSError):  # it holds something else
                    folder.rmdir()
        self._listed -= names
        write_text(self.path / MARKER, "\n".join(map(json.dumps, sorted(self._listed))))


def own_files(folder: Path) -> frozenset[str]:
    """The top-level names that the product wrote in a run folder. Empty for any other folder."""
    if not os.path.isfile(folder / MARKER):
        return frozenset()
    names = {MARKER, _LOCK}
    for name in _listed_files(folder):
        names.add(Path(name).parts[0])
    for partial in folder.glob(".*.partial"):
        if _name_when_whole(partial.name) in names:
            names.add(partial.name)
    return frozenset(names)


@contextmanager
def open_folder(
    out: Path | None, inputs: Sequence[Path], resume: bool = False
) -> Iterator[RunFolder]:
    """The folder for a run, locked and cleared of an earlier one. No input is ever replaced.

    With no `out` it is a new folder, or with `resume` the latest one, if there is one.
    """
    path = out or _default_folder(resume)
    _refuse_folder_of_other_files(path)
    with _locked(path):
        folder = RunFolder(path)
        folder.remove_earlier_run(inputs, keep_cells=resume)
        if out is None:
            _point_latest_at(path)
        yield folder


def _refuse_folder_of_other_files(path: Path) -> None:
    """A run folder may have gained files of the user's, but it never starts among them."""
    if os.path.isfile(path / MARKER):
        return
    foreign = next(_foreign_files(path), None)
    if foreign is not None:
        raise InputError(
            f"{path} is not a run folder: {foreign} was not written by orchestrate; "
            "choose a new or empty folder for --out"
        )


def _foreign_files(path: Path) -> Iterator[Path]:
    """The files and links under a folder, but for those of the runs in it."""
    for parent, folders, files in os.walk(path):
        ours = own_files(Path(parent)) | {MARKER, _LOCK} | _PLACEHOLDERS
        folders[:] = sorted(set(folders) - ours)
        for name in sorted(files):
            if _name_when_whole(name) not in ours:
                yield Path(parent, name)
        for name in folders:
            folder = Path(parent, name)
            if folder.is_symlink() and not own_files(folder):
                yield folder


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    from filelock import FileLock, Timeout  # slow to import

    try:
        path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(path / _LOCK, blocking=False)
        lock.acquire()
    except Timeout:
        raise InputError(
            f"another run is writing to {path}; wait for it, or choose another --out"
        ) from None
    except OSError as error:
        raise InputError(f"cannot use {path} as the run folder: {error.strerror}") from error
    try:
        yield
    finally:
        lock.release()


def _listed_files(folder: Path) -> set[str]:
    """The files in a run folder's marker, without any that would lead out of it."""
    try:
        lines = (folder / MARKER).read_bytes().splitlines()
    except FileNotFoundError:
        return set()
    root = folder.resolve()
    names = set()
    for line in lines:
        with suppress(ValueError):  # a kill can cut the last line short
            name = json.loads(line)
            if isinstance(name, str) and _stays_within(root, name):
                names.add(name)
    return names


def _stays_within(root: Path, name: str) -> bool:
    relative = Path(name)
    if "\0" in name or ".." in relative.parts or relative.is_absolute():
        return False
    return (root / relative).parent.resolve().is_relative_to(root)


def _name_when_whole(name: str) -> str:
    """The name that a half-written file was to get. Any other name is returned as it is."""
    partial = _PARTIAL.fullmatch(name)
    return partial[1] if partial else name


def _default_folder(resume: bool) -> Path:
    if resume and (_LATEST / MARKER).is_file():
        if _LATEST.is_symlink():
            return DEFAULT_ROOT / _LATEST.readlink()
        return _LATEST
    DEFAULT_ROOT.mkdir(exist_ok=True)
    if not (DEFAULT_ROOT / ".gitignore").exists():
        write_text(DEFAULT_ROOT / ".gitignore", "*\n")
    stamp = time.strftime("%Y-%m-%d_%H-%M-%S")
    path = DEFAULT_ROOT / stamp
    number = 1
    while True:
        with suppress(FileExistsError):
            path.mkdir()
            return path
        number += 1
        path = DEFAULT_ROOT / f"{stamp}_{number}"


def _point_latest_at(path: Path) -> None:
    if _LATEST.is_symlink() or not _LATEST.exists():
        # Windows allows links only in developer mode.
        with suppress(OSError), replacing(_LATEST) as link:
            link.symlink_to(path.name, target_is_directory=True)
