from pathlib import Path

import click


@click.command()
@click.argument(
    "folder", default=".", type=click.Path(exists=True, file_okay=False, path_type=Path)
)
@click.option(
    "--shipped", is_flag=True, help="Copy the shipped suites, in place of the project's own tests."
)
@click.option("--no-gpu", is_flag=True, help="The project's tests need no GPU.")
def init(folder: Path, shipped: bool, no_gpu: bool) -> None:
    """Write a matrix and a GitHub Actions workflow for a CMake, Make or pytest project."""
    import shlex
    import sys

    import yaml

    from orchestrator.cuda.hardware import Hardware
    from orchestrator.execution.fleet import Fleet
    from orchestrator.matrix.settings import Settings
    from orchestrator.project import scaffold
    from orchestrator.project.detect.project import propose
    from orchestrator.project.detect.proposal import Proposal
    from orchestrator.report.terminal import say
    from orchestrator.support.errors import InputError

    path = folder / scaffold.MATRIX
    if path.exists():
        raise InputError(f"{path} exists already; edit it, or remove it first")
    with Fleet(Settings.model_validate({"engine": "auto", "gpus": "auto"})) as fleet:
        fleet.open(may_pull=False)
    station = next(iter(fleet.stations), None)
    hardware = station.hardware if station else Hardware()
    containers = not station or station.engine.name != "local"
    proposal = Proposal() if shipped else propose(folder.resolve(), containers)
    for note in proposal.notes:
        say(f"note: {note}", err=True)
    if not proposal.suites and not shipped:
        say("Found no CTest, Make or pytest tests here.")
        if sys.stdin.isatty() and not click.confirm(
            "Copy the shipped CUDA suites, to test this machine?", default=True
        ):
            return
        if not sys.stdin.isatty() and any(
            not each.name.startswith(".") for each in folder.iterdir()
        ):
            raise InputError(
                "nothing was written; `orchestrate init --shipped` copies the shipped CUDA suites"
            )
    if proposal.suites:
        toolkits = scaffold.toolkits_for(hardware, proposal.cuda_major, containers)
        text = scaffold.matrix_text(proposal, toolkits, not no_gpu)
    else:
        text = scaffold.shipped_matrix(folder)
        say(f"Copied the shipped suites to {folder / 'suites'}")
    written = scaffold.write(folder, text)
    for each in written:
        say(f"Wrote {each}")
    if folder / scaffold.WORKFLOW in written:
        say("Before you push the workflow, edit its line marked EDIT.")
    else:
        say(f"Kept {folder / scaffold.WORKFLOW}, which exists already")
    command = f"orchestrate run {shlex.quote(str(path))}"
    if not containers:
        say("No Docker engine answers, so the command below runs without containers.")
        command += " --engine local"
    if station and station.by_choice and not (no_gpu and proposal.suites):
        say(
            "This machine has no GPU, so GPU suites will show as not run. `orchestrate build` compiles them."
        )
        if proposal.suites:
            say(
                "If your tests need no GPU, remove matrix.yaml and run `orchestrate init --no-gpu`."
            )
        command += " --gpus none"
    if not all(
        scaffold.can_run(cuda, hardware)
        for cuda in yaml.load(text, yaml.BaseLoader)["matrix"]["cuda"]
    ):
        say("This driver or GPU cannot run every toolkit of the matrix.")
        command += " --incompatible skip"
    say(f"Next: {command}")
