"""Look-ups in the data files. A toolkit or driver that they lack gets None, never an error."""

import csv
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from orchestrator.support import selectors, versions

LIBRARIES = ("cublas", "cusparse", "cufft", "cusolver", "curand")


@dataclass(frozen=True)
class Release:
    version: str
    driver: str
    components: Mapping[str, str]


@dataclass(frozen=True)
class Toolkit:
    minor: str
    gcc: int
    clang: int
    compat_branches: tuple[int, ...] | None
    image: str
    systems: tuple[str, ...]


def _rows(name: str) -> list[dict[str, str]]:
    lines = (Path(__file__).parent / "data" / name).read_text(encoding="utf-8").splitlines()
    return list(csv.DictReader(line for line in lines if not line.startswith("#")))


@cache
def releases() -> Mapping[str, Release]:
    return {
        row["release"]: Release(
            row["release"],
            row["driver"],
            {name: row[name] for name in ("nvcc", *LIBRARIES) if row[name]},
        )
        for row in _rows("releases.csv")
    }


@cache
def toolkits() -> Mapping[str, Toolkit]:
    return {
        row["minor"]: Toolkit(
            row["minor"],
            int(row["gcc"]),
            int(row["clang"]),
            None
            if row["compat_branches"] == "?"
            else tuple(map(int, row["compat_branches"].split())),
            row["image"],
            tuple(row["systems"].split()),
        )
        for row in _rows("toolkits.csv")
    }


@cache
def _architectures() -> list[dict[str, str]]:
    return _rows("architectures.csv")


def toolkit(cuda: str) -> Toolkit | None:
    return toolkits().get(versions.minor_of(cuda))


def newest_toolkit() -> Toolkit:
    return list(toolkits().values())[-1]


def is_newer_than_data(cuda: str) -> bool:
    return versions.parse(cuda)[:2] > versions.parse(newest_toolkit().minor)


@cache
def first_driver(cuda: str) -> str | None:
    """The first driver that supports all of this minor toolkit."""
    minor = versions.minor_of(cuda)
    return next(
        (each.driver for each in releases().values() if versions.minor_of(each.version) == minor),
        None,
    )


@cache
def minor_version_floor(major: int) -> str | None:
    return next((row["driver"] for row in _rows("drivers.csv") if int(row["major"]) == major), None)


def driver_at_least(driver: str, floor: str) -> bool:
    """A driver named by its branch alone stands for the newest of that branch."""
    fields = versions.parse(driver)
    return fields >= versions.parse(floor)[: len(fields)]


@cache
def cuda_level(driver: str) -> str | None:
    """The newest toolkit that a driver supports in full; None for a branch newer than the data."""
    if versions.parse(driver)[:1] > versions.parse(first_driver(newest_toolkit().minor) or "")[:1]:
        return None
    supported = [
        minor for minor in toolkits() if driver_at_least(driver, first_driver(minor) or "")
    ]
    return supported[-1] if supported else "10.1"


@cache
def targets(cuda: str, embedded: bool = False) -> tuple[int, ...]:
    """The architectures that a toolkit compiles for."""
    minor = versions.parse(cuda)[:2]
    return tuple(
        int(row["arch"])
        for row in _architectures()
        if versions.parse(row["first"]) <= minor <= versions.parse(row["last"] or cuda)
        and (embedded or not row["embedded"])
    )


def last_toolkit_for(arch: int) -> str | None:
    return next((row["last"] or None for row in _architectures() if int(row["arch"]) == arch), None)


def capability_of(gpu_name: str) -> str:
    """`9.0` for `NVIDIA H100 80GB HBM3`; empty for a model that is not listed."""
    for row in _architectures():
        if any(
            selectors.value_matches("gpu", model, gpu_name)
            for model in row["gpus"].split("|")
            if model
        ):
            return f"{row['arch'][:-1]}.{row['arch'][-1]}"
    return ""


def image_version(cuda: str) -> str:
    """The three fields that nvidia/cuda tags need."""
    if cuda.count(".") > 1:
        return cuda
    known = toolkit(cuda)
    return known.image if known else f"{cuda}.0"


def default_system(cuda: str) -> str:
    known = toolkit(cuda)
    if known and known.systems:
        return known.systems[0]
    return "ubuntu18.04" if versions.parse(cuda) < (11,) else "ubuntu24.04"


def missing_tag(image: str) -> str:
    """Why an nvidia/cuda tag is not expected to exist; empty for any other image."""
    repository, _, tag = image.rpartition(":")
    cuda, system = tag.partition("-")[0], tag.rpartition("-")[2]
    if (
        repository.split("/")[-2:] != ["nvidia", "cuda"]
        or not versions.is_version(cuda)
        or is_newer_than_data(cuda)
    ):
        return ""
    known = toolkit(cuda)
    if not known or not known.systems:
        return f"NVIDIA publishes no images of CUDA {versions.minor_of(cuda)}"
    if system not in known.systems:
        return f"NVIDIA publishes no CUDA {known.minor} image for {system}; it has {', '.join(known.systems[:3])}"
    return ""


@cache
def releases_with(component: str, version: str) -> tuple[str, ...]:
    """The releases that ship this version of nvcc or a library. A version may lack its last field."""
    return tuple(
        each.version
        for each in releases().values()
        if f"{each.components.get(component)}.".startswith(f"{version}.")
    )
