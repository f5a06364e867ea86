"""A set of files with a digest of their content, and an archive that is sure to match it."""

import contextlib
import hashlib
import json
import os
import stat
import tarfile
import tempfile
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

from orchestrator.build import selection
from orchestrator.support import files
from orchestrator.support.errors import InputError, OrchestrateError
from orchestrator.support.owner import scratch_dir

_HEADER_SUFFIXES = {"", ".h", ".hh", ".hpp", ".hxx", ".cuh", ".inl", ".inc", ".ipp", ".tcc", ".def"}
_SAME_TIME_NANOSECONDS = 20_000_000
_COMPILED = "compiled"
# A file can change again within its timestamps' resolution, so newer digests are not remembered.
_SETTLED_NANOSECONDS = 2_000_000_000


def digest_of(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:20]


class Sources:
    def __init__(self, folder: Path, patterns: Sequence[str] = (), for_build: bool = False) -> None:
        self.folder = folder
        self.paths = selection.select(folder, patterns, for_build)
        self._memo = (
            files.cache_dir("digests") / f"{digest_of(str(folder), patterns, for_build)}.json"
        )
        self._stamps: dict[str, str] = {}
        self.modified: dict[str, int] = {}
        contents = self._read()
        if for_build and not patterns:
            contents = {
                name: content
                for name, content in contents.items()
                if not content.endswith(_COMPILED)
            }
            self.paths = {name: self.paths[name] for name in contents}
        self.contents = contents
        self.digest = digest_of(contents)
        # A new header can hide an old one without any compiled file changing, which ccache would not notice.
        self.header_names = digest_of(
            [name for name in contents if os.path.splitext(name)[1] in _HEADER_SUFFIXES]
        )
        self._archives: dict[tuple[str, tuple[str, ...] | None], Path] = {}
        self._lock = threading.Lock()

    def _read(self) -> dict[str, str]:
        remembered: dict[str, str] = {}
        with contextlib.suppress(OSError, ValueError):
            remembered = json.loads(self._memo.read_bytes())
        settled = time.time_ns() - _SETTLED_NANOSECONDS
        contents, worth_keeping = {}, {}
        for name, path in self.paths.items():
            try:
                status = os.lstat(path)
                stamp = self._stamps[name] = _stamp(status)
                self.modified[name] = status.st_mtime_ns // _SAME_TIME_NANOSECONDS
                contents[name] = remembered.get(stamp) or _content(path, status)
            except OSError as error:
                raise InputError(
                    f"cannot read {path}: {error.strerror}; leave it out with `files`"
                ) from error
            if status.st_ctime_ns < settled:
                worth_keeping[stamp] = contents[name]
        if worth_keeping != remembered:
            files.write_text(self._memo, json.dumps(worth_keeping))
        return contents

    def archive(self, prefix: str, names: tuple[str, ...] | None = None) -> BinaryIO:
        """A tar file with these files, or all, under `prefix`; packed once however many cells ask."""
        with self._lock:
            if (prefix, names) not in self._archives:
                self._archives[prefix, names] = self._pack(
                    prefix, tuple(self.paths) if names is None else names
                )
        return self._archives[prefix, names].open("rb")

    def _pack(self, prefix: str, names: Sequence[str]) -> Path:
        packed = Path(tempfile.mkdtemp(dir=scratch_dir()), "sources.tar")
        # Only the order of the files' times is kept: Make needs it to see that a generated file is out of date.
        order = sorted(set(self.modified.values()), reverse=True)
        now = int(time.time()) - 60  # in the past, even where the engine's clock is behind
        times = {modified: now - age for age, modified in enumerate(order)}
        with tarfile.open(packed, "w", format=tarfile.GNU_FORMAT) as archive:
            for name in sorted({prefix} | {os.path.dirname(f"{prefix}/{each}") for each in names}):
                archive.addfile(_entry(name, tarfile.DIRTYPE, 0o755, now))
            for name in names:
                path = self.paths[name]
                try:
                    status = _add(archive, f"{prefix}/{name}", path, times[self.modified[name]])
                    same = (
                        _stamp(status) == self._stamps[name]
                        or _content(path, status) == self.contents[name]
                    )
                except OSError:
                    same = False
                if not same:
                    raise OrchestrateError(f"{path} changed while the run was starting; run again")
        return packed


def _stamp(status: os.stat_result) -> str:
    """The change time cannot be set back, so an edit under an old modification time still shows."""
    return f"{status.st_dev} {status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _content(path: str, status: os.stat_result) -> str:
    if stat.S_ISLNK(status.st_mode):
        return f"link to {os.readlink(path)}/"
    with open(path, "rb") as file:
        content = file.read(2**20)
        kind = (
            _COMPILED
            if selection.is_compiled(content)
            else "x"
            if status.st_mode & stat.S_IXUSR
            else ""
        )
        digest = hashlib.sha256(content)
        while content := file.read(2**20):
            digest.update(content)
    return f"{digest.hexdigest()[:32]} {kind}"


def _entry(name: str, kind: bytes, mode: int, mtime: int) -> tarfile.TarInfo:
    entry = tarfile.TarInfo(name)
    entry.type, entry.mode, entry.mtime = kind, mode, mtime
    return entry


def _add(archive: tarfile.TarFile, name: str, path: str, mtime: int) -> os.stat_result:
    status = os.lstat(path)
    entry = _entry(name, tarfile.REGTYPE, 0o755 if status.st_mode & stat.S_IXUSR else 0o644, mtime)
    if stat.S_ISLNK(status.st_mode):
        entry.type, entry.linkname = tarfile.SYMTYPE, os.readlink(path)
        archive.addfile(entry)
        return status
    entry.size = status.st_size
    with open(path, "rb") as file:
        archive.addfile(entry, file)
        return os.fstat(file.fileno())
