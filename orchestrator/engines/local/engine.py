"""The engine for a machine with no Docker."""

import platform

from orchestrator.engines import machine
from orchestrator.engines.interface import Description, Engine
from orchestrator.engines.local.builder import LocalBuilder
from orchestrator.engines.local.runner import LocalRunner
from orchestrator.engines.local.sessions import Sessions
from orchestrator.engines.resources import HostResources
from orchestrator.support.cancellation import Cancellation
from orchestrator.support.errors import EngineLost

_CONDA_PLATFORMS = {"x86_64": "linux-64", "aarch64": "linux-aarch64"}
_DESCRIPTION = Description(
    summary="local: no containers, toolkits from conda-forge", has_containers=False
)


def open_local(cancellation: Cancellation, *, jobs: int | None) -> Engine:
    """This machine, as an engine."""
    if platform.system() != "Linux" or platform.machine() not in _CONDA_PLATFORMS:
        raise EngineLost("the local engine needs Linux on x86-64 or Arm; use a Docker engine")
    conda_platform = _CONDA_PLATFORMS[platform.machine()]
    sessions = Sessions(conda_platform, cancellation)
    resources = HostResources("", machine.capacity, cancellation, jobs=jobs)
    return Engine(
        name="local",
        host="",
        builder=LocalBuilder(conda_platform, sessions, resources, cancellation),
        runner=LocalRunner(sessions, resources),
        describe=lambda: _DESCRIPTION,
        close=sessions.close,
    )
