"""How long each suite took last time, so that the longest can start first."""

import contextlib
import json
from pathlib import Path

from orchestrator.build.sources import digest_of
from orchestrator.support import files


class Timings:
    def __init__(self, matrix: Path) -> None:
        self._path = files.cache_dir("timings") / f"{digest_of(str(matrix.resolve()))}.json"
        self._seconds: dict[str, dict[str, float]] = {}
        with contextlib.suppress(OSError, ValueError):
            self._seconds = json.loads(self._path.read_bytes())

    def expected(self, cell: str, suite: str) -> float:
        """A new cell is expected to take as long as the suite's slowest."""
        by_cell = self._seconds.get(suite, {})
        return by_cell[cell] if cell in by_cell else max(list(by_cell.values()), default=0.0)

    def record(self, cell: str, suite: str, seconds: float) -> None:
        self._seconds.setdefault(suite, {})[cell] = round(seconds, 2)

    def save(self) -> None:
        files.write_text(
            self._path,
            json.dumps({suite: dict(cells) for suite, cells in dict(self._seconds).items()}),
        )
