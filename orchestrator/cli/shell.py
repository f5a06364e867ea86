"""The flags of `orchestrate shell`."""

from typing import Any

import click

from orchestrator.cli.options import matrix_options, matrix_request


@click.command()
@matrix_options
@click.option("--command", "-c", help="Run this in place of an interactive shell.")
def shell(command: str | None, **given: Any) -> int:
    """Open a shell in one cell, with its GPU, in a suite's folder."""
    from orchestrator.commands.shell import shell as open_shell

    return open_shell(matrix_request(given), command)
