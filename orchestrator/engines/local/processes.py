"""A session as a process group on this machine."""

import contextlib
import os
import re
import secrets
import selectors
import signal
import subprocess
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from orchestrator.engines.shell import STDERR, STDOUT, session_command
from orchestrator.support import owner
from orchestrator.support.errors import EngineError, SessionEnded

_MARK = "ORCHESTRATE_SESSION"


def _kill_marked(is_unwanted: Callable[[str], bool]) -> None:
    """A test may start a daemon in a session of its own; only its environment still shows whose it is."""
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            found = re.search(
                rf"(?:^|\0){_MARK}=([\w /-]+)".encode(), (process / "environ").read_bytes()
            )
            if found and is_unwanted(found[1].decode()):
                os.kill(int(process.name), signal.SIGKILL)


def kill_leftovers() -> None:
    _kill_marked(lambda mark: owner.is_dead(mark.partition("/")[0]))


class Session:
    def __init__(
        self, env: Mapping[str, str], lifetime: float, on_close: Callable[["Session"], None]
    ) -> None:
        self._mark = f"{owner.this_process()}/{secrets.token_hex(8)}"
        self._on_close = on_close
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(
            session_command(lifetime),
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            env={**env, _MARK: self._mark},
            cwd=env["HOME"],
            start_new_session=True,
        )

    def send(self, data: bytes) -> None:
        assert self._process.stdin
        self._process.stdin.write(data)
        self._process.stdin.flush()

    def receive(self) -> Iterator[tuple[int, bytes]]:
        assert self._process.stdout and self._process.stderr
        with (
            selectors.DefaultSelector() as waiting,
            self._process.stdout as out,
            self._process.stderr as err,
        ):
            waiting.register(out, selectors.EVENT_READ, STDOUT)
            waiting.register(err, selectors.EVENT_READ, STDERR)
            while True:
                for ready, _ in waiting.select():
                    if not (data := os.read(ready.fd, 2**18)):
                        return
                    yield ready.data, data

    def fate(self) -> EngineError:
        return SessionEnded("the suite's processes were killed in mid-run")

    def kill(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            if self._process.returncode is None:
                os.killpg(self._process.pid, signal.SIGKILL)
        _kill_marked(lambda mark: mark == self._mark)

    def close(self) -> None:
        self.kill()
        self._process.wait()
        with contextlib.suppress(OSError):
            assert self._process.stdin
            self._process.stdin.close()
        self._on_close(self)
