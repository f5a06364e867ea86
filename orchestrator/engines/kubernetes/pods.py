"""One Job's pod: waiting for it to start, and reading from its status why it has not, or ended."""

import time
from collections.abc import Callable
from typing import Any

from orchestrator.engines.kubernetes.client import Cluster
from orchestrator.matrix.settings import Kubernetes
from orchestrator.support.cancellation import Cancellation
from orchestrator.support.errors import EngineError, Evicted, OutOfMemory, SessionEnded
from orchestrator.support.frozen import frozen
from orchestrator.support.text import one_line

_POLL_SECONDS = 0.3
_SLOWEST_POLL_SECONDS = 2.0
_HOPELESS_SECONDS = 10
_NO_POD_SECONDS = 60
_STATUS_SECONDS = 15

# Kubernetes' own words.
_UNSCHEDULABLE = "Unschedulable"
_NODES_ARE_BUSY = ("Insufficient", "Too many pods")
_STUCK = (
    "ImagePullBackOff",
    "InvalidImageName",
    "ErrImageNeverPull",
    "CreateContainerConfigError",
    "CreateContainerError",
)


@frozen
class _Obstacle:
    """Why a pod is not running yet."""

    reason: str = ""
    message: str = ""

    def __str__(self) -> str:
        if not self.reason:
            return "it is pending"
        return one_line(f"{self.reason}: {self.message}", 400)


class Pod:
    """The first pod of a Job."""

    def __init__(self, cluster: Cluster, job: str, cancellation: Cancellation) -> None:
        self.name = ""  # known once the Job has made it
        self._cluster = cluster
        self._job = job
        self._cancellation = cancellation

    def await_start(
        self, settings: Kubernetes, on_stage: Callable[[str], None], *, fits_a_node: bool
    ) -> None:
        """With `queue_timeout` set, it waits even for a node that an autoscaler has yet to add."""
        awaits_autoscaler = "queue_timeout" in settings.model_fields_set
        started = time.monotonic()
        self._await_creation(settings.queue_timeout if awaits_autoscaler else _NO_POD_SECONDS)
        while True:
            pod = self._read()
            waited = time.monotonic() - started
            if ending := _ending(pod):
                raise ending
            if pod["status"].get("phase") == "Running":
                return
            obstacle = _obstacle(pod)
            if obstacle.reason in _STUCK:
                raise EngineError(str(obstacle))
            if waited > settings.queue_timeout:
                raise EngineError(
                    f"the pod did not start within {settings.queue_timeout:g} s: {obstacle}"
                )
            if obstacle.reason == _UNSCHEDULABLE:
                nodes_are_busy = any(words in obstacle.message for words in _NODES_ARE_BUSY)
                waiting_helps = awaits_autoscaler or (fits_a_node and nodes_are_busy)
                if not waiting_helps and waited > _HOPELESS_SECONDS:
                    raise EngineError(str(obstacle))
                on_stage(f"queued ({one_line(str(obstacle), 100)})")
            else:
                on_stage("starting a pod")
            self._pause(waited)

    def ending(self) -> EngineError | None:
        """Why the pod has ended, or None if it has not."""
        return _ending(self._read())

    def await_ending(self) -> EngineError:
        """Why the connection to the pod broke. Its status says so only after a moment."""
        deadline = time.monotonic() + _STATUS_SECONDS
        try:
            while time.monotonic() < deadline:
                if ending := self.ending():
                    return ending
                self._cancellation.sleep(_POLL_SECONDS)
        except EngineError as error:
            return error
        return Evicted("the connection to the pod was lost")

    def _await_creation(self, seconds: float) -> None:
        started = time.monotonic()
        while not (pod := self._read()):
            waited = time.monotonic() - started
            if waited > seconds:
                raise EngineError(
                    "the Job got no pod; check the namespace's quota, runtime class and pod policy"
                )
            self._pause(waited)
        self.name = pod["metadata"]["name"]

    def _pause(self, waited: float) -> None:
        """The longer the wait has been, the less often the cluster is asked."""
        self._cancellation.sleep(min(_SLOWEST_POLL_SECONDS, max(_POLL_SECONDS, waited / 30)))

    def _read(self) -> Any:
        for pod in self._cluster.pods(f"job-name={self._job}"):
            if self.name in ("", pod["metadata"]["name"]):
                return pod
        return None


def _container_state(pod: Any, kind: str) -> Any:
    """The details of the container's state, if that is `waiting` or `terminated` as asked."""
    for container in pod["status"].get("containerStatuses", []):
        if kind in container["state"]:
            return container["state"][kind]
    return None


def _condition(pod: Any, **fields: str) -> Any:
    for condition in pod["status"].get("conditions", []):
        if fields.items() <= condition.items():
            return condition
    return None


def _obstacle(pod: Any) -> _Obstacle:
    details = _container_state(pod, "waiting") or _condition(pod, reason=_UNSCHEDULABLE) or {}
    return _Obstacle(reason=details.get("reason", ""), message=details.get("message", ""))


def _ending(pod: Any) -> EngineError | None:
    if pod is None:
        return Evicted("the pod was deleted")
    status = pod["status"]
    disruption = _condition(pod, type="DisruptionTarget", status="True") or {}
    if disruption or status.get("reason") == "Evicted":
        cause = status.get("message") or disruption.get("message", "")
        return Evicted(f"the pod was evicted: {one_line(cause)}")
    if pod["metadata"].get("deletionTimestamp"):
        return Evicted("the pod was deleted")
    terminated = _container_state(pod, "terminated")
    if terminated and terminated.get("reason") == "OOMKilled":
        return OutOfMemory(
            "the pod ran out of memory and was killed (OOMKilled); raise its memory limit"
        )
    if terminated or status.get("phase") in ("Failed", "Succeeded"):
        details = terminated or status
        cause = f"{details.get('reason', '')} {details.get('message', '')}"
        return SessionEnded(one_line(f"the pod ended in mid-run: {cause}"))
    return None
