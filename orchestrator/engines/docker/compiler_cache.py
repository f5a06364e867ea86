"""The named volume that holds ccache and what it has compiled. Only build containers get it."""

import io
import tarfile
from typing import Any

from docker.types import Mount

from orchestrator.build import conda
from orchestrator.build.recipe import ROOT, Base, Recipe
from orchestrator.build.steps import CompilerCache
from orchestrator.engines.base import Job
from orchestrator.engines.docker.client import translated
from orchestrator.engines.shell import Shell
from orchestrator.support.errors import OrchestrateError
from orchestrator.support.once import Locks

FOLDER = f"{ROOT}/cache"
LABEL = "orchestrate.cache"
_PROGRAM = f"{FOLDER}/tool/bin/ccache"
_installing = Locks()


def mounts(recipe: Recipe) -> list[Any]:
    mode = recipe.cell.settings.cache
    volume = f"orchestrate-cache-{recipe.cache_name}"
    return (
        []
        if mode == "off"
        else [Mount(FOLDER, volume, read_only=mode == "readonly", labels={LABEL: "1"})]
    )


def prepare(
    api: Any, shell: Shell, container: str, recipe: Recipe, base: Base, job: Job
) -> CompilerCache | None:
    """Without ccache a build is slower but no different, so its absence is only noted."""
    mode = recipe.cell.settings.cache
    if mode == "off":
        return None
    cache = CompilerCache(_PROGRAM, f"{FOLDER}/objects")
    if _works(shell):
        return cache
    if mode == "readonly":
        return None
    with _installing[api]:
        try:
            if not shell.ask(f"[ ! -d {FOLDER}/tool ] || echo present"):
                _install(api, shell, container, base)
        except OrchestrateError as error:
            job.log.note(str(error))
    if _works(shell):
        return cache
    job.log.note("building without a compiler cache")
    return None


def _works(shell: Shell) -> bool:
    return shell.ask(f"{_PROGRAM} --version").startswith("ccache version")


def _install(api: Any, shell: Shell, container: str, base: Base) -> None:
    staged = f"tool-{container[:12]}"
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        conda.pack(conda.ccache(base.platform), archive, staged)
    with translated("cannot copy ccache in"):
        api.put_archive(container, FOLDER, packed.getvalue())
    shell.ask(f"cd {FOLDER} && if [ -d tool ]; then rm -rf {staged}; else mv {staged} tool; fi")
