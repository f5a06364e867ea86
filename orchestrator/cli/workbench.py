"""What the commands that build without writing a report have in common."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from orchestrator.execution.fleet import Fleet
from orchestrator.matrix.load import Matrix
from orchestrator.results.folder import RunFolder, open_folder
from orchestrator.support import files, owner


@contextmanager
def workbench(matrix: Matrix) -> Iterator[tuple[RunFolder, Fleet]]:
    """Logs go to the cache, so that `latest` keeps pointing at a real run."""
    logs = files.cache_dir("logs") / f"{time.strftime('%Y-%m-%d_%H-%M-%S')}-{owner.this_process()}"
    with open_folder(logs, []) as folder, Fleet(matrix.settings, matrix.cells) as fleet:
        yield folder, fleet
