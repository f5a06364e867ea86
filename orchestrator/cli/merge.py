"""`orchestrate merge`: one report from run folders and JUnit files."""

import gc
import re
from pathlib import Path

import click

_PATH = click.Path(path_type=Path)


def _axes(text: str) -> dict[str, str]:
    axes: dict[str, str] = {}
    for pair in text.split(","):
        axis, _, value = (part.strip() for part in pair.partition("="))
        if not (re.fullmatch(r"[A-Za-z_][\w-]*", axis) and value) or axis in axes:
            problem = f"gives {axis} twice" if axis in axes else "is not AXIS=VALUE[,AXIS=VALUE]"
            raise click.BadParameter(
                f"{text!r} {problem}; write it like cuda=11.2,os=windows", param_hint="--cell"
            )
        axes[axis] = value.removeprefix("v") if axis == "cuda" else value
    return axes


@click.command()
@click.argument("paths", nargs=-1, type=_PATH, metavar="[PATH]...")
@click.option(
    "--cell",
    "cells",
    type=(str, _PATH),
    multiple=True,
    metavar="AXIS=VALUE[,...] PATH",
    help="The cell that PATH belongs to. Without it, columns are named by what tells their paths apart.",
)
@click.option(
    "--out",
    type=_PATH,
    metavar="DIR",
    help="The run folder.  [default: a new one in orchestrate-results]",
)
@click.option(
    "--suite", default="", metavar="NAME", help="The suite that plain JUnit files belong to."
)
@click.option("--allow-flaky", is_flag=True, help="Let flaky tests in plain JUnit files pass.")
@click.option("--matrix", type=_PATH, metavar="FILE", help="Apply this matrix file's known issues.")
@click.option(
    "--expect",
    type=_PATH,
    metavar="FILE",
    help="JSON from `plan`: a cell that nothing reports is an error.",
)
@click.option("--baseline", type=_PATH, metavar="DIR", help="Show what changed since this run.")
@click.option(
    "--fail-on",
    type=click.Choice(["any", "regression"]),
    default="any",
    show_default=True,
    help="With `regression`, failures that the baseline also has do not fail the command.",
)
def merge(
    paths: tuple[Path, ...],
    cells: tuple[tuple[str, Path], ...],
    out: Path | None,
    suite: str,
    allow_flaky: bool,
    matrix: Path | None,
    expect: Path | None,
    baseline: Path | None,
    fail_on: str,
) -> int:
    """Make one report from run folders, JUnit files and folders of them."""
    from orchestrator.analysis.conclude import conclude
    from orchestrator.analysis.diff import gated_exit_code
    from orchestrator.model.results import Column, KnownIssue
    from orchestrator.report.publish import publish
    from orchestrator.results.folder import open_folder
    from orchestrator.results.merging.discovery import MERGED_FROM
    from orchestrator.results.merging.gather import Request, gather
    from orchestrator.results.merging.stored import copy_logs
    from orchestrator.results.store import load_run
    from orchestrator.support.files import write_text
    from orchestrator.support.text import printable

    if not (paths or cells or expect):
        raise click.UsageError("nothing to merge; give run folders, JUnit files or folders of them")
    if fail_on == "regression" and not baseline:
        raise click.UsageError("--fail-on regression needs --baseline")
    sources = [(_axes(text), path) for text, path in cells] + [({}, path) for path in paths]
    known_issues: list[KnownIssue] = []
    if matrix:
        from orchestrator.matrix.load import load_matrix

        known_issues += load_matrix(matrix).known_issues
    # Results hold no cycles, and scanning millions of them again and again is a large part of a big merge.
    gc.disable()
    try:
        earlier = load_run(baseline) if baseline else None
        gathered = gather(Request(sources, out, suite, allow_flaky, expect, earlier))
        with open_folder(
            out, [*gathered.inputs, *filter(None, (matrix, expect, baseline))]
        ) as folder:
            write_text(
                folder.file(MERGED_FROM), printable("".join(f"{path}\n" for _, path in sources))
            )
            matrices = {run.matrix for run in gathered.runs}
            run = conclude(
                [
                    Column(cell=copy_logs(column.cell, folder), cases=column.cases)
                    for column in gathered.columns
                ],
                known_issues,
                earlier,
                matrix=str(matrix or (matrices.pop() if len(matrices) == 1 else "")),
                started=min((run.started for run in gathered.runs if run.started), default=""),
                seconds=max((run.seconds for run in gathered.runs), default=0.0),
                interrupted=any(run.interrupted for run in gathered.runs),
                selection=gathered.selection,
                applied_issues=gathered.known_issues,
            )
            gathered.columns.clear()  # the reports need the memory
            code = gated_exit_code(run) if fail_on == "regression" else run.exit_code
            publish(run, folder, code)
    finally:
        gc.enable()
    return code
