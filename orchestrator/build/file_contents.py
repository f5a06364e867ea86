"""Reads the chosen files, and remembers from run to run what an unchanged one holds."""

import hashlib
import io
import os
import stat
import time
from collections.abc import Collection, Mapping
from enum import StrEnum
from pathlib import Path
from typing import BinaryIO, NamedTuple

from orchestrator.build import file_kinds
from orchestrator.build.includes import unusual_includes
from orchestrator.build.selection import Entry, unreadable
from orchestrator.support import files

DIGEST_CHARS = 32

_CHUNK_BYTES = 4 * 2**20
# A file can change again within its timestamps' resolution, so newer digests are not remembered.
_SETTLED_NANOSECONDS = 2_000_000_000
# The newest files are the likeliest to change again before they are packed.
_MOST_FILES_HELD = 200
_MOST_BYTES_HELD = 4 * 2**20


class Kind(StrEnum):
    """What a file is, by its content."""

    PLAIN = "plain"
    LINK = "link"
    COMPILED = "compiled"
    BYTECODE = "bytecode"


_KIND_BY_NAME = {kind.value: kind for kind in Kind}


class Content(NamedTuple):
    """What a file held when it was read. It is a tuple because a tree holds so many."""

    kind: Kind
    digest: str  # of a link, its target; empty if the file was only looked at
    size: int
    includes: str = ""  # its `unusual_includes`, with a slash between them
    held: bytes | None = None  # the bytes themselves, which no later change can reach


def read_contents(
    entries: Mapping[str, Entry],
    record: Path,
    *,
    wanted_if_compiled: Collection[str],
    restless: Collection[str],
) -> dict[str, Content]:
    """The content of each file that is still there, in the order of the names.

    `record` is where digests are remembered. Of a compiled file that is not wanted, only the
    start is read. The `restless` files are held in memory, whatever their size.
    """
    remembered = files.read_record(record)
    settled = time.time_ns() - _SETTLED_NANOSECONDS
    to_hold = _newest(entries).union(restless)
    worth_remembering = {}
    contents = {}
    for name in sorted(entries):
        entry = entries[name]
        stamp = _stamp(entry.status)
        is_wanted = name in wanted_if_compiled
        content = _recall(remembered.get(stamp), entry, is_wanted)
        if content is None or (name in to_hold and content.digest):
            try:
                content = _read(entry, is_wanted, hold=name in to_hold)
            except FileNotFoundError:
                continue
            except OSError as error:
                raise unreadable(entry.path, error) from error
        contents[name] = content
        is_settled = entry.status.st_ctime_ns < settled and content.size == entry.status.st_size
        if is_settled and content.kind is not Kind.LINK:
            worth_remembering[stamp] = f"{content.kind} {content.digest} {content.includes}"
    if worth_remembering != remembered:
        files.write_record(record, worth_remembering)
    return contents


def _stamp(status: os.stat_result) -> str:
    """The change time cannot be set back, so an edit under an old modification time shows."""
    return (
        f"{status.st_dev} {status.st_ino} {status.st_size} "
        f"{status.st_mtime_ns} {status.st_ctime_ns}"
    )


def _newest(entries: Mapping[str, Entry]) -> set[str]:
    by_age = sorted(entries, key=lambda name: entries[name].status.st_ctime_ns, reverse=True)
    room = _MOST_BYTES_HELD
    names = set()
    for name in by_age[:_MOST_FILES_HELD]:
        size = entries[name].status.st_size
        if size <= room:
            names.add(name)
            room -= size
    return names


def _recall(memory: str | None, entry: Entry, is_wanted: bool) -> Content | None:
    if memory is None:
        return None
    kind, digest, includes = memory.split(" ", 2)
    if is_wanted and not digest:
        return None
    return Content(_KIND_BY_NAME[kind], digest, entry.status.st_size, includes)


def _read(entry: Entry, is_wanted: bool, *, hold: bool) -> Content:
    size = entry.status.st_size
    if stat.S_ISLNK(entry.status.st_mode):
        return Content(kind=Kind.LINK, digest=os.readlink(entry.path), size=size)
    with open(entry.path, "rb") as file:
        kind = _kind_of(file.read(file_kinds.START_BYTES))
        if kind is not Kind.PLAIN and not is_wanted:
            return Content(kind=kind, digest="", size=size)
        file.seek(0)
        if not hold:
            return _scan(file, size, kind, None)
        held = file.read()
    return _scan(io.BytesIO(held), len(held), kind, held)


def _kind_of(start: bytes) -> Kind:
    if file_kinds.is_bytecode(start):
        return Kind.BYTECODE
    if file_kinds.is_compiled(start):
        return Kind.COMPILED
    return Kind.PLAIN


def _scan(file: BinaryIO, size: int, kind: Kind, held: bytes | None) -> Content:
    """Reads no more than `size`, so that a file which keeps growing is taken as it was."""
    digest = hashlib.sha256()
    includes: set[str] = set()
    done = 0
    while chunk := file.read(min(_CHUNK_BYTES, size - done)):
        digest.update(chunk)
        includes |= unusual_includes(chunk)
        done += len(chunk)
    return Content(
        kind=kind,
        digest=digest.hexdigest()[:DIGEST_CHARS],
        size=done,
        includes="/".join(sorted(includes)),
        held=held,
    )
