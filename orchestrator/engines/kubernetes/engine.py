"""A Kubernetes cluster, as an engine."""

import logging

from orchestrator.engines.docker.engine import open_docker
from orchestrator.engines.interface import Builder, Description, Engine
from orchestrator.engines.kubernetes.builder import PrebuiltImages, PushingBuilder
from orchestrator.engines.kubernetes.client import Cluster
from orchestrator.engines.kubernetes.jobs import Jobs
from orchestrator.engines.kubernetes.runner import KubernetesRunner
from orchestrator.matrix.settings import Settings
from orchestrator.support.cancellation import Cancellation
from orchestrator.support.errors import EngineLost, InputError

logger = logging.getLogger(__name__)


def open_kubernetes(settings: Settings, cancellation: Cancellation, *, jobs: int | None) -> Engine:
    """`jobs` limits the builds. The setting `max_jobs` limits the pods."""
    _check(settings)
    cluster = Cluster(settings.kubernetes)
    cluster_jobs = Jobs(cluster, settings.kubernetes.max_jobs, cancellation)
    cluster_jobs.remove_leftovers()

    docker: Engine | None = None
    builder: Builder
    try:
        docker = open_docker(cancellation, jobs=jobs)
        builder = PushingBuilder(docker.builder, settings.registry)
    except EngineLost as error:
        logger.info("images must be in %s already, since %s", settings.registry, error)
        builder = PrebuiltImages(settings.registry)

    def close() -> None:
        cluster_jobs.close()
        if docker:
            docker.close()

    host = f"{settings.kubernetes.context or 'cluster'}/{cluster.namespace}"
    return Engine(
        name="kubernetes",
        host=host,
        builder=builder,
        runner=KubernetesRunner(cluster, cluster_jobs, settings.kubernetes, cancellation),
        describe=lambda: Description(summary=f"kubernetes {host}"),
        close=close,
    )


def _check(settings: Settings) -> None:
    if not settings.registry:
        raise InputError(
            "`engine: kubernetes` needs `registry`: a repository that the cluster can pull from"
        )
    if settings.gpus not in ("all", "auto", "none"):
        raise InputError(
            "the cluster chooses the GPUs, so `gpus` is all, auto or none; see kubernetes.max_jobs"
        )
