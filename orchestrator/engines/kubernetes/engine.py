"""Runs each session as a Job, and leaves the scheduling to Kubernetes."""

import contextlib
import secrets
import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from orchestrator.build.recipe import SCRATCH, Base, Recipe
from orchestrator.cuda.hardware import Device, Hardware
from orchestrator.engines.base import Image, Job, Request
from orchestrator.engines.docker.engine import DockerEngine
from orchestrator.engines.docker.store import SUITES
from orchestrator.engines.kubernetes import manifest, nodes
from orchestrator.engines.kubernetes.client import Cluster, Refused
from orchestrator.engines.kubernetes.pods import Pod
from orchestrator.engines.shell import Shell, session_command
from orchestrator.matrix.settings import Settings
from orchestrator.support import owner
from orchestrator.support.errors import (
    EngineError,
    EngineLost,
    InputError,
    Interrupted,
    OrchestrateError,
)
from orchestrator.support.log import Log
from orchestrator.support.threads import in_parallel

_GPUS_ASSUMED_PER_NODE = 8


class KubernetesEngine:
    name = "kubernetes"
    schedules_gpus = True

    def __init__(self, settings: Settings) -> None:
        if not settings.registry:
            raise InputError(
                "`engine: kubernetes` needs `registry`: a repository that the cluster can pull from"
            )
        if settings.gpus not in ("all", "auto", "none"):
            raise InputError(
                "the cluster chooses the GPUs, so `gpus` is all, auto or none; see kubernetes.max_jobs"
            )
        self._settings = settings
        self._cluster = Cluster(settings.kubernetes)
        self.host = f"{settings.kubernetes.context or 'cluster'}/{self._cluster.namespace}"
        self._nodes: list[Any] = []
        self._selectors: dict[Hardware, dict[str, str]] = {}
        self._slots = threading.Semaphore(settings.kubernetes.max_jobs)
        self._lock = threading.Lock()
        self._jobs: set[str] = set()
        self._closed = False
        self._remove_leftovers()
        self._docker: DockerEngine | None = None
        with contextlib.suppress(EngineLost):  # then the images must be there from `build --push`
            self._docker = DockerEngine()

    def _remove_leftovers(self) -> None:
        cluster = self._cluster
        jobs = cluster.call(
            "listing Jobs",
            cluster.batch.list_namespaced_job,
            cluster.namespace,
            label_selector=manifest.OWNER,
        )
        for each in jobs["items"]:
            if owner.is_dead(each["metadata"]["labels"][manifest.OWNER]):
                self._delete(each["metadata"]["name"])

    def survey(self, selection: str, images: Sequence[str], may_pull: bool) -> list[Hardware]:
        with contextlib.suppress(
            Refused
        ):  # a Role alone cannot list nodes; each pod then tells its own GPU
            self._nodes = self._cluster.call("listing nodes", self._cluster.core.list_node)["items"]
        kinds = nodes.kinds(self._nodes, self._settings.kubernetes.node_selector)
        if self._nodes and not kinds and selection == "auto":
            raise EngineError(f"no node has {nodes.GPU}")
        sessions = tuple(
            Device(str(index), "") for index in range(self._settings.kubernetes.max_jobs)
        )
        unknown: list[tuple[Hardware, dict[str, str]]] = [
            (Hardware(per_node=_GPUS_ASSUMED_PER_NODE), {})
        ]
        self._selectors = {
            replace(kind, devices=sessions): selector for kind, selector in kinds or unknown
        }
        return list(self._selectors)

    def lacks_gpus(self, error: Exception) -> bool:
        return bool(self._nodes)

    def describe(self) -> tuple[str, Path | None]:
        return f"kubernetes {self.host}", None

    def capacity(self) -> tuple[int, int]:
        return self._docker.capacity() if self._docker else (2, 2**32)

    def base(self, recipe: Recipe, job: Job) -> Base:
        return self._docker.base(recipe, job) if self._docker else recipe.base_by_name

    def bake(self, recipe: Recipe, base: Base, job: Job) -> Image:
        if not self._docker:
            job.log.note("no Docker engine answers, so the image must be there from `build --push`")
            name = f"{self._settings.registry}:{recipe.tag(base, recipe.units)}"
            return Image(name, "", {unit.name: SUITES for unit in recipe.units})
        image = self._docker.bake(recipe, base, job)
        if not image.roots:
            return image
        job.stage("pushing the image")
        return replace(image, reference=self.push(image, recipe, self._settings.registry, job.log))

    def push(self, image: Image, recipe: Recipe, repository: str, log: Log) -> str:
        if not self._docker:
            raise EngineError("no Docker engine answers, so no image can be built")
        return self._docker.push(image, recipe, repository, log)

    def start(self, image: Image, request: Request) -> Shell:
        cluster, settings = self._cluster, self._settings.kubernetes
        name = f"orchestrate-{secrets.token_hex(6)}"
        selector = self._selectors.get(request.hardware, {}) if request.devices else {}
        # Without a digest, the tag is the one that moves with each `build --push`.
        body = manifest.job(name, image.reference, not image.digest, request, selector)
        may_fit = nodes.could_ever_hold(
            self._nodes, body["spec"]["template"]["spec"]["containers"][0]["resources"]
        )
        self._slots.acquire()
        pod = Pod(cluster, name, self._finish)
        try:
            with self._lock:
                if self._closed:
                    raise Interrupted
                self._jobs.add(name)
                cluster.call(
                    "cannot create the Job",
                    cluster.batch.create_namespaced_job,
                    cluster.namespace,
                    body,
                )
            pod.await_start(
                settings.queue_timeout,
                may_fit,
                "queue_timeout" in settings.model_fields_set,
                request.stage,
            )
            *shell, script = session_command(request.lifetime, keeper=True)
            pod.connect([*shell, f": >{manifest.STARTED}\n{script}"])
        except BaseException:
            pod.close()
            raise
        return Shell(pod, SCRATCH)

    def interact(
        self, image: Image, request: Request, script: str, passed: Mapping[str, str]
    ) -> int:
        raise OrchestrateError(
            "`shell` does not open pods; use `--engine docker`, with `--host` for a GPU machine"
        )

    def _finish(self, name: str) -> None:
        self._delete(name)
        self._jobs.discard(name)
        self._slots.release()

    def _delete(self, name: str) -> None:
        """A Job that cannot be deleted now still ends by itself."""
        cluster = self._cluster
        with contextlib.suppress(EngineError):
            delete = cluster.batch.delete_namespaced_job
            cluster.call(
                "deleting a Job", delete, name, cluster.namespace, propagation_policy="Background"
            )

    def close(self) -> None:
        with self._lock:
            self._closed = True
        in_parallel(self._delete, list(self._jobs))
        if self._docker:
            self._docker.close()
