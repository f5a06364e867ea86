"""What went wrong with a suite as a whole, beside its tests' own outcomes."""

from dataclasses import dataclass

from orchestrator.cuda.error_codes import is_sticky
from orchestrator.execution.process import Process
from orchestrator.model.outcomes import Status
from orchestrator.support.errors import OrchestrateError, OutOfMemory

NOT_STARTED = (126, 127)


@dataclass(frozen=True)
class Trouble:
    status: Status
    reason: str
    output: str = ""


class Troubles:
    def __init__(self, timeout: float) -> None:
        self.found: list[Trouble] = []
        self.complete = True
        self.broken: OrchestrateError | None = None
        self.is_void = False
        self._timeout = timeout

    def add(self, status: Status, reason: str, output: str = "", complete: bool = True) -> None:
        self.complete &= complete
        if all(each.reason != reason for each in self.found):
            self.found.append(Trouble(status, reason, output))

    def add_error(self, error: OrchestrateError) -> None:
        self.add(
            Status.FAILED if isinstance(error, OutOfMemory) else Status.ERROR,
            str(error),
            complete=False,
        )
        self.broken = error

    def void(self, reason: str) -> None:
        """The suite did not test what its column says, so its passes and failures alike prove nothing."""
        self.found.insert(0, Trouble(Status.ERROR, reason))
        self.is_void = True

    def add_fatal(self, process: Process) -> bool:
        """Whether the suite can go no further."""
        if process.broken:
            self.add_error(process.broken)
        elif process.out_of_time:
            self.add(
                Status.FAILED,
                f"the suite timed out after {self._timeout:g} s",
                process.output.text,
                False,
            )
        elif process.out_of_memory:
            self.add(
                Status.FAILED, "a process ran out of memory and was killed", process.output.text
            )
        return bool(process.broken) or process.out_of_time

    def add_silent_end(self, process: Process, when: str) -> None:
        """A process that left no result. A crash is the code's failure; anything else is only a missing result."""
        died = (
            process.exit.signal
            or process.exit.timed_out
            or process.out_of_memory
            or is_sticky(process.output.text)
        )
        subject = (
            "the command could not start: it" if process.exit.code in NOT_STARTED else "the process"
        )
        reason = f"{subject} {process.ending} {when}{process.last_words}"
        self.add(
            Status.FAILED if died else Status.ERROR, reason, process.output.text, complete=False
        )

    def add_unexplained(self, process: Process) -> None:
        reason = f"the process {process.ending} after its last test, and no reported failure explains that"
        self.add(Status.FAILED, reason, process.output.text)
