"""The kinds of GPU in a cluster, from the labels of GPU Feature Discovery."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from kubernetes.utils import parse_quantity

from orchestrator.cuda import facts
from orchestrator.cuda.hardware import Hardware

GPU = "nvidia.com/gpu"
_PREFIX = "nvidia.com/"
_SPELLINGS = {
    "driver": (
        ["cuda.driver-version.full"],
        ["cuda.driver.major", "cuda.driver.minor", "cuda.driver.rev"],
    ),
    "driver_cuda": (["cuda.runtime-version.full"], ["cuda.runtime.major", "cuda.runtime.minor"]),
    "gpu": (["gpu.product"],),
    "capability": (["gpu.compute.major", "gpu.compute.minor"],),
}


def kinds(
    nodes: Sequence[Any], node_selector: Mapping[str, str]
) -> list[tuple[Hardware, dict[str, str]]]:
    """Each kind, with the labels that select its nodes."""
    found: dict[Hardware, tuple[int, dict[str, str]]] = {}
    for node in nodes:
        labels = node["metadata"].get("labels", {})
        gpus = int(node["status"].get("allocatable", {}).get(GPU, 0))
        if (
            gpus
            and not node["spec"].get("unschedulable")
            and node_selector.items() <= labels.items()
        ):
            kind, selector = _describe(labels)
            found[kind] = (max(gpus, found.get(kind, (0,))[0]), selector)
    return [(replace(kind, per_node=gpus), selector) for kind, (gpus, selector) in found.items()]


def _describe(labels: Mapping[str, str]) -> tuple[Hardware, dict[str, str]]:
    told: dict[str, str] = {}
    selector: dict[str, str] = {}
    for fact, spellings in _SPELLINGS.items():
        names = next((each for each in spellings if labels.get(_PREFIX + each[0])), [])
        used = {
            _PREFIX + name: labels[_PREFIX + name] for name in names if labels.get(_PREFIX + name)
        }
        told[fact] = ".".join(used.values())
        selector |= used
    memory = labels.get(f"{GPU}.memory", "")
    level = told["driver_cuda"] or (told["driver"] and facts.cuda_level(told["driver"])) or ""
    name = told["gpu"].replace("-", " ")
    return Hardware(
        told["driver"], level, name, told["capability"], int(memory) if memory.isdigit() else 0
    ), selector


def could_ever_hold(nodes: Sequence[Any], resources: Mapping[str, Mapping[str, str]]) -> bool:
    """Whether waiting can help. With no nodes to look at, it may."""
    wanted = {**resources.get("limits", {}), **resources.get("requests", {})}
    return not nodes or any(
        all(
            parse_quantity(node["status"].get("allocatable", {}).get(name, "0"))
            >= parse_quantity(amount)
            for name, amount in wanted.items()
        )
        for node in nodes
    )
