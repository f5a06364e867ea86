"""Sees which programs the user's commands start, and which libraries those load.

There are two witnesses. glibc's dynamic linker logs every process that keeps its environment,
however short its life. A sampler reads /proc/PID/maps, so it also sees a process whose environment
was cleared, if that lives for a moment. It knows the commands' processes by their limit on file
locks, which Linux does not enforce, and which outlasts `env -i`, `setsid` and a parent's death.
"""

import re
import secrets
import shlex
import tarfile
from dataclasses import field

from orchestrator.session.answers import ask_in_parts, lines_of
from orchestrator.session.shell import Shell
from orchestrator.support import templates
from orchestrator.support.errors import EngineError
from orchestrator.support.frozen import frozen
from orchestrator.support.text import one_line

TEST_SAMPLE_SECONDS = 0.15  # a process that makes a CUDA context lives longer
BUILD_SAMPLE_SECONDS = 0.5

_SHARED_PREFIX = "/tmp/.orchestrate-"
_LOGGED_LIBRARY = re.compile(r"\./log\.(\d+):.*?calling init: (.+)")
_SAMPLED_FILE = re.compile(r"/proc/(\d+)/maps: r-xp [^/]*(/.*?)(?: \(deleted\))?")
_STARTED = re.compile(r"^sampler=(\d+)\nfolder=(.+)$", re.MULTILINE)


@frozen
class Sightings:
    """What ran. Paths are as the processes gave them: they may be relative, or bare names."""

    since: float = 0.0  # when watching began, by the clock that dates the session's files
    programs: frozenset[str] = frozenset()
    libraries: frozenset[str] = frozenset()
    mapped: frozenset[str] = frozenset()  # programs and libraries alike, by their real paths
    files_by_process: dict[str, set[str]] = field(default_factory=dict)  # CUDA's, at least


class Watch:
    """Call `start`, run commands with `tracing` in their prelude, then call `stop`."""

    def __init__(self, shell: Shell) -> None:
        self._shell = shell
        self._mark = 10**9 + secrets.randbelow(10**9)
        self._logs = secrets.token_hex(8)
        self._shared_folder = _SHARED_PREFIX + secrets.token_hex(6)
        self._private_folder = f"{shell.scratch}/audit"
        self._folder = ""
        self._sampler = ""

    @property
    def tracing(self) -> str:
        """Shell text for a prelude. The user's own LD_DEBUG holds, even an empty one."""
        # dash calls the limit on file locks -w, and other shells -x.
        script = f"{{ ulimit -S -w {self._mark} || ulimit -S -x {self._mark} || :; }} 2>/dev/null\n"
        for folder in (self._shared_folder, self._private_folder):
            logs = shlex.quote(f"{folder}/{self._logs}")
            script += (
                f'[ -n "${{LD_DEBUG+set}}" ] || [ ! -d {logs} ] || '
                f"export LD_DEBUG=files LD_DEBUG_OUTPUT={logs}/log\n"
            )
        return script

    def start(self, sample_seconds: float) -> None:
        """Starts to watch, unless it does so already."""
        if self._folder:
            return
        script = templates.render(
            "audit-watch.sh",
            shared=self._shared_folder,
            shared_prefix=_SHARED_PREFIX,
            scratch=self._shell.scratch,
            private=self._private_folder,
            logs=self._logs,
            mark=self._mark,
            seconds=sample_seconds,
            print_acl_archive=_print_acl_archive(self._logs),
        )
        answer = self._shell.ask(script)
        started = _STARTED.search(answer)
        if not started:
            raise EngineError(f"cannot make a folder to watch the commands: {one_line(answer)}")
        self._sampler, self._folder = started.groups()

    def stop(self) -> Sightings:
        """What was seen since `start`. No process or file of the watch is left."""
        if not self._folder:
            return Sightings()
        script = templates.render(
            "audit-traces.sh", folder=self._folder, logs=self._logs, sampler=self._sampler
        )
        parts = ask_in_parts(self._shell, script)
        folder, self._folder = self._folder, ""
        if not parts:
            raise EngineError(f"{folder} was removed, so what the commands loaded is not known")
        return _read_sightings(parts)


def _read_sightings(parts: list[tuple[str, bytes]]) -> Sightings:
    since = re.search(r"[\d.]+", parts[0][0])
    printed = dict(parts)
    files_by_process: dict[str, set[str]] = {}
    for line in lines_of(printed["cuda"]):
        if logged := _LOGGED_LIBRARY.fullmatch(line):
            files_by_process.setdefault(logged[1], set()).add(logged[2])
    mapped = set()
    for line in lines_of(printed["sampled"]):
        if sampled := _SAMPLED_FILE.fullmatch(line):
            files_by_process.setdefault(sampled[1], set()).add(sampled[2])
            mapped.add(sampled[2])
    return Sightings(
        since=float(since[0]) if since else 0.0,
        programs=_logged_names(printed["programs"]),
        libraries=_logged_names(printed["libraries"]),
        mapped=frozenset(mapped),
        files_by_process=files_by_process,
    )


def _logged_names(printed: bytes) -> frozenset[str]:
    names = {line.partition(": ")[2] for line in lines_of(printed)}
    return frozenset(names - {""})


def _print_acl_archive(folder: str) -> str:
    """Shell text that prints a tar archive of one folder, whose new files anyone may write."""
    entry = tarfile.TarInfo(folder)
    entry.type = tarfile.DIRTYPE
    entry.mode = 0o777
    entry.pax_headers = {"SCHILY.acl.default": "user::rwx,group::rwx,other::rwx"}
    archive = entry.tobuf(tarfile.PAX_FORMAT) + bytes(2 * tarfile.BLOCKSIZE)
    # Most of it is zeros, and a session reads its scripts slowly. Spaces stand for them.
    pieces = re.sub(r"\0+", _as_padding, archive.replace(b" ", b"~").decode())
    return f"printf {shlex.quote(pieces)} | tr ' ~' '\\000 '"


def _as_padding(zeros: re.Match[str]) -> str:
    """The format with which printf, given no argument, prints as many spaces."""
    return f"%{len(zeros[0])}s"
