"""What a run is doing at one moment, as the progress log and the live display show it."""

from collections.abc import Sequence

from orchestrator.support.frozen import frozen


@frozen
class Activity:
    """What one cell is doing."""

    cell_id: str
    stage: str  # "running unit"
    detail: str  # "41 tests"
    since: float  # when the stage began, by `time.monotonic`

    @property
    def description(self) -> str:
        """`running unit (41 tests)`."""
        if self.detail:
            return f"{self.stage} ({self.detail})"
        return self.stage


@frozen
class Snapshot:
    """The whole run at one moment."""

    overall: str  # "3 of 4 cells done (1 failed, 2 passed)"
    seconds: float
    activities: Sequence[Activity]
