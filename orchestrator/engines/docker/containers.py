"""Containers that hold a session: their start, their streams and their removal."""

import contextlib
import socket
import struct
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from orchestrator.build.recipe import SCRATCH
from orchestrator.engines.docker.client import translated
from orchestrator.engines.duplex import Duplex
from orchestrator.engines.shell import Shell, session_command
from orchestrator.support import owner
from orchestrator.support.errors import EngineError, Interrupted, OutOfMemory, SessionEnded

OWNER = owner.LABEL
DEADLINE = "orchestrate.deadline"
_UNNEEDED_CAPABILITIES = ["AUDIT_WRITE", "MKNOD", "NET_RAW", "SETFCAP", "SETPCAP", "SYS_CHROOT"]
_CLOSE_SECONDS = 4.5
_KILL_SECONDS = 15


class Attached:
    """A container's standard streams."""

    def __init__(self, containers: "Containers", container: str, has_gpus: bool) -> None:
        self.container = container
        self._has_gpus = has_gpus
        self._containers = containers
        streams = {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1}
        self._attachment = containers.api.attach_socket(container, params=streams)
        self._socket = getattr(self._attachment, "_sock", self._attachment)
        self._duplex = Duplex(self._socket)

    def send(self, data: bytes) -> None:
        with self._duplex.writing():
            self._socket.sendall(data)

    def end_input(self) -> None:
        socket.socket.shutdown(
            self._socket, socket.SHUT_WR
        )  # a TLS socket's own would stop decrypting

    def chunks(self) -> Iterator[bytes]:
        with contextlib.closing(self._attachment._response):
            while True:
                with contextlib.suppress(TimeoutError):
                    with self._duplex.reading(60):
                        data = self._socket.recv(2**18)
                    if not data:
                        return
                    yield data

    def receive(self) -> Iterator[tuple[int, bytes]]:
        """Without a terminal, each frame has a header: its stream's number, and its size."""
        buffer = bytearray()
        for data in self.chunks():
            buffer += data
            while len(buffer) >= 8 and len(buffer) >= (
                end := 8 + struct.unpack_from(">I", buffer, 4)[0]
            ):
                yield buffer[0], bytes(buffer[8:end])
                del buffer[:end]

    def fate(self) -> EngineError:
        api = self._containers.api
        try:
            with translated("the container ended in mid-run"):
                api.wait(self.container, timeout=10)
                state = api.inspect_container(self.container)["State"]
                # An engine that is shutting down still answers for a moment after it has ended its containers.
                time.sleep(0.5)
                api.ping()
        except EngineError as error:
            return error
        if state.get("OOMKilled"):
            return OutOfMemory("the container ran out of memory and was killed")
        return SessionEnded(f"the container was stopped in mid-run (status {state['ExitCode']})")

    def close(self) -> None:
        if self._has_gpus:  # the next suite must not meet this one's processes there
            with contextlib.suppress(EngineError), translated("stopping a container"):
                api = self._containers.api
                api.post(
                    f"{api.base_url}/v{api.api_version}/containers/{self.container}/kill",
                    timeout=_KILL_SECONDS,
                )
        self._containers.remove(self.container)


class Containers:
    """All that this process has on one engine."""

    def __init__(self, api: Any) -> None:
        self.api = api
        self._state = threading.Condition()
        self._live: set[str] = set()
        self._busy = 0
        self._closed = False

    def session(
        self, image: str, lifetime: float, holds_gpus: bool = False, **options: Any
    ) -> tuple[Shell, str]:
        container = self.create(image, session_command(lifetime), lifetime, **options)
        try:
            with translated("the container did not start"):
                channel = Attached(self, container, holds_gpus)
                self.api.start(container)
        except EngineError:
            self.remove(container)
            raise
        return Shell(channel, SCRATCH), container

    def create(
        self,
        image: str,
        command: Sequence[str],
        lifetime: float,
        *,
        env: Mapping[str, str] | None = None,
        user: str | None = None,
        terminal: bool = False,
        **host_config: Any,
    ) -> str:
        config = self.api.create_host_config(
            log_config={"type": "none"},  # output may be huge, or hold secrets
            security_opt=["no-new-privileges", *host_config.pop("security_opt", ())],
            cap_drop=_UNNEEDED_CAPABILITIES,
            **host_config,
        )
        with self._state:
            if self._closed:
                raise Interrupted
            self._busy += 1
        try:
            with translated("the container could not be made"):
                container: str = self.api.create_container(
                    image,
                    entrypoint=list(command[:1]),
                    command=list(command[1:]),
                    stdin_open=True,
                    tty=terminal,
                    user=user,
                    # Where the default runtime is nvidia's, an image's own value would expose every GPU.
                    environment={
                        **(
                            {}
                            if config.get("DeviceRequests")
                            else {"NVIDIA_VISIBLE_DEVICES": "void"}
                        ),
                        **(env or {}),
                    },
                    labels={
                        OWNER: owner.this_process(),
                        DEADLINE: str(int(time.time() + lifetime)),
                    },
                    healthcheck={"test": ["NONE"]},
                    stop_signal="SIGKILL",  # as process 1, the shell ignores SIGTERM
                    host_config=config,
                    use_config_proxy=False,
                )["Id"]
            with self._state:
                self._live.add(container)
            return container
        finally:
            self._done()

    def remove(self, container: str) -> None:
        """Goes on behind the caller's back; `close` waits for it."""
        with self._state:
            if container not in self._live:
                return
            self._live.remove(container)
            self._busy += 1
        threading.Thread(target=self._remove, args=(container,), daemon=True).start()

    def _remove(self, container: str) -> None:
        try:
            with contextlib.suppress(EngineError), translated("removing a container"):
                self.api.remove_container(container, force=True, v=True)
        finally:
            self._done()

    def _done(self) -> None:
        with self._state:
            self._busy -= 1
            self._state.notify_all()

    def remove_leftovers(self) -> None:
        """Those of runs that died, and those that have outlived their own timeout."""
        with contextlib.suppress(EngineError), translated("listing containers"):
            for each in self.api.containers(all=True, filters={"label": OWNER}):
                made_by, deadline = each["Labels"][OWNER], each["Labels"].get(DEADLINE, "")
                if owner.is_dead(made_by) or (
                    deadline.isdigit() and int(deadline) + 3600 < time.time()
                ):
                    with self._state:
                        self._live.add(each["Id"])
                    self.remove(each["Id"])

    def close(self) -> None:
        give_up = time.monotonic() + _CLOSE_SECONDS
        with self._state:
            self._closed = True
            while (self._live or self._busy) and time.monotonic() < give_up:
                for container in list(self._live):
                    self.remove(container)
                self._state.wait(give_up - time.monotonic())
