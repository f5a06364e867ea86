"""The part of the progress display that redraws itself. Imported only on a terminal, since rich is slow to load."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich.console import Console, Group
from rich.live import Live
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from orchestrator.report.terminal import inert
from orchestrator.report.words import duration
from orchestrator.support.text import count, one_line

if TYPE_CHECKING:
    from orchestrator.report.progress import Progress

_MOST_LINES = 20


@contextmanager
def live_display(tracker: "Progress") -> Iterator[None]:
    console = Console(file=sys.stderr, highlight=False)
    spinner = Spinner("dots" if console.encoding.startswith("utf") else "line", style="cyan")

    def plain(text: str, style: str = "") -> Text:
        encodable = (
            inert(one_line(text)).encode(console.encoding, "replace").decode(console.encoding)
        )
        return Text(encodable, style=style, no_wrap=True, overflow="crop")

    def draw() -> Group:
        overall, active = tracker.snapshot()
        room = max(1, min(_MOST_LINES, console.height - 4))
        working_first = sorted(active.items(), key=lambda item: item[1].stage.startswith("waiting"))
        table = Table.grid(padding=(0, 2))
        for cell, now in working_first[:room]:
            took = duration(time.monotonic() - now.since)
            table.add_row(
                plain(cell), plain(now.stage, "cyan"), plain(took, "dim"), plain(now.detail, "dim")
            )
        more = (
            [plain(f"and {count(len(active) - room, 'more cell')}", "dim")]
            if len(active) > room
            else []
        )
        spinner.update(text=plain(f"{overall}, {tracker.elapsed}", "bold"))
        return Group(spinner, table, *more)

    with Live(
        console=console, get_renderable=draw, transient=True, redirect_stdout=sys.stdout.isatty()
    ):
        yield
