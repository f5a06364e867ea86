"""The cores and GPUs of one host, for the engines that must share them out themselves."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial

from orchestrator.cuda.hardware import Hardware
from orchestrator.engines.cores import Cores
from orchestrator.engines.gpu_pool import GpuPool, Lease
from orchestrator.engines.interface import Allocation, Needs
from orchestrator.engines.machine import Capacity
from orchestrator.session.gpus import prove_gpus
from orchestrator.session.shell import Shell
from orchestrator.support.cancellation import Cancellation
from orchestrator.support.once import Once

logger = logging.getLogger(__name__)

_NO_GPUS = Lease(devices=(), was_shared=lambda: False)


@dataclass(frozen=True, kw_only=True)
class Reservation:
    """The GPUs and cores that one session holds."""

    hardware: Hardware
    lease: Lease
    jobs: int
    wait_seconds: float

    @property
    def uuids(self) -> list[str]:
        return [device.uuid for device in self.lease.devices]

    def allocate_to(self, shell: Shell) -> Allocation:
        """Proves that a started shell sees these GPUs, and hides any others from it."""
        if self.lease.devices:
            prove_gpus(shell, self.uuids)
        return Allocation(
            shell=shell,
            hardware=self.hardware,
            jobs=self.jobs,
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

    def build_cores(self, rivals: Callable[[], int]) -> AbstractContextManager[int]:
        """Waits for a share of the cores that builds use, and gives $JOBS."""
        return self._cores.get("builds", self._make_cores).share(rivals)

    @contextmanager
    def reserve(self, needs: Needs) -> Iterator[Reservation]:
        """Waits for a session's GPUs, and then for its cores."""
        cores = self._cores.get("tests", self._make_cores)
        asked = time.monotonic()
        with ExitStack() as held:
            if needs.gpus:
                gpu_count = len(needs.hardware.devices)
                needs.on_stage("waiting for a GPU")
                held.enter_context(cores.expecting_gpu_session(gpu_count))
                lease = held.enter_context(self._lease(needs))
                most_jobs = cores.budget * needs.gpus // gpu_count
                jobs = held.enter_context(cores.share_with_gpu(needs.rivals, most_jobs))
                waited = time.monotonic() - asked
            else:
                lease = _NO_GPUS
                jobs = held.enter_context(cores.share(needs.rivals))
                waited = 0.0  # reports show this as the wait for a GPU
            reservation = Reservation(
                hardware=needs.hardware, lease=lease, jobs=jobs, wait_seconds=waited
            )
            logger.info(
                "%s of %s has JOBS=%d and GPUs [%s], after %.2f s",
                needs.suite,
                needs.cell.id,
                jobs,
                ", ".join(reservation.uuids),
                time.monotonic() - asked,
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
