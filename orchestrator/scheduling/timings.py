"""How long each suite took last time, so that the longest can start first."""

import json
import logging
import threading
from pathlib import Path

from orchestrator.build.sources import digest_of
from orchestrator.support import files

logger = logging.getLogger(__name__)


class Timings:
    """They change when a suite starts, and nothing else. So a damaged file costs only time."""

    def __init__(self, matrix: Path) -> None:
        self._name = f"{digest_of(str(matrix.resolve()))}.json"
        self._lock = threading.Lock()
        self._seconds = self._read()  # by suite, and then by cell

    def expected(self, cell_id: str, suite: str) -> float:
        """A new cell is expected to take as long as the suite's slowest."""
        with self._lock:
            by_cell = self._seconds.get(suite, {})
            if cell_id in by_cell:
                return by_cell[cell_id]
            return max(by_cell.values(), default=0.0)

    def record(self, cell_id: str, suite: str, seconds: float) -> None:
        with self._lock:
            self._seconds.setdefault(suite, {})[cell_id] = round(seconds, 2)

    def save(self) -> None:
        with self._lock:
            text = json.dumps(self._seconds)
        try:
            files.write_text(self._path(), text)
        except OSError as error:
            where = error.filename or self._path()
            logger.warning("cannot write %s: %s", where, error.strerror)

    def _path(self) -> Path:
        return files.cache_dir("timings") / self._name

    def _read(self) -> dict[str, dict[str, float]]:
        seconds = {}
        try:
            for suite, by_cell in json.loads(self._path().read_bytes()).items():
                seconds[suite] = {cell_id: float(value) for cell_id, value in by_cell.items()}
        except OSError:
            return {}
        except (ValueError, TypeError, AttributeError):
            logger.warning("%s is damaged, and is made again", self._path())
            return {}
        return seconds
