"""What this machine has."""

import os
from pathlib import Path

_NVIDIA = "0x10de"
_DISPLAY_CLASS = "0x03"


def capacity() -> tuple[int, int]:
    """Cores, and bytes of memory."""
    return len(os.sched_getaffinity(0)), os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def has_nvidia_gpu() -> bool:
    """Whatever the state of its driver."""
    # WSL and some sandboxes show a GPU without showing the bus.
    return any(
        Path(path).exists() for path in ("/dev/nvidiactl", "/usr/lib/wsl/lib/nvidia-smi")
    ) or any(
        (device / "vendor").read_text().startswith(_NVIDIA)
        and (device / "class").read_text().startswith(_DISPLAY_CLASS)
        for device in Path("/sys/bus/pci/devices").glob("*")
    )
