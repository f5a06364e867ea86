"""Waits that end as soon as the run is cancelled."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from orchestrator.support.cancellation import POLL_SECONDS, Cancellation

T = TypeVar("T")


def wait_until(
    is_ready: Callable[[], bool], changed: threading.Condition, cancellation: Cancellation
) -> None:
    """Waits on a condition whose lock the caller holds."""
    cancellation.check()
    while not is_ready():
        changed.wait(POLL_SECONDS)
        cancellation.check()


def call_cancellably(call: Callable[[], T], cancellation: Cancellation) -> T:
    """Makes a call that cannot be interrupted, such as a download, in a thread of its own.

    On cancellation that thread is abandoned, and Interrupted is raised.
    """
    result: Future[T] = Future()

    def work() -> None:
        try:
            result.set_result(call())
        except BaseException as error:
            result.set_exception(error)

    cancellation.check()
    worker = threading.Thread(target=work, daemon=True)
    worker.start()
    while not result.done():
        worker.join(POLL_SECONDS)
        cancellation.check()
    return result.result()
