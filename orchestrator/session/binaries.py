"""Reads the CUDA code in a session's files, with nothing there but grep and coreutils.

grep finds where each file holds a fatbin or a runtime, and only the pages around those are fetched.
"""

import hashlib
import os
import re
import shlex
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial

from orchestrator.cuda import cubins, runtime, tools
from orchestrator.cuda.binaries import Binary, DeviceCode
from orchestrator.session.answers import ask_bytes, ask_in_parts, over_paths, print_bytes
from orchestrator.session.shell import Shell

_PAGE_BYTES = 16 * 1024
_PAGES_WORTH_ONE_COMMAND = 8  # a gap this short is fetched too
_FINGERPRINT_BYTES = 1024
_ARCHIVE_MAGIC = b"!<arch>\n"
_OBJECT_TYPE = b"\x01\x00"
_MARKERS = (cubins.FATBIN_MAGIC, runtime.RUNTIME_TEXT, runtime.X86_CODE, runtime.ARM_CODE)
_GREP_LINE = re.compile(rb"([^\0]+)\0(\d+):(.*)\n")
_HEAD = re.compile(rb"\n?==> (.+?) <==\n")

# 24 bytes tell a program from an object or a cubin.
_DEFINE_HEADS = """
heads() {
  for path; do
    shift
    [ ! -f "$path" ] || [ -L "$path" ] || set -- "$@" "$path"
  done
  [ $# = 0 ] || head -v -c 24 -- "$@"
}
"""
_DEFINE_FETCH = """
fetch() { mark bytes ''; tail -c +$(($1 + 1)) -- "$file" | head -c "$2"; }
exec 2>/dev/null
"""


class _NotFetchedError(Exception):
    """A read must be tried again, once its pages are here."""


class _RemoteFile:
    """The pages of a session's file that have been fetched, and those that are wanted next."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.wanted: set[int] = set()
        self._pages: dict[int, bytes] = {}

    def read(self, offset: int, size: int) -> bytes:
        numbers = range(offset // _PAGE_BYTES, (offset + size - 1) // _PAGE_BYTES + 1)
        missing = set(numbers).difference(self._pages)
        if missing:
            self.wanted |= missing
            raise _NotFetchedError
        start = offset % _PAGE_BYTES
        return b"".join(map(self._pages.__getitem__, numbers))[start : start + size]

    def take_wanted_runs(self) -> list[range]:
        runs: list[range] = []
        for number in sorted(self.wanted):
            if runs and number - runs[-1].stop < _PAGES_WORTH_ONE_COMMAND:
                runs[-1] = range(runs[-1].start, number + 1)
            else:
                runs.append(range(number, number + 1))
        self.wanted.clear()
        return runs

    def store(self, run: range, data: bytes) -> None:
        for index, number in enumerate(run):
            self._pages[number] = data[index * _PAGE_BYTES : (index + 1) * _PAGE_BYTES]


class _Reading:
    """One file on its way to being a Binary. Each step is tried until it has its pages."""

    def __init__(self, path: str, offsets: Mapping[bytes, Sequence[int]], is_cubin: bool) -> None:
        self.file = _RemoteFile(path)
        self._device_code: set[DeviceCode] = set()
        self._runtime = ""
        self._steps: list[Callable[[], None]] = []
        for offset in offsets[cubins.FATBIN_MAGIC]:
            self._steps.append(partial(self._read_fatbin, offset))
        if offsets[runtime.RUNTIME_TEXT]:
            self._steps.append(partial(self._read_runtime, offsets))
        if is_cubin:
            self._steps.append(self._read_cubin)

    def advance(self) -> None:
        waiting = []
        for step in self._steps:
            try:
                step()
            except _NotFetchedError:
                waiting.append(step)
        self._steps = waiting

    def binary(self) -> Binary:
        device_code = frozenset(self._device_code)
        return Binary(path=self.file.path, device_code=device_code, runtime=self._runtime)

    def _read_fatbin(self, offset: int) -> None:
        toolkit = cubins.toolkit_of_fatbin(self.file.read, offset)
        size = cubins.fatbin_size(self.file.read, offset)
        self._add_code(toolkit, offset, min(size, _FINGERPRINT_BYTES))

    def _read_cubin(self) -> None:
        self._add_code(cubins.toolkit_of_cubin(self.file.read), 0, _FINGERPRINT_BYTES)

    def _add_code(self, toolkit: str, offset: int, size: int) -> None:
        if toolkit:
            fingerprint = hashlib.sha256(self.file.read(offset, size)).digest()
            self._device_code.add(DeviceCode(toolkit=toolkit, fingerprint=fingerprint))

    def _read_runtime(self, offsets: Mapping[bytes, Sequence[int]]) -> None:
        self._runtime = runtime.toolkit_of_runtime(
            self.file.read, offsets[runtime.X86_CODE], offsets[runtime.ARM_CODE]
        )


def read_heads(shell: Shell, paths: Iterable[str]) -> dict[str, bytes]:
    """The first bytes of those files that are compiled, whatever their names. Links are not."""
    script = over_paths("heads", paths)
    if not script:
        return {}
    fields = _HEAD.split(ask_bytes(shell, _DEFINE_HEADS + script))
    heads = {}
    for name, head in zip(fields[1::2], fields[2::2], strict=True):
        if head.startswith((cubins.ELF_MAGIC, cubins.FATBIN_MAGIC, _ARCHIVE_MAGIC)):
            heads[os.fsdecode(name)] = head
    return heads


def read_binaries(
    shell: Shell, paths: Iterable[str], heads: Mapping[str, bytes] | None = None
) -> list[Binary]:
    """Those of these files that may hold CUDA code. Only their `heads` can show lone cubins."""
    offsets = _find_markers(shell, paths)
    lone_cubins = {path for path, head in (heads or {}).items() if cubins.is_cubin(head)}
    readings = []
    for path in sorted(lone_cubins.union(offsets)):
        readings.append(_Reading(path, offsets[path], path in lone_cubins))
    while True:
        for reading in readings:
            reading.advance()
        waiting = [reading.file for reading in readings if reading.file.wanted]
        if not waiting:
            return [reading.binary() for reading in readings]
        _fetch_wanted(shell, waiting)


def read_compilers(shell: Shell, heads: Mapping[str, bytes]) -> list[tools.Tool]:
    """The host compilers that signed the object files among these.

    A program would not do: it also has the signatures of the static libraries in it.
    """
    objects = []
    for path, head in heads.items():
        if head[16:18] == _OBJECT_TYPE and not cubins.is_cubin(head):
            objects.append(path)
    signature = r"(GCC: \([^)]*\)|clang version) [0-9.]+"
    printed = ask_bytes(shell, over_paths(f"grep -aobHZE '{signature}' --", objects))
    signatures = defaultdict(set)
    for path, _, text in _GREP_LINE.findall(printed):
        signatures[os.fsdecode(path)].add(text.decode(errors="replace"))
    compilers = []
    for path, texts in signatures.items():
        # More than one means that `ld -r` joined objects, some of which may be a library's.
        if len(texts) == 1 and (compiler := tools.tool_of_banner(texts.pop(), path)):
            compilers.append(compiler)
    return compilers


def _find_markers(shell: Shell, paths: Iterable[str]) -> dict[str, dict[bytes, list[int]]]:
    offsets: dict[str, dict[bytes, list[int]]] = defaultdict(lambda: defaultdict(list))
    searches = over_paths("search", paths)
    if not searches:
        return offsets
    markers = print_bytes(b"\n".join(_MARKERS))
    define = f'search() {{ {markers} | grep -aobHZF -d skip -D skip -f - -- "$@"; }}\n'
    for path, offset, marker in _GREP_LINE.findall(ask_bytes(shell, define + searches)):
        offsets[os.fsdecode(path)][marker].append(int(offset))
    return offsets


def _fetch_wanted(shell: Shell, files: Iterable[_RemoteFile]) -> None:
    script = _DEFINE_FETCH
    requests = []
    for file in files:
        script += f"file={shlex.quote(file.path)}\n"
        for run in file.take_wanted_runs():
            script += f"fetch {run.start * _PAGE_BYTES} {len(run) * _PAGE_BYTES}\n"
            requests.append((file, run))
    for (file, run), (_, data) in zip(requests, ask_in_parts(shell, script), strict=True):
        file.store(run, data)
