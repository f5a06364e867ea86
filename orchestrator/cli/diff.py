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
    # Imported here, so that `--help` starts quickly.
    from orchestrator.commands import diff as command

    comparison = command.diff(old, new, as_json=style == "json")
    if fail_on == "regression":
        return comparison.exit_code_for_regressions
    if fail_on == "any":
        return comparison.exit_code_of_new_run
    return 0
