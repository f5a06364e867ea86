"""What this machine has."""

import os
from pathlib import Path

from orchestrator.support.frozen import frozen

_NVIDIA_VENDOR = "0x10de"
_DISPLAY_CLASS = "0x03"
# WSL and some sandboxes show a GPU without showing the PCI bus.
_SIGNS_OF_A_GPU = ("/dev/nvidiactl", "/usr/lib/wsl/lib/nvidia-smi")


@frozen
class Capacity:
    """The size of a host."""

    cores: int
    memory_bytes: int


def capacity() -> Capacity:
    """The cores that this process may use, and the machine's memory."""
    return Capacity(
        cores=len(os.sched_getaffinity(0)),
        memory_bytes=os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"),
    )


def has_nvidia_gpu() -> bool:
    """Whether the hardware is there, whatever the state of its driver."""
    if any(map(os.path.exists, _SIGNS_OF_A_GPU)):
        return True
    for device in Path("/sys/bus/pci/devices").glob("*"):
        is_nvidia = (device / "vendor").read_text().startswith(_NVIDIA_VENDOR)
        if is_nvidia and (device / "class").read_text().startswith(_DISPLAY_CLASS):
            return True
    return False
