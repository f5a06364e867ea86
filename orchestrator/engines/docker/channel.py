"""A container's standard streams."""

import contextlib
import socket
import struct
import time
from collections.abc import Callable, Iterator
from typing import Any

from orchestrator.engines.docker import sdk
from orchestrator.engines.docker.errors import translated
from orchestrator.engines.duplex import Duplex
from orchestrator.support.errors import EngineError, OutOfMemory, SessionEnded

# Without a terminal, each piece of output follows its stream's number and its size.
_HEADER = struct.Struct(">BxxxI")
_CHUNK_BYTES = 2**18
_READ_SECONDS = 60
_EXIT_SECONDS = 10
_SHUTDOWN_SECONDS = 0.5


class ContainerChannel:
    """Attaches to a container, and then starts it, so that no output is missed."""

    def __init__(self, api: Any, container: str, on_close: Callable[[], None]) -> None:
        self.container = container
        self._api = api
        self._on_close = on_close
        self._has_reader = False
        with translated("the container did not start"), contextlib.ExitStack() as on_failure:
            self._attachment = sdk.Attachment(api, container)
            on_failure.callback(self._attachment.close)
            api.start(container)
            on_failure.pop_all()
        self._socket = self._attachment.socket
        self._duplex = Duplex(self._socket)

    def send(self, data: bytes) -> None:
        with self._duplex.writing():
            self._socket.sendall(data)

    def end_input(self) -> None:
        # A TLS socket's own `shutdown` would also stop decrypting.
        socket.socket.shutdown(self._socket, socket.SHUT_WR)

    def receive_raw(self) -> Iterator[bytes]:
        """The output of a container that has a terminal, and so only one stream."""
        self._has_reader = True
        with contextlib.closing(self._attachment):
            while True:
                try:
                    with self._duplex.reading(_READ_SECONDS):
                        chunk = self._socket.recv(_CHUNK_BYTES)
                except TimeoutError:
                    continue
                if not chunk:
                    return
                yield chunk

    def receive(self) -> Iterator[tuple[int, bytes]]:
        buffer = bytearray()
        for chunk in self.receive_raw():
            buffer += chunk
            while len(buffer) >= _HEADER.size:
                stream, size = _HEADER.unpack_from(buffer)
                end = _HEADER.size + size
                if len(buffer) < end:
                    break
                yield stream, bytes(buffer[_HEADER.size : end])
                del buffer[:end]

    def why_it_ended(self) -> EngineError:
        try:
            with translated("the container ended in mid-run"):
                self._api.wait(self.container, timeout=_EXIT_SECONDS)
                state = self._api.inspect_container(self.container)["State"]
                # An engine that is shutting down answers for a moment after its containers end.
                time.sleep(_SHUTDOWN_SECONDS)
                self._api.ping()
        except EngineError as error:
            return error
        if state.get("OOMKilled"):
            return OutOfMemory("the container ran out of memory and was killed")
        return SessionEnded(f"the container was stopped in mid-run (status {state['ExitCode']})")

    def close(self) -> None:
        self._on_close()
        if not self._has_reader:  # a reader closes the socket when the output ends
            self._attachment.close()
