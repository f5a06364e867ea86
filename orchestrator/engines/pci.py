"""Whether this machine has NVIDIA hardware, whatever the state of its driver."""

from pathlib import Path

_NVIDIA = "0x10de"
_DISPLAY_CLASS = "0x03"


def has_nvidia_gpu() -> bool:
    # WSL and some sandboxes show a GPU without showing the bus.
    return any(Path(path).exists() for path in ("/dev/nvidiactl", "/usr/lib/wsl/lib/nvidia-smi")) or any(
        (device / "vendor").read_text().startswith(_NVIDIA)
        and (device / "class").read_text().startswith(_DISPLAY_CLASS)
        for device in Path("/sys/bus/pci/devices").glob("*")
    )
