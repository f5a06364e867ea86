"""Lets one thread read a connection while another writes to it, which OpenSSL does not allow."""

import selectors
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_READ_SECONDS = 0.05
_WRITE_SECONDS = 60


class Duplex:
    """Makes the reader and the writer of a TLS socket take turns. A plain socket needs none."""

    def __init__(self, connection: Any) -> None:
        self._tls = connection if isinstance(connection, ssl.SSLSocket) else None
        self._lock = threading.Lock()

    @contextmanager
    def reading(self, seconds: float) -> Iterator[None]:
        """Waits this long for data, without the lock. The read inside may still time out."""
        if self._tls and not self._tls.pending():
            with selectors.DefaultSelector() as selector:
                selector.register(self._tls, selectors.EVENT_READ)
                selector.select(seconds)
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
