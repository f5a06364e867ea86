"""The cores and GPUs of one host, for the engines that must share them out themselves."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial

from orchestrator.cuda.hardware import Hardware
from orchestrator.engines.cores import Cores
from orchestrator.engines.gpu_pool import GpuPool, Lease
from orchestrator.engines.interface import Allocation, Needs
from orchestrator.engines.machine import Capacity
from orchestrator.session.gpus import prove_gpus
from orchestrator.session.shell import Shell
from orchestrator.support.cancellation import Cancellation
from orchestrator.support.frozen import frozen
from orchestrator.support.once import Once

logger = logging.getLogger(__name__)

_NO_GPUS = Lease(devices=(), was_shared=lambda: False)


@frozen
class Reservation:
    """The GPUs that one session holds, and its place in the queue for cores."""

    hardware: Hardware
    lease: Lease
    wait_seconds: float  # for the GPUs
    cores: Callable[[], AbstractContextManager[int]]  # waits for its share, and gives $JOBS

    @property
    def uuids(self) -> list[str]:
        return [device.uuid for device in self.lease.devices]

    def allocate_to(self, shell: Shell, jobs: int) -> Allocation:
        """Proves that a started shell sees these GPUs, and hides any others from it."""
        if self.lease.devices:
            prove_gpus(shell, self.uuids)
        return Allocation(
            shell=shell,
            hardware=self.hardware,
            jobs=jobs,
            wait_seconds=self.wait_seconds,
            was_shared=self.lease.was_shared,
        )


class HostResources:
    """Builds and tests are counted apart, so that a long build keeps no quick suite waiting."""

    def __init__(
        self,
        host: str,
        capacity: Callable[[], Capacity],  # asked only when needed, since it can be slow
        cancellation: Cancellation,
        *,
        jobs: int | None,
    ) -> None:
        self._host = host
        self._capacity = capacity
        self._cancellation = cancellation
        self._jobs = jobs
        self._cores: Once[Cores] = Once()
        self._pools: Once[GpuPool] = Once()

    @property
    def build_cores(self) -> Cores:
        return self._cores.get("builds", self._make_cores)

    def reserve(self, needs: Needs) -> AbstractContextManager[Reservation]:
        """Waits for a session's GPUs, or if it needs none, until it is among the next to run."""
        cores = self._cores.get("tests", self._make_cores)
        if needs.gpus:
            return self._reserve_gpus(needs, cores)
        return _reserve_place(needs, cores)

    @contextmanager
    def _reserve_gpus(self, needs: Needs, cores: Cores) -> Iterator[Reservation]:
        gpu_count = len(needs.hardware.devices)
        needs.on_stage("waiting for a GPU")
        asked = time.monotonic()
        with cores.expecting_gpu_session(gpu_count), self._lease(needs) as lease:
            most_jobs = cores.budget * needs.gpus // gpu_count
            reservation = Reservation(
                hardware=needs.hardware,
                lease=lease,
                wait_seconds=time.monotonic() - asked,
                cores=partial(cores.share_with_gpu, needs.rivals, most_jobs),
            )
            logger.info(
                "%s of %s has %s, after %.2f s",
                needs.suite,
                needs.cell.id,
                ", ".join(reservation.uuids),
                reservation.wait_seconds,
            )
            yield reservation

    def _make_cores(self) -> Cores:
        return Cores(self._capacity(), self._cancellation, at_once=self._jobs)

    def _lease(self, needs: Needs) -> AbstractContextManager[Lease]:
        devices = needs.hardware.devices
        pool = self._pools.get(devices, partial(GpuPool, self._host, devices, self._cancellation))
        return pool.lease(
            count=needs.gpus, memory_mib=needs.gpu_memory_mib, seconds=needs.expected_seconds
        )


@contextmanager
def _reserve_place(needs: Needs, cores: Cores) -> Iterator[Reservation]:
    with cores.place():
        yield Reservation(
            hardware=needs.hardware,
            lease=_NO_GPUS,
            wait_seconds=0.0,
            cores=partial(cores.share, needs.rivals),
        )
