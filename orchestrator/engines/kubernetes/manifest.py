"""The Job that holds one session."""

import math
from collections.abc import Mapping
from typing import Any

from orchestrator.build.recipe import SCRATCH
from orchestrator.engines.base import Request
from orchestrator.engines.kubernetes.nodes import GPU
from orchestrator.support import owner

OWNER = owner.LABEL
STARTED = f"{SCRATCH}/started"
_SECONDS_TO_CONNECT = 45
_SECONDS_KEPT = 20


def job(
    name: str, image: str, always_pull: bool, request: Request, selector: Mapping[str, str]
) -> dict[str, Any]:
    settings = request.cell.settings
    cluster = settings.kubernetes
    lifetime = math.ceil(request.lifetime)
    limits = {
        **({"memory": str(settings.memory)} if settings.memory else {}),
        **cluster.resources.get("limits", {}),
        **({GPU: str(len(request.devices))} if request.devices else {}),
    }
    # It ends soon if nobody connects, so that a killed run's queued pods hold no GPU.
    keeper = f"sleep {_SECONDS_TO_CONNECT} && [ -e {STARTED} ] && sleep {lifetime}; exit 0"
    container = {
        "name": "suite",
        "image": image,
        "imagePullPolicy": "Always" if always_pull else "IfNotPresent",
        "command": ["/bin/sh", "-c", keeper],
        "env": [] if request.devices else [{"name": "NVIDIA_VISIBLE_DEVICES", "value": "void"}],
        "resources": {"limits": limits, "requests": cluster.resources.get("requests", {})},
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "capabilities": {"drop": ["NET_RAW", "MKNOD"]},
        },
        "volumeMounts": [{"name": "shm", "mountPath": "/dev/shm"}],
    }
    tolerations = [
        {
            key: int(value) if key == "tolerationSeconds" and value.isdigit() else value
            for key, value in each.items()
        }
        for each in cluster.tolerations
    ]
    if request.devices:
        tolerations.append({"key": GPU, "operator": "Exists", "effect": "NoSchedule"})
    metadata = {
        "labels": {OWNER: owner.this_process()},
        "annotations": {"orchestrate.cell": request.cell.id, "orchestrate.suite": request.suite},
    }
    pod = {
        "restartPolicy": "Never",
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,
        "terminationGracePeriodSeconds": 1,
        "nodeSelector": {**cluster.node_selector, **selector},
        "tolerations": tolerations,
        "imagePullSecrets": [{"name": each} for each in cluster.pull_secrets],
        "containers": [container],
        "volumes": [
            {"name": "shm", "emptyDir": {"medium": "Memory", "sizeLimit": str(settings.shm_size)}}
        ],
        **({"runtimeClassName": cluster.runtime_class} if cluster.runtime_class else {}),
    }
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": name, **metadata},
        "spec": {
            "backoffLimit": 0,
            "activeDeadlineSeconds": math.ceil(cluster.queue_timeout)
            + lifetime
            + _SECONDS_TO_CONNECT,
            "ttlSecondsAfterFinished": _SECONDS_KEPT,
            "template": {"metadata": metadata, "spec": pod},
        },
    }
