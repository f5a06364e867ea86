"""Shares a host's cores among the commands that run at once."""

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from orchestrator.engines.machine import Capacity
from orchestrator.engines.waiting import wait_until
from orchestrator.support.cancellation import Cancellation

_BYTES_PER_JOB = 2 * 2**30  # what one nvcc can take on template-heavy code
_MOST_AT_ONCE = 8
_STARTING_EARLY = 2  # containers that start while others hold the cores


class Cores:
    """Tells each command its $JOBS, so that together they stay within the host's budget.

    The budget is exceeded only where `--jobs`, or the number of GPUs in use, asks for more
    commands at once than there are cores. Each of those commands then has one job.
    """

    def __init__(
        self, capacity: Capacity, cancellation: Cancellation, *, at_once: int | None = None
    ) -> None:
        affordable_jobs = max(1, capacity.memory_bytes // _BYTES_PER_JOB)
        self.budget = min(capacity.cores, affordable_jobs)
        self._at_once = at_once or min(self.budget, _MOST_AT_ONCE)
        self._cancellation = cancellation
        self._changed = threading.Condition()
        self._free_places = at_once or self._at_once + _STARTING_EARLY
        self._place_queue: list[object] = []
        self._core_queue: list[object] = []
        self._shares: list[int] = []  # the jobs of each running command that has no GPU
        self._gpu_shares: list[int] = []
        self._gpu_sessions = 0  # running, or waiting for a GPU
        self._most_gpu_sessions = 0

    @contextmanager
    def place(self) -> Iterator[None]:
        """Waits to be among the next few to run. They may start their containers meanwhile."""
        with self._changed:
            self._await_turn(self._place_queue, lambda: self._free_places > 0)
            self._free_places -= 1
        try:
            yield
        finally:
            with self._changed:
                self._free_places += 1
                self._changed.notify_all()

    @contextmanager
    def share(self, rivals: Callable[[], int]) -> Iterator[int]:
        """Waits its turn, and gives $JOBS. `rivals` counts who may want cores, this one too."""
        with self._changed:
            self._await_turn(self._core_queue, self._has_room)
            expected_at_once = min(rivals(), self._at_once + len(self._gpu_shares))
            jobs = self._fair_share(expected_at_once, self._free() - self._kept_for_gpus())
            self._shares.append(jobs)
        try:
            yield jobs
        finally:
            self._give_back(self._shares, jobs)

    @contextmanager
    def expecting_gpu_session(self, gpus: int) -> Iterator[None]:
        """Keeps a core for a session that queues for one of these GPUs, so that none idles."""
        with self._changed:
            self._gpu_sessions += 1
            self._most_gpu_sessions = max(self._most_gpu_sessions, gpus)
        try:
            yield
        finally:
            with self._changed:
                self._gpu_sessions -= 1
                self._changed.notify_all()

    @contextmanager
    def share_with_gpu(self, rivals: Callable[[], int], most: int) -> Iterator[int]:
        """As `share`, up to `most` jobs, for a session that holds a GPU. It skips the queue."""
        with self._changed:
            wait_until(self._has_room_for_gpu_session, self._changed, self._cancellation)
            expected_at_once = min(rivals(), self._at_once + self._most_gpu_sessions)
            jobs = min(self._fair_share(expected_at_once, self._free()), max(1, most))
            self._gpu_shares.append(jobs)
        try:
            yield jobs
        finally:
            self._give_back(self._gpu_shares, jobs)

    def _await_turn(self, queue: list[object], has_room: Callable[[], bool]) -> None:
        ticket = object()

        def is_my_turn() -> bool:
            return queue[0] is ticket and has_room()

        queue.append(ticket)
        try:
            wait_until(is_my_turn, self._changed, self._cancellation)
        finally:
            queue.remove(ticket)
            self._changed.notify_all()

    def _has_room(self) -> bool:
        if len(self._shares) >= self._at_once:
            return False
        return self._free() > self._kept_for_gpus() or self._is_overbooked_on_request()

    def _has_room_for_gpu_session(self) -> bool:
        gpus_outnumber_cores = not self._shares and self._all_have_one_job()
        return self._free() > 0 or gpus_outnumber_cores or self._is_overbooked_on_request()

    def _is_overbooked_on_request(self) -> bool:
        return self._at_once > self.budget and self._all_have_one_job()

    def _all_have_one_job(self) -> bool:
        return max(self._shares + self._gpu_shares, default=1) == 1

    def _free(self) -> int:
        return self.budget - sum(self._shares) - sum(self._gpu_shares)

    def _kept_for_gpus(self) -> int:
        wanted = min(self._gpu_sessions, self._most_gpu_sessions, self.budget - 1)
        return max(0, wanted - len(self._gpu_shares))

    def _fair_share(self, expected_at_once: int, free: int) -> int:
        running = len(self._shares) + len(self._gpu_shares)
        yet_to_start = max(1, expected_at_once - running)
        return max(1, math.ceil(free / yet_to_start))

    def _give_back(self, shares: list[int], jobs: int) -> None:
        with self._changed:
            shares.remove(jobs)
            self._changed.notify_all()
