"""`init`: writes a matrix and a workflow that suit a project and this machine."""

import shlex
from collections.abc import Callable
from dataclasses import field
from pathlib import Path

import yaml

from orchestrator.cuda.hardware import Hardware
from orchestrator.engines.connect import connect
from orchestrator.matrix.settings import Settings
from orchestrator.planning.hosts import survey_hosts
from orchestrator.project import scaffold
from orchestrator.project.detect.project import propose
from orchestrator.project.detect.proposal import Proposal
from orchestrator.report.terminal.output import say
from orchestrator.support.cancellation import Cancellation
from orchestrator.support.errors import InputError
from orchestrator.support.frozen import frozen


@frozen
class _Machine:
    hardware: Hardware = field(default_factory=Hardware)
    has_containers: bool = True
    has_no_gpu: bool = False


def init(
    folder: Path, *, shipped: bool, no_gpu: bool, confirm: Callable[[str], bool] | None
) -> None:
    """`confirm` asks the user a question, where there is a terminal to ask on."""
    path = folder / scaffold.MATRIX
    if path.exists():
        raise InputError(f"{path} exists already; edit it, or remove it first")
    machine = _this_machine()
    proposal = Proposal() if shipped else propose(folder.resolve(), machine.has_containers)
    for note in proposal.notes:
        say(f"note: {note}", err=True)

    if proposal.suites:
        toolkits = scaffold.toolkits_for(
            machine.hardware, proposal.cuda_major, machine.has_containers
        )
        text = scaffold.matrix_text(proposal, toolkits, not no_gpu)
    elif shipped or _wants_the_shipped_suites(folder, confirm):
        text = scaffold.shipped_matrix(folder)
        say(f"Copied the shipped suites to {folder / 'suites'}")
    else:
        return
    _write(folder, text)
    flags = _flags_for(machine, text, has_own_suites=bool(proposal.suites), no_gpu=no_gpu)
    say(f"Next: {shlex.join(['orchestrate', 'run', str(path), *flags])}")


def _this_machine() -> _Machine:
    settings = Settings.model_validate({"engine": "auto", "gpus": "auto"})
    with connect(settings, Cancellation(), jobs=None) as connected:
        hosts = survey_hosts(connected, settings.gpus, may_pull=False).reachable
        if not hosts or not hosts[0].engine:
            return _Machine()
        host = hosts[0]
        return _Machine(
            hardware=host.hardware,
            has_containers=hosts[0].engine.describe().has_containers,
            has_no_gpu=bool(host.no_gpu and host.no_gpu.excused),
        )


def _wants_the_shipped_suites(folder: Path, confirm: Callable[[str], bool] | None) -> bool:
    say("Found no CTest, Make or pytest tests here.")
    if confirm:
        return confirm("Copy the shipped CUDA suites, to test this machine?")
    if any(not path.name.startswith(".") for path in folder.iterdir()):
        raise InputError(
            "nothing was written; `orchestrate init --shipped` copies the shipped CUDA suites"
        )
    return True


def _write(folder: Path, matrix_text: str) -> None:
    written = scaffold.write(folder, matrix_text)
    for path in written:
        say(f"Wrote {path}")
    workflow = folder / scaffold.WORKFLOW
    if workflow in written:
        say("Before you push the workflow, edit its line marked EDIT.")
    else:
        say(f"Kept {workflow}, which exists already")


def _flags_for(
    machine: _Machine, matrix_text: str, *, has_own_suites: bool, no_gpu: bool
) -> list[str]:
    """What `run` needs on this machine. Each flag is explained as it is chosen."""
    flags = []
    if not machine.has_containers:
        say("No Docker engine answers, so the command below runs without containers.")
        flags += ["--engine", "local"]
    if machine.has_no_gpu and not (no_gpu and has_own_suites):
        say(
            "This machine has no GPU, so GPU suites will show as not run. "
            "`orchestrate build` compiles them."
        )
        if has_own_suites:
            say(
                "If your tests need no GPU, remove matrix.yaml and run `orchestrate init --no-gpu`."
            )
        flags += ["--gpus", "none"]
    toolkits = yaml.load(matrix_text, yaml.BaseLoader)["matrix"]["cuda"]
    if not all(scaffold.can_run(cuda, machine.hardware) for cuda in toolkits):
        say("This driver or GPU cannot run every toolkit of the matrix.")
        flags += ["--incompatible", "skip"]
    return flags
