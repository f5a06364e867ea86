"""The one way in which a run is stopped early."""

import threading

from orchestrator.support.errors import Interrupted

# Whoever waits for something else looks at the cancellation this often.
POLL_SECONDS = 0.1


class Cancellation:
    """Set once, by the main thread, and watched by everything that waits or starts work."""

    def __init__(self) -> None:
        self._event = threading.Event()

    def cancel(self) -> None:
        self._event.set()

    @property
    def is_cancelled(self) -> bool:
        return self._event.is_set()

    def check(self) -> None:
        """Raises Interrupted if the run is cancelled."""
        if self.is_cancelled:
            raise Interrupted

    def sleep(self, seconds: float) -> None:
        """Waits, and raises Interrupted as soon as the run is cancelled."""
        self._event.wait(seconds)
        self.check()
