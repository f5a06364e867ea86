"""The checks before a suite runs, and its `before`."""

import posixpath
import shlex
import time
from dataclasses import replace

from orchestrator.cuda import compatibility, contents, hardware
from orchestrator.cuda.hardware import Hardware
from orchestrator.engines.base import Request
from orchestrator.engines.shell import Shell, exports
from orchestrator.execution import collect
from orchestrator.execution.launcher import OOM_SCRIPT, Stage, oom_kills
from orchestrator.execution.placement import shortfall
from orchestrator.execution.task import Observed, Task
from orchestrator.execution.trouble import Troubles
from orchestrator.model.outcomes import Status
from orchestrator.support.errors import EngineError, Incompatible
from orchestrator.support.text import one_line

_PROBE = contents.PROBE_SCRIPT + OOM_SCRIPT


def prepare(shell: Shell, task: Task, found: Observed) -> Stage | None:
    request, suite = task.request, task.suite
    deadline = time.monotonic() + suite.timeout
    folder = posixpath.normpath(f"{task.source}/{suite.workdir}")
    prelude = exports({**task.variables, "RESULTS_DIR": f"{shell.scratch}/results"}) + shell.prelude
    tool = request.cell.sanitizer(suite)
    checks = f"[ -d {shlex.quote(folder)} ] || echo no-workdir\n" + (
        "command -v compute-sanitizer >/dev/null || echo no-sanitizer\n"
        if tool and not suite.before
        else ""
    )
    probe = shell.ask(_gpu_script(request) + prelude + checks + _PROBE)
    if request.devices:
        prelude += _prove_gpus(probe, request)
    if request.devices and not request.devices[0].uuid:
        found.hardware = _chosen_by_cluster(probe, request)
    if "no-workdir\n" in probe:
        raise EngineError(f"the suite has no folder {suite.workdir!r} for its `workdir`")
    if "no-sanitizer\n" in probe:
        raise EngineError(
            "the image has no compute-sanitizer; use a devel image, or `toolkit: conda`"
        )
    prelude += f"cd {shlex.quote(folder)} || exit\n"
    if stale := collect.remove_stale(shell, folder, suite.junit):
        raise EngineError(
            f"{one_line(stale[0])} is there already and cannot be removed, so it would pass for this run's result"
        )
    stage = Stage(
        shell,
        suite,
        prelude,
        folder,
        tool,
        deadline,
        task.log,
        task.place,
        task.on_result,
        oom_kills(probe),
    )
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
        raise Incompatible(verdict.reason)
    if lack := shortfall(
        cell.suites[request.suite], replace(actual, per_node=len(request.devices))
    ):
        raise Incompatible(lack)
    return actual


def _prove_gpus(listing: str, request: Request) -> str:
    """Gives the shell text that hides any GPU which the engine showed beyond those asked for."""
    shown = listing.count("(UUID: ")
    wanted = [device.uuid for device in request.devices]
    if shown < len(wanted) or not all(uuid in listing for uuid in wanted):
        said = next(
            (line for line in listing.splitlines() if "nvidia-smi" in line or "NVML" in line), ""
        )
        raise EngineError(
            f"no GPU in the container: nvidia-smi shows {shown} of the {len(wanted)} asked for"
            + (f" ({one_line(said)})" if said else "")
            + "; check the NVIDIA Container Toolkit"
        )
    return (
        exports({"CUDA_VISIBLE_DEVICES": ",".join(wanted)})
        if shown > len(wanted) and all(wanted)
        else ""
    )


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
            Status.ERROR,
            f"`before` {process.ending}{process.last_words}",
            process.output.text,
            complete=False,
        )
        return False
    restored = stage.shell.ask(f"cat {shlex.quote(saved)} 2>/dev/null; rm -f {shlex.quote(saved)}")
    stage.prelude += f'{restored}\ncd "${{ORCHESTRATE_FOLDER:-.}}" || exit\n'
    return True
