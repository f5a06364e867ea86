"""`diff`: what changed between two stored runs."""

import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from orchestrator.analysis.diff import compare, gated_exit_code
from orchestrator.model.results import Change
from orchestrator.report.terminal.changes import print_changes
from orchestrator.report.terminal.output import print_raw
from orchestrator.results.store import load_run
from orchestrator.support.frozen import frozen
from orchestrator.support.steps import timed


@frozen
class Comparison:
    """The exit codes that `--fail-on` chooses between."""

    exit_code_for_regressions: int
    exit_code_of_new_run: int


def diff(old: Path, new: Path, *, as_json: bool) -> Comparison:
    """Prints the changes from the old run to the new one."""
    with timed("reading the runs"):
        baseline = load_run(old)
        run = load_run(new)
    with timed("comparing them"):
        changes = compare(baseline, run)
    if as_json:
        _print_json(changes)
    else:
        print_changes(changes)
    return Comparison(
        exit_code_for_regressions=gated_exit_code(replace(run, changes=changes)),
        exit_code_of_new_run=run.exit_code,
    )


def _print_json(changes: Sequence[Change]) -> None:
    print_raw(json.dumps({"changes": list(map(asdict, changes))}, indent=1))
