"""Sharing out cores and GPUs."""

import itertools
import math
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from filelock import FileLock, Timeout

from orchestrator.cuda.hardware import Device
from orchestrator.support import files
from orchestrator.support.text import safe_name

_BYTES_PER_JOB = 2 * 2**30  # what one nvcc can take on template-heavy code
_MOST_AT_ONCE = 8
_CONTEXT_MIB = 512  # each process's CUDA context, which users do not count
_POLL_SECONDS = 0.25


class Cores:
    """Lets a few commands run at once, and tells each how many jobs it may start."""

    def __init__(self, cores: int, memory: int, at_once: int | None = None) -> None:
        affordable = max(1, memory // _BYTES_PER_JOB)
        self.budget = min(cores, affordable)
        # Two more than the cores, because each command also waits on its container.
        self._at_once = at_once or min(cores + 2, affordable, _MOST_AT_ONCE)
        self._slots = threading.Semaphore(self._at_once)

    @contextmanager
    def share(self, rivals: int) -> Iterator[int]:
        with self._slots:
            yield math.ceil(self.budget / max(1, min(self._at_once, rivals)))


@dataclass(eq=False)
class Lease:
    mib: int | None  # None takes whole devices
    devices: list[Device] = field(default_factory=list)
    shared: bool = False


class GpuPool:
    """Hands out one host's devices: the longest work first, and each device to one run of the product at a time."""

    def __init__(self, host: str, devices: Sequence[Device]) -> None:
        self._leases: dict[Device, list[Lease]] = {device: [] for device in devices}
        self._locks = {
            device: FileLock(
                files.cache_dir("gpus") / safe_name(f"{device.uuid} {host}"), thread_local=False
            )
            for device in devices
            if device.uuid
        }
        self._changed = threading.Condition()
        self._queue: list[tuple[float, int]] = []
        self._arrivals = itertools.count()

    @contextmanager
    def lease(self, count: int, mib: int | None, seconds: float, most: int = 0) -> Iterator[Lease]:
        """Takes `count` devices, and up to `most` if they would otherwise idle."""
        lease = Lease(None if mib is None else mib + _CONTEXT_MIB)
        with self._changed:
            ticket = (-seconds, next(self._arrivals))
            self._queue.append(ticket)
            while not self._take(
                lease, count, most if len(self._queue) == 1 else 0, min(self._queue) == ticket
            ):
                self._changed.wait(_POLL_SECONDS)
            self._queue.remove(ticket)
            self._changed.notify_all()
        try:
            yield lease
        finally:
            with self._changed:
                for device in lease.devices:
                    self._leases[device].remove(lease)
                    self._unlock_if_idle(device)
                self._changed.notify_all()

    def _take(self, lease: Lease, count: int, most: int, is_next: bool) -> bool:
        """Out of turn, it may only join a device that is being shared already."""
        devices = [
            each for each in sorted(self._leases, key=self._load) if is_next or self._leases[each]
        ]
        fitting = (each for each in devices if self._fits(each, lease) and self._lock(each))
        chosen = list(itertools.islice(fitting, max(count, most)))
        usable = len(chosen) - len(chosen) % count
        for device in chosen[usable:]:
            self._unlock_if_idle(device)
        lease.devices = chosen[:usable]
        for device in lease.devices:
            self._leases[device].append(lease)
            for each in self._leases[device]:
                each.shared |= len(self._leases[device]) > 1
        return bool(usable)

    def _load(self, device: Device) -> int:
        return len(self._leases[device])

    def _fits(self, device: Device, lease: Lease) -> bool:
        sizes = [each.mib for each in (*self._leases[device], lease)]
        return len(sizes) == 1 or (
            None not in sizes and sum(filter(None, sizes)) <= device.free_mib
        )

    def _lock(self, device: Device) -> bool:
        try:
            if device in self._locks and not self._locks[device].is_locked:
                self._locks[device].acquire(blocking=False)
        except Timeout:
            return False
        return True

    def _unlock_if_idle(self, device: Device) -> None:
        if device in self._locks and not self._leases[device]:
            self._locks[device].release()
