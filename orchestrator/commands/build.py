"""`build`: the stages of a run, up to each cell's images."""

from dataclasses import replace
from functools import partial

from orchestrator.analysis.known_issues import mark_build
from orchestrator.commands.request import MatrixRequest
from orchestrator.commands.stages import (
    WorkOptions,
    connect_to_hosts,
    open_log_folder,
    showing_progress,
)
from orchestrator.matrix.load import Matrix
from orchestrator.model.outcomes import Status
from orchestrator.model.results import CellResult, Column, counted_statuses
from orchestrator.planning.plan import make_plan
from orchestrator.report.terminal.output import say
from orchestrator.report.terminal.tables import print_table
from orchestrator.results.masking import masked_column
from orchestrator.scheduling.board import Board
from orchestrator.scheduling.cells import build_cell
from orchestrator.scheduling.inputs import secrets_of
from orchestrator.scheduling.schedule import schedule


def build(request: MatrixRequest, *, jobs: int | None, push_to: str) -> int:
    """Gives the exit code: 1 if a build failed, and 3 if one could not be tried."""
    matrix = request.load()
    board = Board(matrix)
    with (
        open_log_folder() as folder,
        connect_to_hosts(matrix, jobs=jobs, may_pull=False) as connection,
    ):
        plan = make_plan(matrix, connection.hosts.for_building()).for_building()
        options = WorkOptions(jobs=jobs, only_builds=True)
        with showing_progress(plan, matrix, connection, folder, options) as inputs:
            schedule(plan, partial(build_cell, push_to=push_to), inputs, board)

    cells = [_as_shown(column.cell, matrix) for column in board.columns()]
    print_table(["cell", "image", "arch", "problem"], map(_row, cells))
    if push_to and not matrix.settings.arch and not any(cell.environment.gpu for cell in cells):
        advice = "set `arch` in the matrix, or a GPU machine will build again for its own GPU"
        say(f"note: {advice}", err=True)
    statuses = counted_statuses(cells)
    if statuses <= {Status.PASSED}:
        return 0
    say(f"Logs: {folder.path}", err=True)
    return 1 if Status.BUILD_FAILED in statuses else 3


def _as_shown(cell: CellResult, matrix: Matrix) -> CellResult:
    issues = dict(enumerate(matrix.known_issues))
    suites = tuple(mark_build(suite, cell, issues) for suite in cell.suites)
    return masked_column(Column(cell=replace(cell, suites=suites)), secrets_of(matrix)).cell


def _row(cell: CellResult) -> list[str]:
    images = dict.fromkeys(suite.image for suite in cell.suites if suite.image)
    return [cell.id, " ".join(images), cell.environment.arch, cell.reason]
