"""Runs commands and moves files through one long-lived `sh`, the same on every engine.

One attached shell costs far less than an exec for each step, takes secrets on standard input so that no
container's configuration holds them, and ends by itself when the product dies. images/session.sh.j2 is its other end.
"""

import contextlib
import math
import queue
import re
import secrets
import shlex
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from types import TracebackType
from typing import Protocol

from orchestrator.support import limits, templates
from orchestrator.support.errors import EngineError, EngineLost

STDOUT, STDERR = 1, 2
QUERY_SECONDS = 300
_STOP_SECONDS = 30
_MARKER_BYTES = 8192
_LINUX_SIGNALS = """
HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD CONT STOP TSTP TTIN TTOU URG XCPU XFSZ
VTALRM PROF WINCH IO PWR SYS
""".split()  # noqa: SIM905


class Channel(Protocol):
    """The standard streams of a started session script."""

    def send(self, data: bytes) -> None: ...

    def receive(self) -> Iterator[tuple[int, bytes]]:
        """Chunks with their stream's number, until the session ends."""

    def fate(self) -> EngineError:
        """Why the session ended when nobody closed it."""

    def close(self) -> None:
        """Ends every process and removes the container."""


@dataclass(frozen=True)
class Exit:
    code: int
    timed_out: bool = False

    @property
    def signal(self) -> str:
        return (
            f"SIG{_LINUX_SIGNALS[self.code - 129]}"
            if 0 <= self.code - 129 < len(_LINUX_SIGNALS)
            else ""
        )

    def __str__(self) -> str:
        return f"was killed by {self.signal}" if self.signal else f"exited with status {self.code}"


def session_command(lifetime: float, keeper: bool = False) -> list[str]:
    """`keeper`: process 1 is not the session, and must be ended with it."""
    return [
        "/bin/sh",
        "-c",
        templates.render("session.sh", lifetime=math.ceil(lifetime), keeper=keeper),
    ]


def exports(variables: Mapping[str, str]) -> str:
    return "".join(f"export {name}={shlex.quote(value)}\n" for name, value in variables.items())


class Shell:
    def __init__(
        self, channel: Channel, scratch: str, prelude: str = "", territory: str = "/"
    ) -> None:
        self.scratch = (
            f"{scratch}/{secrets.token_hex(6)}"  # a new name, so that nothing can be there already
        )
        self.prelude = prelude  # what the engine adds after a command's own variables
        self.territory = territory  # the folder whose files are the session's own to remove
        self._channel = channel
        self._token = secrets.token_hex(12)
        self._marker = re.compile(self._token.encode() + rb" (\w+) (.*)\n")
        self._chunks: queue.Queue[tuple[int, bytes] | None] = queue.Queue(64)
        self._pending = {STDOUT: b"", STDERR: b""}
        self._worker = ""
        self._closed = False
        threading.Thread(target=self._pump, daemon=True).start()
        self._send(
            f"echo {self._token} worker $$ >&2; mkdir -p {shlex.quote(self.scratch)}/results"
        )

    def run(
        self,
        command: str,
        prelude: str,
        on_text: Callable[[str], None],
        deadline: Callable[[], float],
    ) -> Exit:
        """Runs a command with `sh -e`, and kills it at the deadline, which its output may move."""
        self._send(
            f"{{ (\n{prelude}\nexec /bin/sh -ec {shlex.quote(command)}\n); }} </dev/null 2>&1"
        )
        self._send(f"echo {self._token} end $?")
        stopped = False
        for kind, data in self._read(STDOUT, deadline):
            if kind == "data":
                on_text(data.decode(errors="replace"))
            elif kind == "stopped":
                stopped = True
            elif kind == "end":
                return Exit(int(data), stopped)
        raise AssertionError("_read ends only by raising")

    def query(self, script: str) -> Iterator[tuple[str, bytes]]:
        """What the product's own script prints, on a stream that no leftover test process shares.

        The script may call `mark KIND TEXT`; all else comes as kind `data`, in whole lines where it has them.
        A caller that stops reading must close the shell.
        """
        mark = f'mark() {{ printf \'%s %s %s\\n\' {self._token} "$1" "$2"; }}'
        self._send(f"(\n{mark}\n{script}\n) </dev/null >&2; echo {self._token} end $? >&2")
        limit = time.monotonic() + QUERY_SECONDS
        for kind, data in self._read(STDERR, lambda: limit):
            if kind == "stopped":
                raise EngineError(f"the container did not answer within {QUERY_SECONDS} s")
            if kind == "end":
                return
            yield kind, data

    def ask(self, script: str) -> str:
        answer = bytearray()
        for _, data in self.query(script):
            answer += data[: max(0, limits.LOG_BYTES - len(answer))]
        return answer.decode(errors="replace")

    def write(self, name: str, content: str) -> str:
        """Makes a file in the scratch folder, and gives its path."""
        path = f"{self.scratch}/{name}"
        self._send(f"printf %s {shlex.quote(content)} >{shlex.quote(path)}")
        return path

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self._channel.close()

    def __enter__(self) -> "Shell":
        return self

    def __exit__(
        self, kind: object, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()

    def _send(self, script: str) -> None:
        self._write("+" + script.replace("\n", "\n+") + "\n")

    def _write(self, text: str) -> None:
        # When the session is gone, the next read says why.
        with contextlib.suppress(OSError):
            self._channel.send(text.encode(errors="surrogateescape"))

    def _pump(self) -> None:
        try:
            with contextlib.suppress(OSError, ValueError):
                for chunk in self._channel.receive():
                    self._offer(chunk)
        finally:
            self._offer(None)

    def _offer(self, chunk: tuple[int, bytes] | None) -> None:
        while not self._closed:
            with contextlib.suppress(queue.Full):
                self._chunks.put(chunk, timeout=0.5)
                return

    def _read(self, stream: int, deadline: Callable[[], float]) -> Iterator[tuple[str, bytes]]:
        give_up = next_stop = 0.0
        while True:
            now = time.monotonic()
            if now >= (next_stop or deadline()):
                give_up = give_up or now + _STOP_SECONDS
                if now >= give_up:
                    raise EngineLost(
                        "a command could not be stopped; the engine or the GPU's driver does not answer"
                    )
                # Again each second, since the command may not have started yet.
                next_stop = now + 1
                if self._worker:
                    self._write(f"-{self._worker}\n")
                yield "stopped", b""
            try:
                chunk = self._chunks.get(timeout=max((next_stop or deadline()) - now, 0.01))
            except queue.Empty:
                continue
            if chunk is None:
                self._chunks.put(None)
                raise self._channel.fate()
            for kind, data in self._split(*chunk):
                if kind == "worker":
                    self._worker = data.decode()
                elif chunk[0] == stream:
                    yield kind, data

    def _split(self, stream: int, chunk: bytes) -> list[tuple[str, bytes]]:
        buffer = self._pending[stream] + chunk
        whole = buffer.rfind(b"\n") + 1
        if len(buffer) - whole > limits.MIB:
            whole = len(buffer) - _MARKER_BYTES
        self._pending[stream] = buffer[whole:]
        parts, start = [], 0
        for marker in self._marker.finditer(buffer, 0, whole):
            parts += [("data", buffer[start : marker.start()]), (marker[1].decode(), marker[2])]
            start = marker.end()
        parts.append(("data", buffer[start:whole]))
        return [(kind, data) for kind, data in parts if data or kind != "data"]
