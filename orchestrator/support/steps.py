"""What `-v` prints: how long each step took, and what went wrong while cleaning up."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

from orchestrator.support.errors import OrchestrateError

logger = logging.getLogger(__name__)


@contextmanager
def timed(step: str) -> Iterator[None]:
    """Logs the time that a step took, however it ends."""
    started = time.monotonic()
    try:
        yield
    finally:
        logger.info("%s took %.2f s", step, time.monotonic() - started)


@contextmanager
def cleaning_up(step: str) -> Iterator[None]:
    """Logs a failure in place of raising it, so that it hides neither a result nor an error."""
    try:
        yield
    except (OrchestrateError, OSError) as error:
        logger.warning("%s failed: %s", step, error)
