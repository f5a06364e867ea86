from typing import Any

import click

from orchestrator.cli.options import load, matrix_options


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
    import json

    from orchestrator.execution import planning
    from orchestrator.report.terminal import print_table, say

    if gpu and not driver:
        raise click.UsageError("--gpu needs --driver")
    matrix = load(given)
    if style == "github":
        click.echo(json.dumps(planning.github_matrix(matrix), separators=(",", ":")))
        return
    cells, notes = planning.describe(matrix, planning.imagined(driver, gpu) if driver else None)
    if style == "json":
        click.echo(json.dumps({"cells": cells}, indent=2))
    else:
        columns = ("id", "image", "arch", "verdict")
        rows = [
            [
                *(cell[key] for key in columns),
                "; ".join(filter(None, [cell["reason"], cell["note"]])),
            ]
            for cell in cells
        ]
        print_table(["cell", *columns[1:], "why"], rows)
    for note in notes:
        say(f"note: {note}", err=True)
