from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

from orchestrator.engines.shell import Shell
from orchestrator.execution.process import Key, Process
from orchestrator.results.junit_reader import JUnitReport


class Framework(ABC):
    """One suite's use of a framework, in one session."""

    failure_status = 1  # its exit status when tests fail
    most_selected: int | None = None
    timeout_margin = 0.0  # lets a framework that enforces test_timeout itself be first
    hiding_flags = "(?!)"  # those that would hide which test is running, and are dropped

    def __init__(self, shell: Shell, test_timeout: float, invocation: str) -> None:
        self.shell = shell
        self.test_timeout = test_timeout
        self.invocation = invocation  # the command and its variables

    def own_share(self, listed: list[Key]) -> list[Key]:
        """Of the listed tests, those that the user's command runs."""
        return listed

    def prelude(self, selected: bool) -> str:
        """Shell text to run before the command."""
        return ""

    @abstractmethod
    def arguments(
        self, selection: Sequence[Key] | None, report: str, one_process: bool
    ) -> list[str]:
        """What to add to the command to run these tests, or all, and write JUnit to `report`."""

    @abstractmethod
    def listing_arguments(self) -> list[str]: ...

    @abstractmethod
    def read(self, text: str, process: Process) -> str:
        """Takes whole lines of output, and gives back those that belong in the log."""

    @abstractmethod
    def read_listing(self, text: str, process: Process) -> None: ...

    @abstractmethod
    def conclude(self, process: Process, report: Callable[[], JUnitReport | None]) -> None:
        """Called when the process has ended. `report` reads its JUnit file, if it wrote one."""
