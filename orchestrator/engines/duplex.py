"""Lets one thread read a connection while another writes to it, which OpenSSL by itself does not allow."""

import selectors
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_READ_SECONDS = 0.05
_WRITE_SECONDS = 60


class Duplex:
    def __init__(self, connection: Any) -> None:
        self._tls = connection if isinstance(connection, ssl.SSLSocket) else None
        self._lock = threading.Lock()

    @contextmanager
    def reading(self, patience: float) -> Iterator[None]:
        """Waits for data without the lock. The read inside may time out, and is then tried again."""
        if self._tls and not self._tls.pending():
            with selectors.DefaultSelector() as waiting:
                waiting.register(self._tls, selectors.EVENT_READ)
                waiting.select(patience)
        with self._turn(_READ_SECONDS):
            yield

    @contextmanager
    def writing(self) -> Iterator[None]:
        with self._turn(_WRITE_SECONDS):
            yield

    @contextmanager
    def _turn(self, seconds: float) -> Iterator[None]:
        if self._tls is None:
            yield
            return
        with self._lock:
            self._tls.settimeout(seconds)
            yield
