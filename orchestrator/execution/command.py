"""A suite with no framework: one command, and the JUnit files that it writes."""

import shlex
from dataclasses import replace

from orchestrator.execution import collect, sanitizer
from orchestrator.execution.launcher import Stage
from orchestrator.execution.task import Observed, Task
from orchestrator.execution.trouble import NOT_STARTED
from orchestrator.matrix.values import split_last_command
from orchestrator.model.outcomes import FAILING, Outcome, Status
from orchestrator.model.results import Case
from orchestrator.results.junit_reader import read_junit


def run_command(stage: Stage, task: Task, found: Observed) -> None:
    process, troubles = stage.process(), found.troubles
    wrapper = sanitizer.wrapper(stage.sanitizer)
    marker = shlex.quote(f"{stage.shell.scratch}/last-command")
    script = _marking_last_command(stage, marker)
    command = f"exec {wrapper}/bin/sh -ec {shlex.quote(script)}" if wrapper else script
    stage.log.note(f"$ {stage.suite.run}")
    stage.run(process, command, process.echo, lambda: stage.deadline)
    fatal = troubles.add_fatal(process)
    if process.broken:
        return
    patterns = [f"{stage.shell.scratch}/results", *stage.suite.junit]
    copies, refused = collect.fetch(
        stage.shell, stage.folder, patterns, stage.place, stage.log.secrets
    )
    report = read_junit(copies)
    wants = task.wants()
    found.cases = [_located(case, task) for case in report.cases if wants(case[:2])]
    found.nothing_selected = bool(report.cases) and not found.cases
    for problem in (*refused, *report.problems):
        troubles.add(Status.ERROR, problem, process.output.text, complete=False)
    failed = any(case.outcome in (*FAILING, Outcome.FLAKY) for case in report.cases)
    if process.sanitizer_error:
        troubles.add(Status.FAILED, process.sanitizer_error, process.output.text)
    elif fatal or process.out_of_memory:
        return
    elif not copies and not refused:
        where = " or ".join(["$RESULTS_DIR", *stage.suite.junit])
        troubles.add_silent_end(process, f"and wrote no JUnit file to {where}")
    elif (
        process.exit.signal
        or process.exit.code in NOT_STARTED
        or (process.exit.code and report.cases and not failed)
    ):
        troubles.add_unexplained(process)
        troubles.complete = False
    elif process.exit.code and not stage.shell.ask(f"[ ! -e {marker} ] || echo reached"):
        troubles.complete = False  # or a known failure could hide every test after it


def _marking_last_command(stage: Stage, marker: str) -> str:
    """Unchanged where the last command is inside a loop or a here-document, or needs the status before it."""
    start, last = split_last_command(stage.suite.run)
    # A stray bracket parses only inside a here-document.
    parses = f"/bin/sh -nc {shlex.quote(start + ':')} && ! /bin/sh -nc {shlex.quote(start + ': )')}"
    if start and ("$?" in last or not stage.shell.ask(f"({parses}) 2>/dev/null && echo whole")):
        return stage.suite.run
    return f"{start}: >{marker} && {last}"


def _located(case: Case, task: Task) -> Case:
    if not case.detail or not case.detail.file:
        return case
    return case._replace(detail=replace(case.detail, file=task.in_project(case.detail.file)))
