"""What each cell is doing, on standard error: live on a terminal, plain lines in a log."""

import os
import sys
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from orchestrator.model.results import CellResult
from orchestrator.report.terminal import emit, painted, under_actions
from orchestrator.report.words import STATUSES, duration, listed
from orchestrator.support.text import count, one_line

HEARTBEAT_SECONDS = 30.0


class Activity(NamedTuple):
    stage: str
    detail: str
    since: float


class Progress:
    def __init__(self, cell_ids: Sequence[str], log_stages: bool) -> None:
        self._total = len(cell_ids)
        self._log_stages = log_stages
        self._started = time.monotonic()
        self._active: dict[str, Activity] = {}
        self._finished: dict[str, str] = {}
        self._closed = False
        self._state = threading.Lock()
        # Separate, because the live display asks for the state while it holds the terminal.
        self._printing = threading.Lock()

    def update(self, cell_id: str, stage: str, detail: str = "") -> None:
        with self._state:
            if cell_id in self._finished:
                return
            before = self._active.get(cell_id)
            since = before.since if before and before.stage == stage else time.monotonic()
            self._active[cell_id] = Activity(stage, detail, since)
        if self._log_stages and not (before and before.stage == stage):
            self._log(painted(one_line(f"{cell_id}: {stage}" + (f" ({detail})" if detail else ""))))

    def finish(self, cell: CellResult) -> None:
        look = STATUSES[cell.status]
        with self._state:
            self._active.pop(cell.id, None)
            self._finished[cell.id] = look.meaning
            position = f"[{len(self._finished)}/{self._total}]"
        reason = f" ({one_line(cell.reason)})" if cell.reason else ""
        self._log(
            f"{painted(cell.id)}: {painted(look.meaning, look.tone)}{painted(reason)} {position}"
        )

    def snapshot(self) -> tuple[str, dict[str, Activity]]:
        """One line about the whole run, and the cells at work."""
        with self._state:
            results = ", ".join(
                f"{n} {word}" for word, n in Counter(self._finished.values()).items()
            )
            done = f"{len(self._finished)} of {count(self._total, 'cell')} done"
            return done + (f" ({results})" if results else ""), dict(self._active)

    def heartbeat(self) -> None:
        overall, active = self.snapshot()
        doing = [
            f"{cell} {now.stage}" + (f" ({now.detail})" if now.detail else "")
            for cell, now in active.items()
        ]
        self._log(painted(f"{overall}; {listed(doing, 6)}" if doing else overall))

    def close(self) -> None:
        """Threads that outlive an interrupt must not write into the report."""
        with self._printing:
            self._closed = True

    @property
    def elapsed(self) -> str:
        return duration(time.monotonic() - self._started)

    def _log(self, line: str) -> None:
        minutes, seconds = divmod(int(time.monotonic() - self._started), 60)
        with self._printing:
            if not self._closed:
                emit(f"{minutes:>2}:{seconds:02} {line}", err=True)


@contextmanager
def progress(cell_ids: Sequence[str]) -> Iterator[Progress]:
    on_terminal = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
    tracker = Progress(cell_ids, log_stages=not on_terminal)
    if on_terminal:
        from orchestrator.report.live import live_display

        display = live_display(tracker)
    else:
        display = _logging(tracker, len(cell_ids))
    with display:
        try:
            yield tracker
        finally:
            tracker.close()


@contextmanager
def _logging(tracker: Progress, cells: int) -> Iterator[None]:
    over = threading.Event()

    def beat() -> None:
        while not over.wait(HEARTBEAT_SECONDS):
            tracker.heartbeat()

    grouped = under_actions()
    if grouped:
        emit(f"::group::Progress of {count(cells, 'cell')}", err=True)
    threading.Thread(target=beat, name="heartbeat", daemon=True).start()
    try:
        yield
    finally:
        over.set()
        if grouped:
            emit("::endgroup::", err=True)
