"""The Jobs that this process has in the cluster."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from orchestrator.engines.kubernetes.client import Cluster
from orchestrator.engines.kubernetes.manifest import OWNER
from orchestrator.engines.waiting import wait_until
from orchestrator.support import owner
from orchestrator.support.cancellation import Cancellation
from orchestrator.support.steps import cleaning_up
from orchestrator.support.threads import in_parallel

logger = logging.getLogger(__name__)


class Jobs:
    """Keeps a limited number in flight, and keeps track of them, so that `close` leaves none."""

    def __init__(self, cluster: Cluster, most_at_once: int, cancellation: Cancellation) -> None:
        self._cluster = cluster
        self._most_at_once = most_at_once
        self._cancellation = cancellation
        self._changed = threading.Condition()
        self._live: set[str] = set()

    @contextmanager
    def created(self, manifest: dict[str, Any]) -> Iterator[None]:
        """Waits for room, creates a Job, and deletes it when the block ends."""
        name = manifest["metadata"]["name"]
        try:
            with self._changed:  # held through the request, so that `close` cannot overtake it
                wait_until(self._has_room, self._changed, self._cancellation)
                self._live.add(name)
                self._cluster.create_job(manifest)
            logger.info("created the Job %s", name)
            yield
        finally:
            if name in self._live:
                self._delete(name)
            with self._changed:
                self._live.discard(name)
                self._changed.notify_all()

    def remove_leftovers(self) -> None:
        """Deletes the Jobs of runs that died. It also shows that the cluster answers."""
        for job in self._cluster.jobs(OWNER):
            if owner.is_dead(job["metadata"]["labels"][OWNER]):
                self._delete(job["metadata"]["name"])

    def close(self) -> None:
        with self._changed:
            names = list(self._live)
        in_parallel(self._delete, names)

    def _has_room(self) -> bool:
        return len(self._live) < self._most_at_once

    def _delete(self, name: str) -> None:
        """A Job that cannot be deleted now still ends by itself."""
        logger.info("deleting the Job %s", name)
        with cleaning_up("deleting a Job"):
            self._cluster.delete_job(name)
