"""`repro`: writes a folder that shows one failure with plain docker."""

from dataclasses import replace
from pathlib import Path

from orchestrator.commands.request import MatrixRequest
from orchestrator.matrix.choices import Choices
from orchestrator.project.repro import find_failure, write_repro
from orchestrator.report.terminal.output import say
from orchestrator.results.store import load_run


def repro(request: MatrixRequest, pattern: str, run_folder: Path, out: Path) -> None:
    run = load_run(run_folder)
    chosen_cells = set()
    if request.choices.only or request.choices.cells:
        chosen_cells = {cell.id for cell in request.load(warn=False).cells}
    failure = find_failure(run, pattern, chosen_cells)

    flags = dict(request.choices.flags)
    # A cell that ran with no image had its toolkit from conda-forge, whatever the matrix says.
    if failure.bad.environment.had_no_container:
        flags["toolkit"] = "conda"
    whole_matrix = replace(request, choices=Choices(flags=flags)).load()
    command = write_repro(failure, run, whole_matrix, out)
    say(
        f"Wrote {out}: {failure.row.id} on {failure.bad.id}. "
        "It holds the suite's sources, so look before you share it."
    )
    say(f"In that folder, run: {command}")
