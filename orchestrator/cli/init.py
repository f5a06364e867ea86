from pathlib import Path

import click


@click.command()
@click.argument("folder", default=".", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--shipped", is_flag=True, help="Copy the shipped suites, in place of the project's own tests.")
@click.option("--no-gpu", is_flag=True, help="The project's tests need no GPU.")
def init(folder: Path, shipped: bool, no_gpu: bool) -> None:
    """Write a matrix and a GitHub Actions workflow for a CMake, Make or pytest project."""
    import shlex
    import sys

    from orchestrator.cuda.hardware import Hardware
    from orchestrator.errors import InputError
    from orchestrator.execution.fleet import Fleet
    from orchestrator.matrix.settings import Settings
    from orchestrator.project import scaffold
    from orchestrator.project.detect import Proposal, propose
    from orchestrator.report.terminal import say

    path = folder / scaffold.MATRIX
    if path.exists():
        raise InputError(f"{path} exists already; edit it, or remove it first")
    proposal = Proposal() if shipped else propose(folder.resolve())
    for note in proposal.notes:
        say(f"note: {note}", err=True)
    if not proposal.suites and not shipped:
        say("Found no CTest, Make or pytest tests here.")
        if sys.stdin.isatty() and not click.confirm(
            "Copy the shipped CUDA suites, to test this machine?", default=True
        ):
            return
        if not sys.stdin.isatty() and any(not each.name.startswith(".") for each in folder.iterdir()):
            raise InputError("nothing was written; `orchestrate init --shipped` copies the shipped CUDA suites")
    with Fleet(Settings.model_validate({"engine": "auto", "gpus": "auto"})) as fleet:
        fleet.open(may_pull=False)
    station = next(iter(fleet.stations), None)
    if proposal.suites:
        toolkits = scaffold.toolkits_for(station.hardware if station else Hardware())
        text = scaffold.matrix_text(proposal, toolkits, not no_gpu)
    else:
        text = scaffold.shipped_matrix(folder)
        say(f"Copied the shipped suites to {folder / 'suites'}")
    for each in scaffold.write(folder, text):
        say(f"Wrote {each}")
    command = f"orchestrate run {shlex.quote(str(path))}"
    if station and station.engine.name == "local":
        say("No Docker engine answers, so the command below runs without containers.")
        command += " --engine local"
    if station and station.by_choice and not no_gpu:
        say("This machine has no GPU, so GPU suites will show as not run. `orchestrate build` compiles them.")
        command += " --gpus none"
    say(f"Next: {command}")
