"""Work that several threads ask for, and one does."""

import threading
from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from orchestrator.support.errors import OrchestrateError

T = TypeVar("T")


class Locks:
    """A lock for each key."""

    def __init__(self) -> None:
        self._guard = threading.Lock()
        self._locks: dict[Hashable, threading.Lock] = defaultdict(threading.Lock)

    def __getitem__(self, key: Hashable) -> threading.Lock:
        with self._guard:
            return self._locks[key]


class Once(Generic[T]):
    """Remembers each key's result, or its error."""

    def __init__(self) -> None:
        self._locks = Locks()
        self._results: dict[Hashable, T] = {}
        self._errors: dict[Hashable, OrchestrateError] = {}

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        """The first caller with a key runs `make`. The others wait, and get what it got."""
        with self._locks[key]:
            if key in self._errors:
                raise self._errors[key]
            if key not in self._results:
                try:
                    self._results[key] = make()
                except OrchestrateError as error:
                    self._errors[key] = error
                    raise
            return self._results[key]
