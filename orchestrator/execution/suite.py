"""One suite in one session: the checks before it, its command, and what it loaded."""

import shlex
from dataclasses import replace

from orchestrator.cuda import contents
from orchestrator.engines.shell import Shell
from orchestrator.execution.command import run_command
from orchestrator.execution.isolation import Isolator
from orchestrator.execution.launcher import Launcher, Stage
from orchestrator.execution.preparation import prepare
from orchestrator.execution.process import Step
from orchestrator.execution.task import Observed, Task
from orchestrator.execution.trouble import Troubles
from orchestrator.model.outcomes import Outcome
from orchestrator.model.results import Attempt, Case, Detail
from orchestrator.support.errors import OrchestrateError
from orchestrator.support.text import printable


def run_suite(shell: Shell, task: Task) -> Observed:
    found = Observed(Troubles(task.suite.timeout))
    try:
        stage = prepare(shell, task, found)
        if stage:
            (_run_framework if task.suite.framework else run_command)(stage, task, found)
        if stage and not found.troubles.broken:
            _check_libraries(stage, task, found)
    except OrchestrateError as error:
        found.troubles.add_error(error)
    return found


def _run_framework(stage: Stage, task: Task, found: Observed) -> None:
    launcher = Launcher(stage)
    selection = None
    index, parts = task.part
    if task.tests or parts > 1:
        listing = launcher.listing
        if listing.listed is None:
            found.troubles.add_silent_end(listing, "without listing its tests")
            return
        wanted = sorted(filter(task.wants(), listing.listed))
        selection = wanted[len(wanted) * index // parts : len(wanted) * (index + 1) // parts]
        found.nothing_selected = not selection
    isolator = Isolator(launcher, task.suite.retries, found.troubles)
    isolator.run(selection)
    found.cases = [
        _case(step, isolator.attempts.get(key, []), task) for key, step in isolator.results.items()
    ]


def _case(step: Step, attempts: list[Attempt], task: Task) -> Case:
    hide = task.log.secrets.hide
    detail = None
    if step.message or step.output or len(attempts) > 1:
        told = tuple(replace(each, message=hide(each.message)) for each in attempts)
        shown = told if len(told) > 1 or any(each.note for each in told) else ()
        message, output = printable(hide(step.message)), printable(hide(step.output))
        detail = Detail(
            message=message,
            output=output,
            file=task.in_project(step.file),
            line=step.line,
            attempts=shown,
        )
    return Case(
        printable(hide(step.key[0])),
        printable(hide(step.key[1])),
        step.outcome,
        step.seconds,
        detail,
    )


def _check_libraries(stage: Stage, task: Task, found: Observed) -> None:
    request = task.request
    traced = stage.shell.ask(
        f"cd {shlex.quote(stage.folder)}\n{contents.traced_script(stage.shell.scratch)}"
    )
    found.libraries = contents.loaded_libraries(traced)
    driver = request.hardware.driver if request.devices else ""
    bundled = task.suite.cuda_libraries == "bundled"
    problem = contents.library_problem(
        found.libraries, request.cell.cuda, found.contents, driver, task.forward_compat, bundled
    )
    if problem := problem or (
        "" if bundled else contents.compiler_problem(traced, request.cell.cuda)
    ):
        found.troubles.void(problem)
        found.cases = list(map(_voided, found.cases))


def _voided(case: Case) -> Case:
    detail = case.detail or Detail()
    said = (
        f"{case.outcome}, but not with this cell's toolkit and driver"
        + ": " * bool(detail.message)
        + detail.message
    )
    return case._replace(outcome=Outcome.LOST, detail=replace(detail, message=said))
