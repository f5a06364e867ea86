"""The errors that end a command. Each has an exit code and says what to try."""


class OrchestrateError(Exception):
    """Something could not run or left no result."""

    exit_code = 3


class InputError(OrchestrateError):
    """Bad usage or input."""

    exit_code = 2


class EngineError(OrchestrateError):
    """The engine refused or failed one request."""


class EngineLost(EngineError):
    """The engine or the node went away, so the work may succeed elsewhere."""


class Evicted(EngineError):
    """A pod was taken away, through no fault of its tests."""


class NoGpu(EngineError):
    """A session does not see the GPUs that it was given."""


class OutOfMemory(EngineError):
    """The whole container was killed for using too much memory."""


class Interrupted(OrchestrateError):
    """The user asked the run to stop."""

    exit_code = 130

    def __init__(self) -> None:
        super().__init__("interrupted")


class SessionEnded(EngineError):
    """The container's shell ended while a command ran, stopped from outside or by the tests."""


class Signalled(BaseException):
    """SIGINT or SIGTERM, raised in the main thread. No `except Exception` may swallow it."""

    def __init__(self, number: int) -> None:
        self.exit_code = 128 + number
