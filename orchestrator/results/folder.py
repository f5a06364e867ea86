"""The run folder: locked while in use, with a record of the files that are the product's to replace."""

import json
import os
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from orchestrator.support.errors import InputError
from orchestrator.support.files import replacing, write_text

MARKER = ".orchestrate-run"  # one JSON string a line: the files that the product wrote
DEFAULT_ROOT = Path("orchestrate-results")
RESULTS = "results.json"
_LOCK = ".orchestrate-lock"
_REPORTS = (RESULTS, "junit.xml", "report.html", "report.md", "badge.svg")
_PARTIAL_SUFFIX = len(".01234567.partial")


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._root = path.resolve()
        self._guard = threading.Lock()
        self._ours = self._read_record()

    def file(self, *parts: str) -> Path:
        """A path to write. It is recorded first, so that a killed run leaves nothing unaccounted for."""
        name = Path(*parts).as_posix()
        path = self.path / name
        if not self._holds(name) or path.is_symlink():
            raise InputError(f"{path} leads out of the run folder")
        with self._guard:
            if name not in self._ours:
                self._refuse_foreign(name)
                with (self.path / MARKER).open("a", encoding="utf-8") as record:
                    record.write(f"\n{json.dumps(name)}")
                self._ours.add(name)
            path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def clear(self, *parts: str) -> None:
        """Removes the product's files under this subfolder, as before a cell runs again."""
        prefix = f"{Path(*parts).as_posix()}/"
        with self._guard:
            if names := {name for name in self._ours if name.startswith(prefix)}:
                self._remove(names)

    def _begin(self, inputs: Sequence[Path], resume: bool) -> None:
        for name in _REPORTS:
            if name not in self._ours:
                self._refuse_foreign(name)
        ours = {self._root / name for name in self._ours}
        at_stake = {
            self._root,
            *ours,
            *(up for path in ours for up in path.parents if up.is_relative_to(self._root)),
        }
        for path in inputs:
            if path.resolve() in at_stake:
                raise InputError(
                    f"writing to {self.path} would replace the input {path}; choose another --out"
                )
        self._remove({name for name in self._ours if not (resume and name.startswith("cells/"))})

    def _refuse_foreign(self, name: str) -> None:
        if os.path.lexists(self.path / name):
            raise InputError(
                f"{self.path / name} was not written by orchestrate; move it, or choose another --out"
            )

    def _holds(self, name: str) -> bool:
        path = self._root / name
        return (
            ".." not in path.parts
            and "\0" not in name
            and path.parent.resolve().is_relative_to(self._root)
        )

    def _read_record(self) -> set[str]:
        names = set()
        with suppress(FileNotFoundError):
            for line in (self.path / MARKER).read_bytes().splitlines():
                with suppress(ValueError):  # a kill can cut the last line short
                    names.add(json.loads(line))
        return {name for name in names if isinstance(name, str) and self._holds(name)}

    def _remove(self, names: set[str]) -> None:
        # Reports first: an old verdict must not outlive a run that is killed here.
        paths = [self._root / name for name in sorted(names, key=lambda name: name not in _REPORTS)]
        for path in paths:
            if path.is_symlink() or path.is_file():
                path.unlink()
        folders = {
            up for path in paths for up in (path, *path.parents) if up.is_relative_to(self._root)
        }
        removed = set(paths)
        for folder in sorted(folders, reverse=True):
            for partial in folder.glob(".*.partial"):
                if folder / partial.name[1:-_PARTIAL_SUFFIX] in removed:
                    partial.unlink()
            if folder != self._root and folder != self._root / "cells":
                with suppress(OSError):  # it holds something else
                    folder.rmdir()
        self._ours -= names
        write_text(self.path / MARKER, "\n".join(map(json.dumps, sorted(self._ours))))


@contextmanager
def open_folder(
    out: Path | None, inputs: Sequence[Path], resume: bool = False
) -> Iterator[RunFolder]:
    """With no `out`, a new folder; or with `resume` the latest one, if there is one."""
    from filelock import FileLock, Timeout

    path = out or _default_folder(resume)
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
        folder = RunFolder(path)
        folder._begin(inputs, resume)
        if out is None:
            _point_latest_at(path)
        yield folder
    finally:
        lock.release()


def _default_folder(resume: bool) -> Path:
    latest = DEFAULT_ROOT / "latest"
    if resume and (latest / MARKER).is_file():
        return DEFAULT_ROOT / latest.readlink() if latest.is_symlink() else latest
    DEFAULT_ROOT.mkdir(exist_ok=True)
    if not (DEFAULT_ROOT / ".gitignore").exists():
        write_text(DEFAULT_ROOT / ".gitignore", "*\n")
    stamp = time.strftime("%Y-%m-%d_%H-%M-%S")
    numbers = count(2)
    path = DEFAULT_ROOT / stamp
    while True:
        try:
            path.mkdir()
        except FileExistsError:
            path = DEFAULT_ROOT / f"{stamp}_{next(numbers)}"
        else:
            return path


def _point_latest_at(path: Path) -> None:
    latest = DEFAULT_ROOT / "latest"
    if latest.is_symlink() or not latest.exists():
        # Windows allows links only in developer mode.
        with suppress(OSError), replacing(latest) as link:
            link.symlink_to(path.name, target_is_directory=True)
