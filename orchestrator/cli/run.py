"""The flags of `orchestrate run`."""

from pathlib import Path
from typing import Any

import click

from orchestrator.cli.options import jobs_option, matrix_options, matrix_request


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
    from orchestrator.commands import run as command
    from orchestrator.commands.stages import WorkOptions

    if fail_on == "regression" and not baseline:
        raise click.UsageError("--fail-on regression needs --baseline")
    request = command.RunRequest(
        matrix=matrix_request(given),
        options=WorkOptions(jobs=jobs, tests=tests, resume=resume),
        out=out,
        baseline=baseline,
        fails_only_on_regressions=fail_on == "regression",
    )
    return command.run(request)
