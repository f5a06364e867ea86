"""`merge`: one run folder from other runs and from JUnit files."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from orchestrator.analysis.conclude import conclude
from orchestrator.analysis.diff import gated_exit_code
from orchestrator.model.results import KnownIssue, Run
from orchestrator.report.publish import publish
from orchestrator.results.folder import RunFolder, open_folder
from orchestrator.results.merging.discovery import MERGED_FROM
from orchestrator.results.merging.gather import GatheredResults, MergeSources, gather
from orchestrator.results.merging.stored import with_logs_copied
from orchestrator.results.store import load_run
from orchestrator.support.files import write_text
from orchestrator.support.frozen import frozen
from orchestrator.support.steps import timed
from orchestrator.support.text import printable


@frozen
class MergeRequest:
    """What `orchestrate merge` was asked to do."""

    sources: MergeSources
    out: Path | None = None
    matrix: Path | None = None  # its known issues are applied
    baseline: Path | None = None
    only_regressions_fail: bool = False


def merge(request: MergeRequest) -> int:
    """Writes the merged run's reports, and returns the exit code that they state."""
    known_issues = _known_issues(request.matrix)
    with _garbage_collector_off():
        baseline = load_run(request.baseline) if request.baseline else None
        with timed("reading the results"):
            gathered = gather(request.sources, out=request.out, baseline=baseline)
        with open_folder(request.out, _inputs(request, gathered)) as folder:
            _list_sources(request.sources, folder)
            with timed("concluding"):
                run = _merged_run(gathered, request.matrix, known_issues, baseline, folder)
            del gathered  # the reports need the memory
            exit_code = gated_exit_code(run) if request.only_regressions_fail else run.exit_code
            publish(run, folder, exit_code)
    return exit_code


def _known_issues(matrix: Path | None) -> Sequence[KnownIssue]:
    if matrix is None:
        return ()
    from orchestrator.matrix.load import load_matrix  # slow to import

    return load_matrix(matrix).known_issues


@contextmanager
def _garbage_collector_off() -> Iterator[None]:
    """Results hold no cycles, and scanning millions of them is a large part of a big merge."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def _inputs(request: MergeRequest, gathered: GatheredResults) -> list[Path]:
    """The files and folders that writing the output must not replace."""
    named_by_flags = (request.matrix, request.sources.plan, request.baseline)
    return [*gathered.paths_read, *filter(None, named_by_flags)]


def _list_sources(sources: MergeSources, folder: RunFolder) -> None:
    lines = [f"{merge_input.path}\n" for merge_input in sources.inputs]
    write_text(folder.file(MERGED_FROM), printable("".join(lines)))


def _merged_run(
    gathered: GatheredResults,
    matrix: Path | None,
    known_issues: Sequence[KnownIssue],
    baseline: Run | None,
    folder: RunFolder,
) -> Run:
    return conclude(
        [with_logs_copied(column, folder) for column in gathered.columns],
        known_issues,
        baseline,
        matrix=str(matrix or gathered.matrix),
        started=gathered.started,
        seconds=gathered.seconds,
        interrupted=gathered.interrupted,
        selection=gathered.selection,
        applied_issues=gathered.known_issues,
    )
