"""One Docker or Podman endpoint."""

import os
import platform
import re
import threading
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from docker.types import DeviceRequest

from orchestrator.build.recipe import Base, Recipe
from orchestrator.cuda import hardware
from orchestrator.cuda.hardware import Device, Hardware
from orchestrator.engines import machine
from orchestrator.engines.base import Image, Job, Request
from orchestrator.engines.docker import registry, terminal
from orchestrator.engines.docker.client import Connection, explain, translated
from orchestrator.engines.docker.containers import Attached, Containers
from orchestrator.engines.docker.images import Images
from orchestrator.engines.docker.store import Store
from orchestrator.engines.shell import QUERY_SECONDS, Shell
from orchestrator.support.errors import EngineError, EngineLost
from orchestrator.support.log import Log
from orchestrator.support.once import Once

_NO_GPU_SUPPORT = ("could not select device driver", "no known GPU vendor", "Runtime Hook directly")
_NO_DRIVER = (*_NO_GPU_SUPPORT, "driver not loaded", "load library failed", "CDI devices")
_OTHER_IMAGES_TRIED = 3
_START_VARIABLES = ("NVIDIA_DISABLE_REQUIRE", "NVIDIA_DRIVER_CAPABILITIES")


class DockerEngine:
    schedules_gpus = False

    def __init__(self, host: str = "") -> None:
        self.host = host
        self._connection = Connection(host)
        self.api = self._connection.api
        with translated("asking for the engine's version"):
            self.version = self.api.version()
        components = [each["Name"].lower() for each in self.version.get("Components") or []]
        self.name = "podman" if any("podman" in each for each in components) else "docker"
        # Podman accepts Docker's GPU request and silently attaches nothing.
        self._cdi = self.name == "podman"
        self.containers = Containers(self.api)
        self.store = Store(self.containers, self._connection.patient_api)
        self._images = Images(self.store)
        self._pushed: Once[None] = Once()
        self._sweep = threading.Thread(target=self.containers.remove_leftovers, daemon=True)
        self._sweep.start()

    def survey(self, selection: str, images: Sequence[str], may_pull: bool) -> list[Hardware]:
        failure = EngineError("the engine has no image to run nvidia-smi in")
        for image in self._survey_images(images, may_pull):
            try:
                found = hardware.parse_survey(self._run_smi(image))
            except EngineError as error:
                failure = error
                if isinstance(error, EngineLost) or any(sign in str(error) for sign in _NO_DRIVER):
                    break
            else:
                visible = (
                    os.environ.get("CUDA_VISIBLE_DEVICES")
                    if self._connection.is_this_machine
                    else None
                )
                return hardware.allowed(found, selection, visible)
        if self.name == "podman" and re.search("CDI|shows no GPU", str(failure)):
            raise type(failure)(
                f"{failure}; Podman takes GPU requests through its socket from 5.4 on, with CDI"
            )
        raise failure

    def _survey_images(self, wanted: Sequence[str], may_pull: bool) -> Iterator[str]:
        """Any image with glibc will do, so nothing is pulled for a cell that may turn out incompatible."""
        first = wanted and registry.inspect(self.api, wanted[0])
        if first:
            yield first["Id"]
        with translated("listing images"):
            present = [
                each
                for each in self.api.images()
                if set(each.get("RepoTags") or []) - {"<none>:<none>"}
            ]
        present.sort(
            key=lambda each: (
                set(each["RepoTags"]).isdisjoint(wanted),
                each["Size"] < 2**25,
                each["Size"],
            )
        )
        yield from (each["Id"] for each in present[:_OTHER_IMAGES_TRIED])
        failure = None
        for reference in wanted[:_OTHER_IMAGES_TRIED] if may_pull else ():
            # The base flavour is small, and its layers are the first of the devel image.
            small = (
                reference.replace("-devel-", "-base-") if "nvidia/cuda:" in reference else reference
            )
            try:
                if not registry.inspect(self.api, small):
                    registry.pull(self.store.api, small)
            except EngineError as error:
                failure = failure or error
            else:
                yield small
                return
        if failure and not present:
            raise failure

    def _run_smi(self, image: str) -> str:
        try:
            options = {
                "env": {"NVIDIA_DISABLE_REQUIRE": "1"},
                "network_mode": "none",
                **self._gpu_options(None),
            }
            shell, _ = self.containers.session(image, QUERY_SECONDS, **options)
        except EngineError as error:
            if (
                self._cdi
                or not any(sign in str(error) for sign in _NO_GPU_SUPPORT)
                or not self._has_cdi_gpus()
            ):
                raise
            self._cdi = True
            return self._run_smi(image)
        with shell:
            output = shell.ask(hardware.SURVEY_SCRIPT)
        if "NVML" in output and "GPU-" not in output:
            raise EngineError(explain(output))
        return output

    def _has_cdi_gpus(self) -> bool:
        with translated("asking for the engine's devices"):
            info = self.api.info()
        if "DiscoveredDevices" in info:
            return any(
                each["ID"].startswith("nvidia.com/gpu") for each in info["DiscoveredDevices"]
            )
        # Engines list their devices from 28.2 on, and leave the list out when it is empty.
        return bool(info.get("CDISpecDirs")) and self.api.api_version < "1.50"

    def lacks_gpus(self, error: Exception) -> bool:
        if isinstance(error, EngineLost) or (
            self._connection.is_this_machine and machine.has_nvidia_gpu()
        ):
            return False
        return self._connection.is_this_machine or any(sign in str(error) for sign in _NO_DRIVER)

    def _gpu_options(self, devices: Sequence[Device] | None) -> dict[str, Any]:
        """None asks for all, as `--gpus all` does."""
        if devices is not None and not devices:
            return {}
        if self._cdi:
            names = (
                [f"nvidia.com/gpu={each.index}" for each in devices]
                if devices
                else ["nvidia.com/gpu=all"]
            )
            selinux = ["label=disable"] if self.name == "podman" else []
            return {
                "device_requests": [DeviceRequest(driver="cdi", device_ids=names)],
                "security_opt": selinux,
            }
        choice = {"device_ids": [each.uuid for each in devices]} if devices else {"count": -1}
        return {"device_requests": [DeviceRequest(capabilities=[["gpu"]], **choice)]}

    def describe(self) -> tuple[str, Path | None]:
        with translated("asking about the engine"):
            storage = (
                Path(self.api.info()["DockerRootDir"]) if self._connection.is_this_machine else None
            )
        return f"{self.name} {self.version['Version']} {self.host}".strip(), storage

    def capacity(self) -> tuple[int, int]:
        # Asking is slow, and needless where the engine shares this machine's kernel.
        if (
            self._connection.is_this_machine
            and self.version.get("KernelVersion") == platform.release()
        ):
            return machine.capacity()
        with translated("asking for the engine's size"):
            info = self.api.info()
        return info["NCPU"], info["MemTotal"]

    def base(self, recipe: Recipe, job: Job) -> Base:
        return self.store.base(recipe, job)

    def bake(self, recipe: Recipe, base: Base, job: Job) -> Image:
        return self._images.bake(recipe, base, job)

    def push(self, image: Image, recipe: Recipe, repository: str, log: Log) -> str:
        tag = image.reference.rpartition(":")[2]
        built = [unit for unit in recipe.units if unit.name in image.roots]
        for name in (tag, recipe.tag(recipe.base_by_name, built)):
            self._pushed.get(
                (repository, name),
                partial(registry.push, self.store.api, image.digest, repository, name, log),
            )
        return f"{repository}:{tag}"

    def _options(self, request: Request) -> dict[str, Any]:
        settings = request.cell.settings
        return {
            # The container toolkit reads these when the container starts.
            "env": {
                name: value for name, value in settings.env.items() if name in _START_VARIABLES
            },
            "shm_size": settings.shm_size,
            "mem_limit": settings.memory,
            "memswap_limit": settings.memory,
            "network_mode": settings.network or None,
            **self._gpu_options(request.devices),
        }

    def start(self, image: Image, request: Request) -> Shell:
        return self.containers.session(
            image.digest, request.lifetime, bool(request.devices), **self._options(request)
        )[0]

    def interact(
        self, image: Image, request: Request, script: str, passed: Mapping[str, str]
    ) -> int:
        options = self._options(request)
        options["env"] |= passed
        command, has_terminal = ["/bin/sh", "-c", script], terminal.is_terminal()
        container = self.containers.create(
            image.digest, command, request.lifetime, terminal=has_terminal, **options
        )
        with translated("the shell"):
            channel = Attached(self.containers, container, bool(request.devices))
        return terminal.converse(self.api, channel)

    def close(self) -> None:
        self._sweep.join(1)
        self.containers.close()
        self._connection.close()
