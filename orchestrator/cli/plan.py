"""The flags of `orchestrate plan`."""

from typing import Any

import click

from orchestrator.cli.options import matrix_options, matrix_request


@click.command()
@matrix_options
@click.option("--format", "style", type=click.Choice(["table", "json", "github"]), default="table")
@click.option(
    "--driver",
    metavar="VERSION",
    help="Answer for this driver, such as 535.104.05, and ask no engine.",
)
@click.option(
    "--gpu",
    metavar="GPU",
    help="With --driver: a model or a compute capability, such as A100 or 8.0.",
)
def plan(style: str, driver: str | None, gpu: str | None, **given: Any) -> None:
    """Show the cells, their images and their driver verdicts. Pulls and builds nothing."""
    from orchestrator.commands import plan as command

    if gpu and not driver:
        raise click.UsageError("--gpu needs --driver")
    if style == "github":
        command.github_matrix(matrix_request(given))
    else:
        command.plan(matrix_request(given), as_json=style == "json", driver=driver, gpu=gpu)
