"""A session's streams, through `exec`, so that nothing passes through the pod's log."""

from collections.abc import Iterator

import websocket

from orchestrator.engines.duplex import Duplex
from orchestrator.engines.kubernetes.client import Cluster
from orchestrator.engines.kubernetes.manifest import CONTAINER, ENTERED_MARKER
from orchestrator.engines.kubernetes.pods import Pod
from orchestrator.session.channel import STDERR, STDOUT, session_command
from orchestrator.session.engine_scripts import with_marker
from orchestrator.support.errors import EngineError

_STDIN = b"\0"  # each message starts with its stream's number
_MESSAGE_BYTES = 2**15
_PING_SECONDS = 25


class PodChannel:
    """Starts the session script in a running pod."""

    def __init__(self, cluster: Cluster, pod: Pod, lifetime: float) -> None:
        self._pod = pod
        command = with_marker(ENTERED_MARKER, session_command(lifetime, has_keeper=True))
        try:
            self._socket = cluster.execute(pod.name, CONTAINER, command)
        except EngineError as error:
            if ending := pod.ending():
                raise ending from error
            raise
        self._socket.settimeout(_PING_SECONDS)
        self._duplex = Duplex(self._socket.sock)

    def send(self, data: bytes) -> None:
        for start in range(0, len(data), _MESSAGE_BYTES):
            self._send_message(data[start : start + _MESSAGE_BYTES])

    def receive(self) -> Iterator[tuple[int, bytes]]:
        while True:
            try:
                with self._duplex.reading(_PING_SECONDS):
                    opcode, message = self._socket.recv_data()
            except websocket.WebSocketTimeoutException:
                self._send_message(b"")  # load balancers drop a silent connection
                continue
            except websocket.WebSocketException:
                return
            if opcode == websocket.ABNF.OPCODE_CLOSE:
                return
            if len(message) > 1 and message[0] in (STDOUT, STDERR):
                yield message[0], message[1:]

    def why_it_ended(self) -> EngineError:
        return self._pod.await_ending()

    def close(self) -> None:
        self._socket.abort()
        self._socket.shutdown()

    def _send_message(self, data: bytes) -> None:
        try:
            with self._duplex.writing():
                self._socket.send_binary(_STDIN + data)
        except websocket.WebSocketException as error:
            raise OSError(error) from error
