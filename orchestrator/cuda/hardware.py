"""GPUs and their driver, as nvidia-smi reports them, and the choice among them."""

import re
from collections.abc import Sequence
from dataclasses import replace

from orchestrator.cuda import facts
from orchestrator.support.errors import EngineError
from orchestrator.support.frozen import frozen
from orchestrator.support.text import one_line

SURVEY_FIELDS = "index,uuid,driver_version,memory.total,memory.free,name"

_GPU_ROW = re.compile(
    r"^(?P<capability>[^,\n]+), (?P<index>\d+), (?P<uuid>GPU-[\w-]+), (?P<driver>[\d.]+), "
    r"(?P<total>[^,\n]+), (?P<free>[^,\n]+), (?P<name>.+)$",
    re.MULTILINE,
)
_LISTED_GPU = re.compile(r"GPU (\d+):")
_LISTED_MIG_DEVICE = re.compile(r"\s+MIG (\S+)\s+Device\s+(\d+): \(UUID: (MIG-[\w/-]+)\)")
_CUDA_LEVEL = re.compile(r"CUDA (?:UMD )?Version\s*:\s*(\d+\.\d+)", re.IGNORECASE)
_CONSUMER_MODEL = re.compile(r"geforce|titan|\b[GR]TX [0-9]0[5-9]0\b", re.IGNORECASE)
_SELECTION = re.compile(
    r"all|none|auto|(?:count=)?[1-9]\d*|count=all|device=[\w:/,-]+|(?:GPU|MIG)-[\w/,-]+"
)


@frozen
class Device:
    """One GPU, or one MIG device of a GPU."""

    index: str  # "0", or "0:1" for a MIG device
    uuid: str
    free_mib: int = 0


@frozen
class Hardware:
    """A host's GPUs of one kind. With no driver, a host whose GPUs are unknown or unused."""

    driver: str = ""
    driver_cuda: str = ""  # the newest toolkit that the driver supports in full
    gpu: str = ""
    capability: str = ""  # "9.0"
    memory_mib: int = 0
    devices: tuple[Device, ...] = ()
    per_node: int = 0  # in a cluster, which chooses the devices itself

    @property
    def most_at_once(self) -> int:
        """How many GPUs one session can be given."""
        return self.per_node or len(self.devices)

    @property
    def arch(self) -> int | None:
        """90 for compute capability 9.0."""
        if not self.capability:
            return None
        return int(self.capability.replace(".", ""))

    @property
    def is_consumer(self) -> bool:
        return _CONSUMER_MODEL.search(self.gpu) is not None


def parse_survey(output: str) -> list[Hardware]:
    """One entry for each device. A GPU that is cut into MIG devices is replaced by them."""
    found = []
    for row in _GPU_ROW.finditer(output):
        device = Device(index=row["index"], uuid=row["uuid"], free_mib=_mebibytes(row["free"]))
        whole_gpu = Hardware(
            driver=row["driver"],
            driver_cuda=_cuda_level(output, row["driver"]),
            gpu=row["name"].strip(),
            capability=_capability(row["capability"], row["name"]),
            memory_mib=_mebibytes(row["total"]),
            devices=(device,),
        )
        found += _mig_devices(whole_gpu, output) or [whole_gpu]
    if not found:
        raise EngineError(f"nvidia-smi shows no GPU: {one_line(output) or 'it printed nothing'}")
    return found


def _cuda_level(output: str, driver: str) -> str:
    if level := _CUDA_LEVEL.search(output):
        return level[1]
    return facts.cuda_level(driver) or ""


def _capability(field: str, gpu_name: str) -> str:
    """Drivers before 510 do not report it, so it is then looked up by the GPU's model."""
    if re.fullmatch(r"\d+\.\d", field):
        return field
    return facts.capability_of(gpu_name)


def _mebibytes(field: str) -> int:
    """A GPU that shares the host's memory reports [N/A]."""
    return int(field) if field.isdigit() else 0


def _mig_devices(whole_gpu: Hardware, output: str) -> list[Hardware]:
    """`nvidia-smi -L` lists a GPU's MIG devices below it."""
    found = []
    parent = ""
    for line in output.splitlines():
        if gpu := _LISTED_GPU.match(line):
            parent = gpu[1]
        listed = _LISTED_MIG_DEVICE.match(line)
        if listed and parent == whole_gpu.devices[0].index:
            profile, index, uuid = listed.groups()
            memory_mib = 1024 * sum(map(int, re.findall(r"(\d+)gb", profile)))
            device = Device(index=f"{parent}:{index}", uuid=uuid, free_mib=memory_mib)
            name = f"{whole_gpu.gpu} MIG {profile}"
            found.append(replace(whole_gpu, gpu=name, memory_mib=memory_mib, devices=(device,)))
    return found


def check_selection(text: str) -> str:
    """Docker's spellings of --gpus, and `none` and `auto`."""
    selection = text.strip().strip('"').replace(" ", "")
    if not _SELECTION.fullmatch(selection):
        raise ValueError(
            f"{text!r} selects no GPUs; use all, none, auto, a count, device=0,1 or a UUID"
        )
    return selection.removeprefix("count=")


def allowed(found: Sequence[Hardware], selection: str, visible: str | None) -> list[Hardware]:
    """The devices that `gpus` and the runner's CUDA_VISIBLE_DEVICES both allow, grouped by kind."""
    if visible is not None:
        found = _named(found, visible.split(","))
        if not found:
            raise EngineError(f"CUDA_VISIBLE_DEVICES={visible} hides every GPU; unset it")
    return _grouped_by_kind(_selected(found, selection))


def _selected(found: Sequence[Hardware], selection: str) -> Sequence[Hardware]:
    if selection in ("all", "auto"):
        return found
    if selection.isdigit():
        if int(selection) > len(found):
            raise EngineError(f"gpus asks for {selection} GPUs, but there are only {len(found)}")
        return found[: int(selection)]
    names = selection.removeprefix("device=").split(",")
    for name in names:
        if not _named(found, [name]):
            present = ", ".join(hardware.devices[0].index for hardware in found)
            raise EngineError(
                f"gpus names device {name}, but the devices that may be used are {present}"
            )
    return _named(found, names)


def _named(found: Sequence[Hardware], names: Sequence[str]) -> list[Hardware]:
    named = []
    for hardware in found:
        if any(_has_name(hardware.devices[0], name.strip()) for name in names):
            named.append(hardware)
    return named


def _has_name(device: Device, name: str) -> bool:
    """A device goes by its index, by that of the GPU it is part of, or by the start of its UUID."""
    gpu_index = device.index.partition(":")[0]
    starts_its_uuid = len(name) > len("GPU-") and device.uuid.startswith(name)
    return name in (device.index, gpu_index) or starts_its_uuid


def _grouped_by_kind(found: Sequence[Hardware]) -> list[Hardware]:
    devices_by_kind: dict[Hardware, list[Device]] = {}
    for hardware in found:
        kind = replace(hardware, devices=())
        devices_by_kind.setdefault(kind, []).extend(hardware.devices)
    return [replace(kind, devices=tuple(devices)) for kind, devices in devices_by_kind.items()]
