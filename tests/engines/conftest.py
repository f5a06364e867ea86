import threading
from contextlib import ExitStack

import pytest

from orchestrator.support.cancellation import Cancellation
from orchestrator.support.errors import Interrupted
from tests.rig import images, servers

_SECONDS_TO_SETTLE = 0.3


class Holder:
    """A thread that waits for something, and keeps it until it is told to let go."""

    def __init__(self, context):
        self.value = None
        self.was_interrupted = False
        self._asked = threading.Event()
        self._settled = threading.Event()
        self._released = threading.Event()
        self._thread = threading.Thread(target=self._hold, args=(context,))
        self._thread.start()
        self._asked.wait()
        self._settled.wait(_SECONDS_TO_SETTLE)

    @property
    def is_waiting(self):
        return not self._settled.wait(_SECONDS_TO_SETTLE)

    def get(self):
        assert self._settled.wait(20), "it is still waiting"
        return self.value

    def release(self):
        self._released.set()
        self._thread.join()

    def _hold(self, context):
        self._asked.set()
        try:
            with context as self.value:
                self._settled.set()
                self._released.wait()
        except Interrupted:
            self.was_interrupted = True
            self._settled.set()


@pytest.fixture
def cancellation():
    return Cancellation()


@pytest.fixture
def hold(cancellation):
    """Enters a context manager in a thread of its own."""
    with ExitStack() as at_end:

        def start(context):
            holder = Holder(context)
            at_end.callback(holder.release)
            return holder

        yield start
        cancellation.cancel()


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    """An empty cache folder."""
    folder = tmp_path / "cache"
    folder.mkdir()
    monkeypatch.setenv("ORCHESTRATE_CACHE", str(folder))
    return folder


@pytest.fixture
def second(private_engine):
    """Another Docker host, with the plain image."""
    with servers.Docker() as engine:
        images.ensure(engine.api, images.PLAIN)
        yield engine
