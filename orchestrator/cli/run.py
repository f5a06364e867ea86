from pathlib import Path
from typing import Any

import click

from orchestrator.cli.options import jobs_option, load, matrix_options


@click.command()
@matrix_options
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    help="The run folder. [default: under orchestrate-results/]",
)
@click.option("--test", "tests", metavar="GLOB", multiple=True, help="Only tests whose id matches.")
@jobs_option
@click.option(
    "--resume", is_flag=True, help="Keep the cells that finished, unless their inputs changed."
)
@click.option("--baseline", type=click.Path(path_type=Path), help="An earlier run to compare with.")
@click.option(
    "--fail-on", type=click.Choice(["any", "regression"]), default="any", help="What fails the run."
)
def run(
    out: Path | None,
    tests: tuple[str, ...],
    jobs: int | None,
    resume: bool,
    baseline: Path | None,
    fail_on: str,
    **given: Any,
) -> int:
    """Build each cell, run its suites, and write the compatibility table."""
    import time
    from datetime import UTC, datetime

    if fail_on == "regression" and not baseline:
        raise click.UsageError("--fail-on regression needs --baseline")
    began, started = time.monotonic(), datetime.now(UTC).isoformat(timespec="seconds")
    matrix = load(given)

    from orchestrator.analysis.conclude import conclude
    from orchestrator.analysis.diff import gated_exit_code
    from orchestrator.analysis.narrow import narrowed, selection_of
    from orchestrator.cli import signals
    from orchestrator.execution.cell import CellRun
    from orchestrator.execution.context import Options
    from orchestrator.execution.fleet import Fleet
    from orchestrator.execution.scheduler import Scheduler
    from orchestrator.report.progress import progress
    from orchestrator.report.publish import publish
    from orchestrator.report.terminal import say
    from orchestrator.results.folder import open_folder
    from orchestrator.results.store import load_run
    from orchestrator.support.errors import Signalled
    from orchestrator.support.threads import together

    earlier = load_run(baseline) if baseline else None
    if earlier:
        earlier = narrowed(
            earlier,
            lambda cell: matrix.choices.take(cell.id, cell.axes),
            matrix.choices.suites,
            tests,
        )
    inputs = [*matrix.inputs, *([baseline] if baseline else [])]
    with open_folder(out, inputs, resume) as folder, Fleet(matrix.settings, matrix.cells) as fleet:
        scheduler = Scheduler(matrix, folder, Options(jobs, resume, tests), fleet)
        code = None
        try:
            scheduler.open_fleet()
            for problem in fleet.problems if fleet.stations else ():
                say(f"warning: {problem}", err=True)
            with scheduler.placed(progress) as context:
                scheduler.each(context, CellRun.run)
            signals.ignore()
        except Signalled as signal:
            code = signal.exit_code
        result = conclude(
            scheduler.columns(),
            matrix.known_issues,
            earlier,
            matrix=str(matrix.path),
            started=started,
            seconds=time.monotonic() - began,
            interrupted=code is not None,
            selection=selection_of(matrix.choices.suites, tests),
        )
        verdict = code or (gated_exit_code(result) if fail_on == "regression" else result.exit_code)
        together(fleet.close, lambda: publish(result, folder, verdict))
        return verdict
