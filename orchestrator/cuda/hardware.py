"""GPUs and their driver, as nvidia-smi reports them, and the choice among them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from orchestrator.cuda import facts
from orchestrator.support import versions
from orchestrator.support.errors import EngineError
from orchestrator.support.text import one_line

SURVEY_FIELDS = "index,uuid,driver_version,memory.total,memory.free,name"
_ROW = re.compile(
    r"^([^,\n]+), (\d+), (GPU-[\w-]+), ([\d.]+), ([^,\n]+), ([^,\n]+), (.+)$", re.MULTILINE
)
_LISTED = re.compile(
    r"^GPU (\d+):|^\s+MIG (\S+)\s+Device\s+(\d+): \(UUID: (MIG-[\w/-]+)\)", re.MULTILINE
)
_SELECTION = re.compile(
    r"all|none|auto|(?:count=)?[1-9]\d*|count=all|device=[\w:/,-]+|(?:GPU|MIG)-[\w/,-]+"
)


@dataclass(frozen=True)
class Device:
    index: str  # "0", or "0:1" for a MIG device
    uuid: str
    free_mib: int = 0


@dataclass(frozen=True)
class Hardware:
    """A host's GPUs of one kind. With no driver, it stands for a host whose GPUs are unknown or unused."""

    driver: str = ""
    driver_cuda: str = ""
    gpu: str = ""
    capability: str = ""
    memory_mib: int = 0
    devices: tuple[Device, ...] = ()
    per_node: int = 0  # in a cluster, where devices only count sessions

    @property
    def most_at_once(self) -> int:
        return self.per_node or len(self.devices)

    @property
    def arch(self) -> int | None:
        return int(self.capability.replace(".", "")) if self.capability else None

    @property
    def is_consumer(self) -> bool:
        return bool(re.search(r"geforce|titan|\b[GR]TX [0-9]0[5-9]0\b", self.gpu, re.IGNORECASE))


def parse_survey(output: str) -> list[Hardware]:
    """One entry for each device; a GPU that is cut into MIG devices is replaced by them."""
    level = re.search(r"CUDA (?:UMD )?Version\s*:\s*(\d+\.\d+)", output, re.IGNORECASE)
    found = []
    for capability, index, uuid, driver, total, free, name in _ROW.findall(output):
        whole = Hardware(
            driver=driver,
            driver_cuda=level[1] if level else facts.cuda_level(driver) or "",
            gpu=name.strip(),
            capability=capability
            if re.fullmatch(r"\d+\.\d", capability)
            else facts.capability_of(name),
            memory_mib=_number(total),
            devices=(Device(index, uuid, _number(free)),),
        )
        found += _mig_devices(whole, output) or [whole]
    if not found:
        raise EngineError(f"nvidia-smi shows no GPU: {one_line(output) or 'it printed nothing'}")
    return found


def _number(field: str) -> int:
    return int(field) if field.isdigit() else 0


def _mig_devices(whole: Hardware, output: str) -> list[Hardware]:
    parts, parent = [], ""
    for gpu, profile, index, uuid in _LISTED.findall(output):
        parent = gpu or parent
        if uuid and parent == whole.devices[0].index:
            memory = 1024 * sum(map(int, re.findall(r"(\d+)gb", profile)))
            device = Device(f"{parent}:{index}", uuid, memory)
            parts.append(
                replace(
                    whole, gpu=f"{whole.gpu} MIG {profile}", memory_mib=memory, devices=(device,)
                )
            )
    return parts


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
        found = [
            each
            for each in found
            if any(_is_named(each, name.strip()) for name in visible.split(","))
        ]
        if not found:
            raise EngineError(f"CUDA_VISIBLE_DEVICES={visible} hides every GPU; unset it")
    if versions.is_version(selection):
        if int(selection) > len(found):
            raise EngineError(f"gpus asks for {selection} GPUs, but there are only {len(found)}")
        found = found[: int(selection)]
    elif selection not in ("all", "auto"):
        names = selection.removeprefix("device=").split(",")
        for name in names:
            if not any(_is_named(each, name) for each in found):
                present = ", ".join(each.devices[0].index for each in found)
                raise EngineError(
                    f"gpus names device {name}, but the devices that may be used are {present}"
                )
        found = [each for each in found if any(_is_named(each, name) for name in names)]
    kinds: dict[Hardware, list[Device]] = {}
    for each in found:
        kinds.setdefault(replace(each, devices=()), []).extend(each.devices)
    return [replace(kind, devices=tuple(devices)) for kind, devices in kinds.items()]


def _is_named(hardware: Hardware, name: str) -> bool:
    device = hardware.devices[0]
    return name in (device.index, device.index.partition(":")[0]) or (
        len(name) > 4 and device.uuid.startswith(name)
    )
