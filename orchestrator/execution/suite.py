"""One suite in one session: the checks before it, its command, and what it loaded."""

import posixpath
import shlex
import time
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from orchestrator.analysis import globs
from orchestrator.cuda import compatibility, contents, hardware
from orchestrator.cuda.contents import Contents
from orchestrator.cuda.hardware import Hardware
from orchestrator.engines.base import Request
from orchestrator.engines.shell import Shell, exports
from orchestrator.errors import EngineError, OrchestrateError
from orchestrator.execution import collect, sanitizer
from orchestrator.execution.isolation import Isolator
from orchestrator.execution.launcher import OOM_SCRIPT, Launcher, Stage, oom_kills
from orchestrator.execution.process import Key, Step
from orchestrator.execution.trouble import Troubles
from orchestrator.log import Log
from orchestrator.matrix.settings import Suite
from orchestrator.results.junit_reader import read_junit
from orchestrator.results.model import FAILING, Attempt, Case, Detail, Library, Outcome, Status, test_id
from orchestrator.text import one_line, printable

_PROBE = contents.PROBE_SCRIPT + OOM_SCRIPT


@dataclass(frozen=True)
class Task:
    """A suite, or one of the parts that it is split into."""

    request: Request
    suite: Suite
    source: str  # the suite's path, inside the session
    source_names: Container[str]
    variables: Mapping[str, str]
    forward_compat: bool
    tests: Sequence[str]  # globs from --test
    part: tuple[int, int]
    log: Log
    place: Callable[[str], Path]
    on_result: Callable[[], None]

    def wants(self) -> Callable[[Key], object]:
        match, name = globs.matcher(self.tests), self.request.suite
        return lambda key: not self.tests or globs.matches_test(match, name, test_id(name, *key))


@dataclass
class Observed:
    troubles: Troubles
    cases: list[Case] = field(default_factory=list)
    contents: Contents = field(default_factory=Contents)
    libraries: tuple[Library, ...] = ()
    hardware: Hardware | None = None  # where the engine chose the GPU
    nothing_selected: bool = False


def run_suite(shell: Shell, task: Task) -> Observed:
    found = Observed(Troubles(task.suite.timeout))
    try:
        stage = _prepare(shell, task, found)
        if stage:
            (_run_framework if task.suite.framework else _run_command)(stage, task, found)
        if stage and not found.troubles.broken:
            _check_libraries(stage, task, found)
    except OrchestrateError as error:
        found.troubles.add_error(error)
    return found


def _prepare(shell: Shell, task: Task, found: Observed) -> Stage | None:
    request, suite = task.request, task.suite
    deadline = time.monotonic() + suite.timeout
    folder = posixpath.normpath(f"{task.source}/{suite.workdir}")
    prelude = exports({**task.variables, "RESULTS_DIR": f"{shell.scratch}/results"}) + shell.prelude
    tool = request.cell.sanitizer(suite)
    checks = f"[ -d {shlex.quote(folder)} ] || echo no-workdir\n" + (
        "command -v compute-sanitizer >/dev/null || echo no-sanitizer\n" if tool and not suite.before else ""
    )
    probe = shell.ask(_gpu_script(request) + prelude + checks + _PROBE)
    if request.devices:
        prelude += _prove_gpus(probe, request)
    if request.devices and not request.devices[0].uuid:
        found.hardware = _chosen_by_cluster(probe, request)
    if "no-workdir\n" in probe:
        raise EngineError(f"the suite has no folder {suite.workdir!r} for its `workdir`")
    if "no-sanitizer\n" in probe:
        raise EngineError("the image has no compute-sanitizer; use a devel image, or `toolkit: conda`")
    prelude += f"cd {shlex.quote(folder)} || exit\n"
    if stale := collect.remove_stale(shell, folder, suite.junit):
        raise EngineError(f"{one_line(stale[0])} is baked into the image, and would pass for this run's result")
    stage = Stage(shell, suite, prelude, folder, tool, deadline, task.log, task.place, task.on_result, oom_kills(probe))
    if suite.before:
        if not _run_before(stage, found.troubles):
            return None
        probe = shell.ask(stage.prelude + _PROBE)
    found.contents = contents.parse(probe)
    contents.check_toolkit(request.cell.cuda, found.contents)
    stage.prelude += exports(contents.tracing(shell.scratch))
    return stage


def _gpu_script(request: Request) -> str:
    if not request.devices:
        return ""
    return "nvidia-smi -L\n" if request.devices[0].uuid else hardware.SURVEY_SCRIPT


def _chosen_by_cluster(survey: str, request: Request) -> Hardware:
    """A node's labels may be missing or stale, so its GPU is judged again."""
    actual, cell = hardware.parse_survey(survey)[0], request.cell
    labelled = request.hardware.driver
    if labelled and labelled != actual.driver:
        raise EngineError(f"the node is labelled with driver {labelled}, but has {actual.driver}")
    verdict = compatibility.judge(
        cell.cuda, actual, cell.settings.arch, bool(labelled) and cell.settings.forward_compat
    )
    if verdict.mode == compatibility.INCOMPATIBLE:
        raise EngineError(verdict.reason)
    return actual


def _prove_gpus(listing: str, request: Request) -> str:
    """Gives the shell text that hides any GPU which the engine showed beyond those asked for."""
    shown = listing.count("(UUID: ")
    wanted = [device.uuid for device in request.devices]
    if shown < len(wanted) or not all(uuid in listing for uuid in wanted):
        said = next((line for line in listing.splitlines() if "nvidia-smi" in line or "NVML" in line), "")
        raise EngineError(
            f"no GPU in the container: nvidia-smi shows {shown} of the {len(wanted)} asked for"
            + (f" ({one_line(said)})" if said else "")
            + "; check the NVIDIA Container Toolkit"
        )
    return exports({"CUDA_VISIBLE_DEVICES": ",".join(wanted)}) if shown > len(wanted) and all(wanted) else ""


def _run_before(stage: Stage, troubles: Troubles) -> bool:
    """Runs once; its exports, limits and folder then hold for every process of the suite."""
    process = stage.process()
    commands = "\n".join(f"eval {shlex.quote(command)}" for command in stage.suite.before)
    saved = f"{stage.shell.scratch}/state"
    limits = 'for kind in l n s v; do echo "ulimit -S -$kind $(ulimit -S -$kind)"; done'
    stage.log.note("$ " + "; ".join(stage.suite.before))
    save = f'export ORCHESTRATE_FOLDER="$PWD"; {{ export -p; {limits}; }} >{shlex.quote(saved)}'
    stage.run(process, f"{commands}\n{save}", process.echo, lambda: stage.deadline)
    if troubles.add_fatal(process):
        return False
    if process.exit.code:
        troubles.add(
            Status.ERROR, f"`before` {process.ending}{process.last_words}", process.output.text, complete=False
        )
        return False
    restored = stage.shell.ask(f"cat {shlex.quote(saved)} 2>/dev/null; rm -f {shlex.quote(saved)}")
    stage.prelude += f'{restored}\ncd "${{ORCHESTRATE_FOLDER:-.}}" || exit\n'
    return True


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
    found.cases = [_case(step, isolator.attempts.get(key, []), task) for key, step in isolator.results.items()]


def _case(step: Step, attempts: list[Attempt], task: Task) -> Case:
    hide = task.log.secrets.hide
    detail = None
    if step.message or step.output or len(attempts) > 1:
        told = tuple(replace(each, message=hide(each.message)) for each in attempts)
        shown = told if len(told) > 1 or any(each.note for each in told) else ()
        message, output = printable(hide(step.message)), printable(hide(step.output))
        detail = Detail(message, output, _in_project(step.file, task), step.line, shown)
    return Case(printable(hide(step.key[0])), printable(hide(step.key[1])), step.outcome, step.seconds, detail)


def _in_project(file: str, task: Task) -> str:
    """From the matrix file's folder, if it is one of the suite's sources."""
    for start in (".", task.suite.workdir):
        inside = posixpath.normpath(posixpath.join(start, file.removeprefix(f"{task.source}/")))
        if inside in task.source_names:
            return posixpath.normpath(f"{task.suite.path}/{inside}")
    return ""


def _run_command(stage: Stage, task: Task, found: Observed) -> None:
    process, troubles = stage.process(), found.troubles
    wrapper = sanitizer.wrapper(stage.sanitizer)
    command = f"exec {wrapper}/bin/sh -ec {shlex.quote(stage.suite.run)}" if wrapper else stage.suite.run
    stage.log.note(f"$ {stage.suite.run}")
    stage.run(process, command, process.echo, lambda: stage.deadline)
    fatal = troubles.add_fatal(process)
    if process.broken:
        return
    patterns = [f"{stage.shell.scratch}/results", *stage.suite.junit]
    copies, refused = collect.fetch(stage.shell, stage.folder, patterns, stage.place, stage.log.secrets)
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
    elif process.exit.signal or (process.exit.code and report.cases and not failed):
        troubles.add_unexplained(process)
        troubles.complete = False


def _located(case: Case, task: Task) -> Case:
    if not case.detail or not case.detail.file:
        return case
    return case._replace(detail=replace(case.detail, file=_in_project(case.detail.file, task)))


def _check_libraries(stage: Stage, task: Task, found: Observed) -> None:
    request = task.request
    traced = stage.shell.ask(f"cd {shlex.quote(stage.folder)}\n{contents.traced_script(stage.shell.scratch)}")
    found.libraries = contents.loaded_libraries(traced)
    driver = request.hardware.driver if request.devices else ""
    bundled = task.suite.cuda_libraries == "bundled"
    problem = contents.library_problem(
        found.libraries, request.cell.cuda, found.contents, driver, task.forward_compat, bundled
    )
    if problem := problem or ("" if bundled else contents.compiler_problem(traced, request.cell.cuda)):
        found.troubles.void(problem)
