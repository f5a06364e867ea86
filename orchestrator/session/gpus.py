"""Shows that a session has the GPUs that it was given, and no others."""

from collections.abc import Sequence

from orchestrator.session.shell import Shell, exports
from orchestrator.session.survey import list_gpus
from orchestrator.support.errors import NoGpu
from orchestrator.support.text import one_line


def prove_gpus(shell: Shell, uuids: Sequence[str]) -> None:
    """Raises NoGpu unless the session sees these GPUs. Any others are hidden from its commands."""
    listing = list_gpus(shell)
    shown = _count_gpus(listing)
    if shown < len(uuids) or not all(uuid in listing for uuid in uuids):
        raise _no_gpu(listing, len(uuids))
    if shown > len(uuids):
        shell.prelude += exports({"CUDA_VISIBLE_DEVICES": ",".join(uuids)})


def require_gpus(listing: str, count: int) -> None:
    """Raises NoGpu unless this output of `nvidia-smi -L` shows that many GPUs."""
    if _count_gpus(listing) < count:
        raise _no_gpu(listing, count)


def _count_gpus(listing: str) -> int:
    return listing.count("(UUID: ")


def _no_gpu(listing: str, wanted: int) -> NoGpu:
    shown = _count_gpus(listing)
    message = f"no GPU in the container: nvidia-smi shows {shown} of the {wanted} asked for"
    for line in listing.splitlines():
        if "nvidia-smi" in line or "NVML" in line:
            message += f" ({one_line(line)})"
            break
    return NoGpu(f"{message}; check the NVIDIA Container Toolkit")
