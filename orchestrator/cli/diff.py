"""`orchestrate diff`: what changed between two runs."""

from pathlib import Path

import click


@click.command()
@click.argument("old", type=click.Path(path_type=Path))
@click.argument("new", type=click.Path(path_type=Path))
@click.option(
    "--format", "style", type=click.Choice(["text", "json"]), default="text", show_default=True
)
@click.option(
    "--fail-on",
    type=click.Choice(["regression", "any", "never"]),
    default="regression",
    show_default=True,
    help="With `any`, the exit code is that of NEW.",
)
def diff(old: Path, new: Path, style: str, fail_on: str) -> int:
    """Show new failures, fixes, vanished tests and changed environments.

    OLD and NEW are run folders or their results.json files.
    """
    import json
    from dataclasses import asdict, replace

    from orchestrator.analysis.diff import compare, gated_exit_code
    from orchestrator.report.terminal import print_changes
    from orchestrator.results.store import load_run

    baseline, run = load_run(old), load_run(new)
    changes = compare(baseline, run)
    if style == "json":
        click.echo(json.dumps({"changes": [asdict(change) for change in changes]}, indent=1))
    else:
        print_changes(changes)
    if fail_on == "regression":
        return gated_exit_code(replace(run, changes=changes))
    return run.exit_code if fail_on == "any" else 0
