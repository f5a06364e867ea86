"""One Job's pod: waiting for it, its streams, and why it ended."""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import websocket
from kubernetes import client, stream

from orchestrator.engines.duplex import Duplex
from orchestrator.engines.kubernetes.client import Cluster, translated
from orchestrator.engines.shell import STDERR, STDOUT
from orchestrator.support.errors import EngineError, Evicted, OutOfMemory, SessionEnded
from orchestrator.support.text import one_line

_POLL_SECONDS = 0.3
_SLOWEST_POLL_SECONDS = 2.0
_PING_SECONDS = 25
_HOPELESS_SECONDS = 10
_NO_POD_SECONDS = 60
_STATUS_SECONDS = 15
_STUCK = (
    "ImagePullBackOff",
    "InvalidImageName",
    "ErrImageNeverPull",
    "CreateContainerConfigError",
    "CreateContainerError",
)


class Pod:
    def __init__(self, cluster: Cluster, job: str, on_close: Callable[[str], None]) -> None:
        self._cluster = cluster
        self._job = job
        self._on_close = on_close
        self._name = ""
        self._socket: Any = None

    def _read(self) -> Any:
        cluster = self._cluster
        selector = f"job-name={self._job}"
        pods = cluster.call(
            "asking for the pod",
            cluster.core.list_namespaced_pod,
            cluster.namespace,
            label_selector=selector,
        )
        return next(
            (each for each in pods["items"] if self._name in ("", each["metadata"]["name"])), None
        )

    def await_start(
        self, queue_timeout: float, may_fit: bool, patient: bool, stage: Callable[[str], None]
    ) -> None:
        """`patient` waits even for a node that does not exist yet, as an autoscaler may add it."""
        began = time.monotonic()
        while True:
            pod, waited = self._read(), time.monotonic() - began
            if pod is None and not self._name:
                if waited > min(queue_timeout, _NO_POD_SECONDS) and (
                    not patient or waited > queue_timeout
                ):
                    raise EngineError(
                        "the Job got no pod; check the namespace's quota, runtime class and pod policy"
                    )
            else:
                self._name = self._name or pod["metadata"]["name"]
                if ending := _ending(pod):
                    raise ending
                if pod["status"].get("phase") == "Running":
                    return
                obstacle = _obstacle(pod)
                queueing = may_fit and ("Insufficient" in obstacle or "Too many pods" in obstacle)
                hopeless = (
                    obstacle.startswith("Unschedulable")
                    and not (queueing or patient)
                    and waited > _HOPELESS_SECONDS
                )
                if obstacle.startswith(_STUCK) or hopeless:
                    raise EngineError(obstacle)
                if waited > queue_timeout:
                    raise EngineError(
                        f"the pod did not start within {queue_timeout:g} s: {obstacle or 'it is pending'}"
                    )
                stage(
                    f"queued ({one_line(obstacle, 100)})"
                    if obstacle.startswith("Unschedulable")
                    else "starting a pod"
                )
            time.sleep(min(_SLOWEST_POLL_SECONDS, max(_POLL_SECONDS, waited / 30)))

    def connect(self, command: Sequence[str]) -> None:
        """Through exec, so that nothing passes through the pod's log."""
        # `stream` patches the client that it is given, so each needs its own.
        core = client.CoreV1Api(client.ApiClient(self._cluster.configuration))
        options = {
            "stdin": True,
            "stdout": True,
            "stderr": True,
            "container": "suite",
            "_preload_content": False,
        }
        try:
            with translated("cannot enter the pod"):
                connect = core.connect_get_namespaced_pod_exec
                self._socket = stream.stream(
                    connect, self._name, self._cluster.namespace, command=command, **options
                ).sock
        except EngineError as error:
            raise _ending(self._read()) or error from error
        self._socket.settimeout(_PING_SECONDS)
        self._duplex = Duplex(self._socket.sock)

    def send(self, data: bytes) -> None:
        try:
            for start in range(0, len(data) or 1, 2**15):
                with self._duplex.writing():
                    self._socket.send_binary(b"\0" + data[start : start + 2**15])
        except websocket.WebSocketException as error:
            raise OSError(error) from error

    def receive(self) -> Iterator[tuple[int, bytes]]:
        while True:
            try:
                with self._duplex.reading(_PING_SECONDS):
                    opcode, data = self._socket.recv_data()
            except websocket.WebSocketTimeoutException:
                self.send(b"")  # load balancers drop a silent connection
                continue
            except websocket.WebSocketException:
                return
            if opcode == websocket.ABNF.OPCODE_CLOSE:
                return
            if data[1:] and data[0] in (STDOUT, STDERR):
                yield data[0], data[1:]

    def fate(self) -> EngineError:
        give_up = time.monotonic() + _STATUS_SECONDS
        try:
            while not (ending := _ending(self._read())) and time.monotonic() < give_up:
                time.sleep(_POLL_SECONDS)
        except EngineError as error:
            return error
        return ending or Evicted("the connection to the pod was lost")

    def close(self) -> None:
        self._on_close(self._job)
        if self._socket:
            self._socket.abort()
            self._socket.shutdown()


def _states(pod: Any, kind: str) -> list[Any]:
    return [
        each["state"][kind]
        for each in pod["status"].get("containerStatuses", [])
        if kind in each["state"]
    ]


def _ending(pod: Any) -> EngineError | None:
    if pod is None:
        return Evicted("the pod was deleted")
    status = pod["status"]
    disruptions = [
        each for each in status.get("conditions", []) if each["type"] == "DisruptionTarget"
    ]
    if status.get("reason") == "Evicted" or any(each["status"] == "True" for each in disruptions):
        return Evicted(
            f"the pod was evicted: {one_line(status.get('message') or disruptions[0].get('message', ''))}"
        )
    if pod["metadata"].get("deletionTimestamp"):
        return Evicted("the pod was deleted")
    ended = _states(pod, "terminated")
    if ended and ended[0].get("reason") == "OOMKilled":
        return OutOfMemory(
            "the pod ran out of memory and was killed (OOMKilled); raise its memory limit"
        )
    if ended or status.get("phase") in ("Failed", "Succeeded"):
        told = ended[0] if ended else status
        return SessionEnded(
            one_line(
                f"the pod ended in mid-run: {told.get('reason', '')} {told.get('message', '')}"
            )
        )
    return None


def _obstacle(pod: Any) -> str:
    unscheduled = [
        each
        for each in pod["status"].get("conditions", [])
        if each.get("reason") == "Unschedulable"
    ]
    told = [*_states(pod, "waiting"), *unscheduled]
    return (
        one_line(f"{told[0].get('reason', '')}: {told[0].get('message', '')}", 400) if told else ""
    )
