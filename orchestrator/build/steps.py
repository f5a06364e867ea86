"""Runs `setup` and a unit's build in a shell, whichever engine started it."""

import re
import shlex
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from orchestrator.build.recipe import ROOT, Base, Recipe, Unit
from orchestrator.cuda import contents, facts
from orchestrator.engines.base import Built, Job
from orchestrator.engines.shell import Shell, exports
from orchestrator.support import templates, versions
from orchestrator.support.errors import OrchestrateError
from orchestrator.support.log import Tail
from orchestrator.support.text import one_line, printable

SETUP_SECONDS = 4 * 3600
_ERROR = re.compile(
    r"^.*(?:: (?:fatal |catastrophic )?error\b|\b(?:nvcc|ptxas|nvlink) .*\b(?:fatal|error)\s*:|undefined reference"
    r"|cannot find -l|CMake Error|: (?:command )?not found|^(?:ERROR|E|error):).*(?:\n  .*)?$",
    re.MULTILINE,
)


@dataclass(frozen=True)
class CompilerCache:
    program: str
    folder: str
    moving_root: str = ""  # set where the sources' path differs from build to build


def run_setup(shell: Shell, recipe: Recipe, job: Job, jobs: int) -> None:
    prelude = _prelude(shell, recipe, job, jobs) + f"cd {ROOT}/setup\n"
    built = _run_all(shell, recipe.cell.settings.setup, prelude, SETUP_SECONDS, job)
    if built.error:
        raise OrchestrateError(f"setup failed: {built.error}")


def compile_unit(
    shell: Shell,
    recipe: Recipe,
    base: Base,
    unit: Unit,
    root: str,
    cache: CompilerCache | None,
    job: Job,
    jobs: int,
) -> Built:
    prelude = _prelude(shell, recipe, job, jobs) + exports(unit.env) + shell.prelude
    held = contents.parse(shell.ask(prelude + contents.PROBE_SCRIPT))
    contents.check_toolkit(recipe.cell.cuda, held)
    if cache:
        settings = {
            "CCACHE_DIR": cache.folder,
            "CCACHE_TEMPDIR": f"{shell.scratch}/ccache",
            "CCACHE_NAMESPACE": f"{recipe.environment_key(base)} {unit.sources.header_names}",
            # Sources are unpacked just before the build, and nothing edits them during it.
            "CCACHE_SLOPPINESS": "include_file_ctime,include_file_mtime",
            "CCACHE_NOINODECACHE": "1",
            **(
                {"CCACHE_READONLY": "1", "CCACHE_NOSTATS": "1"}
                if recipe.cell.settings.cache == "readonly"
                else {}
            ),
            **(
                {"CCACHE_BASEDIR": cache.moving_root, "CCACHE_NOHASHDIR": "1"}
                if cache.moving_root
                else {}
            ),
        }
        places = {
            "shims": f"{root}/{unit.name}/compilers",
            "sources": f"{root}/{unit.folder}",
            "ccache": cache.program,
        }
        script = templates.render("compiler-cache.sh", **places)
        prelude += exports(settings) + script
    prelude += f"cd {shlex.quote(f'{root}/{unit.folder}')} || exit\n"
    job.log.note(f"building {unit.title} with JOBS={jobs}")
    built = _run_all(
        shell, unit.commands, prelude + exports(contents.tracing(shell.scratch)), unit.timeout, job
    )
    traced = shell.ask(
        f"{contents.traced_script(shell.scratch)}\nrm -rf {shlex.quote(shell.scratch)}"
    )
    if not unit.bundled and (problem := contents.compiler_problem(traced, recipe.cell.cuda)):
        return Built(built.seconds, problem, contents=held, is_void=True)
    hint = _compiler_hint(recipe.cell.cuda, held.host_compiler) if built.error else ""
    return replace(built, error=built.error + hint, contents=held)


def _compiler_hint(cuda: str, host_compiler: str) -> str:
    known, family = facts.toolkit(cuda), host_compiler.partition(" ")[0]
    newest = known and (known.clang if family == "clang" else known.gcc)
    if newest and versions.parse(host_compiler)[:1] > (newest,):
        return f" (CUDA {cuda} accepts {family} up to {newest}, and this cell has {host_compiler})"
    return ""


def _prelude(shell: Shell, recipe: Recipe, job: Job, jobs: int) -> str:
    return exports(
        {
            "JOBS": str(jobs),
            "RESULTS_DIR": f"{shell.scratch}/results",
            **recipe.variables,
            **job.passed,
        }
    )


def _run_all(
    shell: Shell, commands: Sequence[str], prelude: str, timeout: float, job: Job
) -> Built:
    started = time.monotonic()
    tail = Tail(job.log.secrets)
    errors: list[str] = []

    def watch(text: str) -> None:
        job.log.write(text)
        tail.write(text)
        if not errors:
            lines = "\n".join(
                line[:1000] for line in printable(job.log.secrets.hide(text)).splitlines()
            )
            errors.extend(found[0] for found in [_ERROR.search(lines)] if found)

    for command in commands:
        job.log.note(f"$ {command}")
        errors.clear()
        end = shell.run(command, prelude, watch, lambda: started + timeout)
        if end.timed_out:
            return Built(time.monotonic() - started, f"timed out after {timeout:g} s", tail.text)
        if end.code:
            last_words = tail.text.strip().rpartition("\n")[2]
            error = (
                errors[0]
                if errors
                else f"`{one_line(command, 80)}` {end}{': ' * bool(last_words)}{last_words}"
            )
            first = error if "CMake Error" in error else error.partition("\n")[0]
            return Built(time.monotonic() - started, one_line(first), printable(tail.text))
    return Built(time.monotonic() - started)
