"""The kinds of GPU in a cluster, from the labels of GPU Feature Discovery."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from kubernetes.utils import parse_quantity

from orchestrator.cuda import facts
from orchestrator.cuda.hardware import Hardware

GPU = "nvidia.com/gpu"

# The labels whose values, joined by dots, give a fact. Newer releases use the first spelling.
_DRIVER = (
    ("cuda.driver-version.full",),
    ("cuda.driver.major", "cuda.driver.minor", "cuda.driver.rev"),
)
_DRIVER_CUDA = (("cuda.runtime-version.full",), ("cuda.runtime.major", "cuda.runtime.minor"))
_PRODUCT = (("gpu.product",),)
_CAPABILITY = (("gpu.compute.major", "gpu.compute.minor"),)

Labels = Mapping[str, str]


def kinds(nodes: Sequence[Any], node_selector: Labels) -> dict[Hardware, Labels]:
    """Each kind of GPU, with the labels that select its nodes."""
    selectors: dict[Hardware, Labels] = {}
    most_gpus: dict[Hardware, int] = {}
    for node in nodes:
        labels = node["metadata"].get("labels", {})
        gpus = int(_allocatable(node, GPU))
        is_selected = node_selector.items() <= labels.items()
        if gpus and is_selected and not node["spec"].get("unschedulable"):
            kind, selector = _describe(labels)
            selectors[kind] = selector
            most_gpus[kind] = max(gpus, most_gpus.get(kind, 0))
    return {replace(kind, per_node=most_gpus[kind]): selectors[kind] for kind in selectors}


def could_ever_hold(nodes: Sequence[Any], resources: Mapping[str, Mapping[str, str]]) -> bool:
    """Whether some node is large enough for a pod. With no nodes to look at, one may be."""
    wanted = {**resources.get("limits", {}), **resources.get("requests", {})}
    for node in nodes:
        if all(_allocatable(node, name) >= parse_quantity(wanted[name]) for name in wanted):
            return True
    return not nodes


def _allocatable(node: Any, resource: str) -> Any:
    return parse_quantity(node["status"].get("allocatable", {}).get(resource, "0"))


def _describe(labels: Labels) -> tuple[Hardware, Labels]:
    selector: dict[str, str] = {}

    def read(spellings: Sequence[Sequence[str]]) -> str:
        used = _first_spelling(labels, spellings)
        selector.update(used)
        return ".".join(used.values())

    driver = read(_DRIVER)
    driver_cuda = read(_DRIVER_CUDA)
    if driver and not driver_cuda:
        driver_cuda = facts.cuda_level(driver) or ""
    memory = labels.get(f"{GPU}.memory", "")
    kind = Hardware(
        driver=driver,
        driver_cuda=driver_cuda,
        gpu=read(_PRODUCT).replace("-", " "),
        capability=read(_CAPABILITY),
        memory_mib=int(memory) if memory.isdigit() else 0,
    )
    return kind, selector


def _first_spelling(labels: Labels, spellings: Sequence[Sequence[str]]) -> Labels:
    for spelling in spellings:
        names = [f"nvidia.com/{name}" for name in spelling]
        if labels.get(names[0]):
            return {name: labels[name] for name in names if labels.get(name)}
    return {}
