"""The flags of `orchestrate bisect`."""

from typing import Any

import click

from orchestrator.cli.options import matrix_options, matrix_request


@click.command()
@matrix_options
@click.option(
    "--test",
    "pattern",
    metavar="GLOB",
    required=True,
    help="It fails where any matching test does.",
)
@click.option("--range", "span", metavar="RANGE", help="Only these releases, such as '>=12.0,<13'.")
def bisect(pattern: str, span: str | None, **given: Any) -> None:
    """Find the toolkit release where a test changes."""
    from orchestrator.commands import bisect as command

    command.bisect(matrix_request(given), pattern, span)
