"""The progress display that redraws itself. Import it only on a terminal: rich is slow to load."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from orchestrator.report.phrases import duration
from orchestrator.report.terminal.activity import Activity, Snapshot
from orchestrator.report.terminal.output import is_terminal, safe_stream
from orchestrator.report.terminal.text import sanitize
from orchestrator.support.text import count, one_line

_MAX_CELL_LINES = 20
_OTHER_LINES = 4  # of the terminal's height, those that are not for cells


@contextmanager
def live_display(take_snapshot: Callable[[], Snapshot]) -> Iterator[None]:
    """Shows a line for each cell at work on standard error, below whatever else is printed."""
    console = Console(file=safe_stream(err=True), highlight=False)
    spinner = Spinner("dots" if console.encoding.startswith("utf") else "line", style="cyan")

    def draw() -> Group:
        snapshot = take_snapshot()
        spinner.update(text=_plain(f"{snapshot.overall}, {duration(snapshot.seconds)}", "bold"))
        room = max(1, min(_MAX_CELL_LINES, console.height - _OTHER_LINES))
        return Group(spinner, *_draw_cells(snapshot.activities, room))

    with Live(console=console, get_renderable=draw, transient=True, redirect_stdout=is_terminal()):
        yield


def _draw_cells(activities: Sequence[Activity], room: int) -> Iterator[RenderableType]:
    if len(activities) > room:
        # Crowded stages go last, so that hundreds of cells in a queue do not hide the few at work.
        cells_in_stage = Counter(activity.stage for activity in activities)
        activities = sorted(activities, key=lambda activity: cells_in_stage[activity.stage])

    table = Table.grid(padding=(0, 2))
    for activity in activities[:room]:
        table.add_row(
            _plain(activity.cell_id),
            _plain(activity.stage, "cyan"),
            _plain(duration(time.monotonic() - activity.since), "dim"),
            _plain(activity.detail, "dim"),
        )
    yield table
    if len(activities) > room:
        yield _plain(f"and {count(len(activities) - room, 'more cell')}", "dim")


def _plain(text: str, style: str = "") -> Text:
    """One line in which nothing is read as markup."""
    return Text(sanitize(one_line(text)), style=style, no_wrap=True, overflow="crop")
