"""Shares a host's GPUs of one kind among sessions, and among runs of the product."""

import itertools
import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from orchestrator.cuda.hardware import Device
from orchestrator.engines.cache_files import RunLock
from orchestrator.engines.waiting import wait_until
from orchestrator.support.cancellation import Cancellation
from orchestrator.support.errors import NoGpu
from orchestrator.support.frozen import frozen
from orchestrator.support.text import safe_name

logger = logging.getLogger(__name__)

_CONTEXT_MIB = 512  # each process's CUDA context, which users do not count


@frozen
class Lease:
    """The GPUs that one session holds."""

    devices: tuple[Device, ...]
    was_shared: Callable[[], bool]


@dataclass(frozen=True, kw_only=True, eq=False)
class _Claim:
    """One session's request for GPUs."""

    count: int
    memory_mib: int | None  # None takes whole devices
    rank: tuple[float, int]  # the lowest is served first


class GpuPool:
    """Hands out devices: the longest work first, and each device to one run at a time."""

    def __init__(self, host: str, devices: Sequence[Device], cancellation: Cancellation) -> None:
        self._cancellation = cancellation
        self._holders: dict[Device, list[_Claim]] = {}
        self._locks: dict[Device, RunLock] = {}
        for device in devices:
            self._holders[device] = []
            self._locks[device] = RunLock("gpus", safe_name(f"{device.uuid} {host}"))
        self._changed = threading.Condition()
        self._queue: list[_Claim] = []
        self._shared: set[_Claim] = set()
        self._arrivals = itertools.count()

    @contextmanager
    def lease(self, *, count: int, memory_mib: int | None, seconds: float) -> Iterator[Lease]:
        """Waits for `count` devices. With `memory_mib`, they may be shared with others that fit."""
        if count > len(self._holders):
            raise NoGpu(f"it needs {count} GPUs, and this host has {len(self._holders)}")
        claim = _Claim(count=count, memory_mib=memory_mib, rank=(-seconds, next(self._arrivals)))
        with self._changed:
            self._queue.append(claim)
            try:
                wait_until(lambda: self._try_to_take(claim), self._changed, self._cancellation)
            finally:
                self._queue.remove(claim)
                self._changed.notify_all()
            devices = tuple(device for device, held in self._holders.items() if claim in held)
        try:
            yield Lease(devices=devices, was_shared=lambda: claim in self._shared)
        finally:
            with self._changed:
                for device in devices:
                    self._holders[device].remove(claim)
                    self._unlock_if_idle(device)
                self._changed.notify_all()

    def _try_to_take(self, claim: _Claim) -> bool:
        chosen = list(itertools.islice(self._lock_usable_devices(claim), claim.count))
        if len(chosen) < claim.count:
            for device in chosen:
                self._unlock_if_idle(device)
            return False
        for device in chosen:
            holders = self._holders[device]
            holders.append(claim)
            if len(holders) > 1:
                self._shared.update(holders)
        return True

    def _lock_usable_devices(self, claim: _Claim) -> Iterator[Device]:
        """The least loaded first. Out of turn, a claim may only join a device that is in use."""
        is_next = claim is min(self._queue, key=lambda waiting: waiting.rank)
        for device in sorted(self._holders, key=lambda device: len(self._holders[device])):
            may_ask = is_next or self._holders[device]
            if may_ask and self._fits(device, claim) and self._try_to_lock(device):
                yield device

    def _fits(self, device: Device, claim: _Claim) -> bool:
        if not self._holders[device]:
            return True
        needed_mib = 0
        for sharer in (*self._holders[device], claim):
            if sharer.memory_mib is None:
                return False
            needed_mib += sharer.memory_mib + _CONTEXT_MIB
        return needed_mib <= device.free_mib

    def _try_to_lock(self, device: Device) -> bool:
        if device not in self._locks:
            return True
        try:
            return self._locks[device].try_acquire()
        except OSError as error:
            logger.warning("another run may use GPU %s at the same time: %s", device.index, error)
            del self._locks[device]
            return True

    def _unlock_if_idle(self, device: Device) -> None:
        if device in self._locks and not self._holders[device]:
            self._locks[device].release()
