"""Finds an engine's GPUs by running nvidia-smi in a container, and asks for them in its way."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from docker.types import DeviceRequest
from docker.utils import version_lt

from orchestrator.cuda import hardware
from orchestrator.cuda.hardware import Device, Hardware
from orchestrator.engines import machine
from orchestrator.engines.docker.client import Connection
from orchestrator.engines.docker.containers import Containers, ContainerSpec
from orchestrator.engines.docker.errors import Refusal, engine_said, explain, translated
from orchestrator.engines.docker.store import Store
from orchestrator.engines.interface import Survey
from orchestrator.session.shell import QUERY_SECONDS
from orchestrator.session.survey import survey_gpus
from orchestrator.support.errors import EngineError, EngineLost, NoGpu

# Patterns of an engine's own words.
_NO_GPU_REQUESTS = "could not select device driver|no known GPU vendor|Runtime Hook directly"
_NO_DRIVER = f"{_NO_GPU_REQUESTS}|driver not loaded|load library failed|CDI devices"
_NO_CDI_DEVICE = "CDI|nvidia.com/gpu"

_IMAGES_TRIED = 3
_SMALLEST_GLIBC_IMAGE = 2**25
_FIRST_API_WITH_DEVICE_LIST = "1.50"
_PODMAN_HINT = "Podman takes GPU requests through its socket from 5.4 on, with CDI"


class Gpus:
    """One engine's GPUs."""

    def __init__(self, connection: Connection, containers: Containers, store: Store) -> None:
        self._connection = connection
        self._containers = containers
        self._store = store
        # Podman accepts Docker's GPU request, and silently attaches nothing.
        self._uses_cdi = connection.is_podman

    def survey(self, selection: str, images: Sequence[str], *, may_pull: bool) -> Survey:
        try:
            found = self._find_all(images, may_pull)
        except EngineLost:
            raise
        except EngineError as error:
            return Survey(why_none=self._why_none(error), is_gpuless=self._is_gpuless(error))
        visible = None
        if self._connection.is_unix_socket:
            visible = os.environ.get("CUDA_VISIBLE_DEVICES")
        try:
            return Survey(kinds=tuple(hardware.allowed(found, selection, visible)))
        except EngineError as error:
            return Survey(why_none=str(error), is_gpuless=self._is_gpuless(error))

    def attach(self, spec: ContainerSpec, devices: Sequence[Device]) -> ContainerSpec:
        """The same container, with these GPUs."""
        if not devices:
            return spec
        if self._uses_cdi:
            return self._attach_by_cdi(spec, [device.index for device in devices])
        uuids = [device.uuid for device in devices]
        return replace(spec, gpu_requests=[DeviceRequest(capabilities=[["gpu"]], device_ids=uuids)])

    def _attach_all(self, spec: ContainerSpec) -> ContainerSpec:
        if self._uses_cdi:
            return self._attach_by_cdi(spec, ["all"])
        return replace(spec, gpu_requests=[DeviceRequest(capabilities=[["gpu"]], count=-1)])

    def _attach_by_cdi(self, spec: ContainerSpec, names: Sequence[str]) -> ContainerSpec:
        device_ids = [f"nvidia.com/gpu={name}" for name in names]
        spec = replace(spec, gpu_requests=[DeviceRequest(driver="cdi", device_ids=device_ids)])
        if self._connection.is_podman:  # SELinux would keep the container from the devices
            return replace(spec, security_options=["label=disable"])
        return spec

    def _find_all(self, images: Sequence[str], may_pull: bool) -> list[Hardware]:
        failure = EngineError("the engine has no image to run nvidia-smi in")
        for image in self._images_to_try(images, may_pull):
            try:
                return self._run_nvidia_smi(image)
            except EngineError as error:
                if isinstance(error, EngineLost) or engine_said(error, _NO_DRIVER):
                    raise  # another image would do no better
                failure = error
        raise failure

    def _run_nvidia_smi(self, image: str) -> list[Hardware]:
        spec = ContainerSpec(
            image=image, lifetime=QUERY_SECONDS, env={"NVIDIA_DISABLE_REQUIRE": "1"}, network="none"
        )
        try:
            with self._containers.running(self._attach_all(spec)) as container:
                output = survey_gpus(container.shell)
        except Refusal as error:
            may_need_cdi = not self._uses_cdi and engine_said(error, _NO_GPU_REQUESTS)
            if not (may_need_cdi and self._has_cdi_gpus()):
                raise
            self._uses_cdi = True
            return self._run_nvidia_smi(image)
        if "NVML" in output and "GPU-" not in output:
            raise EngineError(explain(output))
        try:
            return hardware.parse_survey(output)
        except EngineError as error:
            raise NoGpu(str(error)) from error

    def _has_cdi_gpus(self) -> bool:
        with translated("asking for the engine's devices"):
            info = self._connection.api.newest_info()
        if version_lt(self._connection.version["ApiVersion"], _FIRST_API_WITH_DEVICE_LIST):
            return bool(info.get("CDISpecDirs"))
        devices = info.get("DiscoveredDevices") or []
        return any(device["ID"].startswith("nvidia.com/gpu") for device in devices)

    def _images_to_try(self, wanted: Sequence[str], may_pull: bool) -> Iterator[str]:
        """Any image with glibc will do, so a cell that proves incompatible costs no pull."""
        if wanted and (first := self._store.find(wanted[0])):
            yield first.id
        present = self._named_images(wanted)
        yield from present[:_IMAGES_TRIED]
        if may_pull and wanted:
            try:
                yield self._pull_one(wanted[:_IMAGES_TRIED])
            except Refusal:
                if not present:
                    raise

    def _named_images(self, wanted: Sequence[str]) -> list[str]:
        """The ids of the engine's images, with the likeliest to run nvidia-smi first."""

        def rank(image: Any) -> tuple[bool, bool, int]:
            is_foreign = set(image["RepoTags"]).isdisjoint(wanted)
            return is_foreign, image["Size"] < _SMALLEST_GLIBC_IMAGE, image["Size"]

        with translated("listing images"):
            images = self._connection.api.images()
        named = [image for image in images if set(image.get("RepoTags") or []) - {"<none>:<none>"}]
        return [image["Id"] for image in sorted(named, key=rank)]

    def _pull_one(self, references: Sequence[str]) -> str:
        refusals = []
        for reference in references:
            if "nvidia/cuda:" in reference:
                # The base flavour is small, and its layers are the first of the devel image.
                reference = reference.replace("-devel-", "-base-")
            try:
                if not self._store.find(reference):
                    self._store.registries.pull(reference)
                return reference
            except Refusal as error:
                refusals.append(error)
        raise refusals[0]

    def _why_none(self, error: EngineError) -> str:
        got_no_device = isinstance(error, NoGpu) or engine_said(error, _NO_CDI_DEVICE)
        if self._connection.is_podman and got_no_device:
            return f"{error}; {_PODMAN_HINT}"
        return str(error)

    def _is_gpuless(self, error: EngineError) -> bool:
        if self._connection.is_this_machine:
            return not machine.has_nvidia_gpu()
        return engine_said(error, _NO_DRIVER)
