"""The flags of `orchestrate build`."""

from typing import Any

import click

from orchestrator.cli.options import jobs_option, matrix_options, matrix_request


@click.command()
@matrix_options
@jobs_option
@click.option(
    "--push", metavar="REPOSITORY", help="Push the images, for `run --registry REPOSITORY` to find."
)
def build(jobs: int | None, push: str | None, **given: Any) -> int:
    """Build each cell's image, and run nothing. Needs no GPU."""
    from orchestrator.commands import build as command

    given["registry"] = push or given["registry"]
    return command.build(matrix_request(given), jobs=jobs, push_to=push or "")
