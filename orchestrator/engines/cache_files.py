"""Locks and errors for the files that engines keep in the cache folder."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from orchestrator.support import files
from orchestrator.support.errors import OrchestrateError

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT)


@contextmanager
def cache_errors() -> Iterator[None]:
    """Turns a failure to read or write the cache into an error that names the path."""
    try:
        yield
    except OSError as error:
        remedy = "set ORCHESTRATE_CACHE to another folder"
        if error.errno in _NO_ROOM:
            remedy = f"run `orchestrate clean`, or {remedy}"
        path = error.filename or files.cache_dir()  # a failed write does not know its file
        raise OrchestrateError(f"cannot use {path}: {error.strerror or error}; {remedy}") from error


class RunLock:
    """Keeps other runs of the product away from something. Any thread may release it."""

    def __init__(self, folder: str, name: str) -> None:
        self._folder = folder
        self._name = name
        self._lock: FileLock | None = None

    def try_acquire(self) -> bool:
        """False while another run holds it. Raises OSError if its file cannot be made."""
        if self._lock is None:
            lock = FileLock(files.cache_dir(self._folder) / self._name, thread_local=False)
            try:
                lock.acquire(blocking=False)
            except Timeout:
                return False
            self._lock = lock
        return True

    def release(self) -> None:
        if self._lock is not None:
            self._lock.release()
            self._lock = None
