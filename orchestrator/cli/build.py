from typing import Any

import click

from orchestrator.cli.options import jobs_option, load, matrix_options


@click.command()
@matrix_options
@jobs_option
@click.option(
    "--push", metavar="REPOSITORY", help="Push the images, for `run --registry REPOSITORY` to find."
)
def build(jobs: int | None, push: str | None, **given: Any) -> int:
    """Build each cell's image, and run nothing. Needs no GPU."""
    from dataclasses import replace

    from orchestrator.analysis.known_issues import mark_build
    from orchestrator.cli.workbench import workbench
    from orchestrator.execution.context import Options
    from orchestrator.execution.placement import Placement
    from orchestrator.execution.scheduler import Scheduler
    from orchestrator.model.outcomes import Status
    from orchestrator.model.results import counted_statuses
    from orchestrator.report.progress import progress
    from orchestrator.report.terminal import print_table, say

    def every_suite(placement: Placement) -> Placement:
        return replace(placement, held_back={}) if placement.station else placement

    matrix = load(given | {"registry": push or given["registry"]})
    with workbench(matrix) as (folder, fleet):
        scheduler = Scheduler(replace(matrix, known_issues=()), folder, Options(jobs), fleet)
        scheduler.open_fleet(for_running=False)
        with scheduler.placed(progress, every_suite) as context:
            scheduler.each(context, lambda run: run.build(push))
    issues = dict(enumerate(matrix.known_issues))
    cells = [
        replace(
            column.cell,
            suites=tuple(mark_build(each, column.cell, issues) for each in column.cell.suites),
        )
        for column in scheduler.columns()
    ]
    print_table(
        ["cell", "image", "arch", "problem"],
        [[cell.id, cell.environment.image, cell.environment.arch, cell.reason] for cell in cells],
    )
    if push and not matrix.settings.arch and not any(cell.environment.gpu for cell in cells):
        say(
            "note: set `arch` in the matrix, or a GPU machine will build again for its own GPU",
            err=True,
        )
    counted = counted_statuses(cells)
    if counted <= {Status.PASSED}:
        return 0
    say(f"Logs: {folder.path}", err=True)
    return 1 if Status.BUILD_FAILED in counted else 3
