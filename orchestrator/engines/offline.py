"""The engines that `plan` needs when it is to ask none about GPUs."""

from contextlib import AbstractContextManager, nullcontext

from orchestrator.engines.connect import Connected, connect
from orchestrator.matrix.settings import Settings
from orchestrator.support.cancellation import Cancellation


def connect_for_planning(settings: Settings) -> AbstractContextManager[Connected]:
    """Opens an engine only if it may be the local one, since no other changes a cell."""
    if settings.engine in ("local", "auto"):
        return connect(settings, Cancellation(), jobs=None)
    return nullcontext(Connected(engines=(), unreachable=()))
