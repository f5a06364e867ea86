from pathlib import Path
from typing import Any

import click

from orchestrator.cli.options import load, matrix_options


@click.command()
@matrix_options
@click.option(
    "--test", "pattern", metavar="GLOB", default="*", help="The failed test. [default: the first]"
)
@click.option(
    "--run",
    "folder",
    type=click.Path(path_type=Path),
    default="orchestrate-results/latest",
    show_default=True,
)
@click.option("--out", type=click.Path(path_type=Path), default="repro", show_default=True)
def repro(pattern: str, folder: Path, out: Path, **given: Any) -> None:
    """Write a folder that shows one failure with plain docker, for a bug report."""
    from orchestrator.project.repro import find_failure, write_repro
    from orchestrator.report.terminal import say
    from orchestrator.results.store import load_run

    run = load_run(folder)
    chosen = {cell.id for cell in load(given).cells} if given["only"] or given["cells"] else set()
    failure = find_failure(run, pattern, chosen)
    if run.cells and failure.bad.environment.engine == "local":
        given["toolkit"] = "conda"
    command = write_repro(failure, run, load(given | {"only": (), "cells": (), "suites": ()}), out)
    say(
        f"Wrote {out}: {failure.row.id} on {failure.bad.id}. It holds the suite's sources, so look before you share it."
    )
    say(f"In that folder, run: {command}")
