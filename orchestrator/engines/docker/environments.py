"""What a cell's suites stand on: the base image, conda-forge's packages and `setup`."""

import io
import tarfile
import tempfile
from typing import Any, BinaryIO

from orchestrator.build import conda, packages, steps
from orchestrator.build.recipe import ROOT, TOOLKIT, Base, Recipe
from orchestrator.engines.base import Job
from orchestrator.engines.docker.client import explain, translated
from orchestrator.engines.docker.store import ACROSS_HOSTS, ENVIRONMENTS, Store
from orchestrator.support import templates
from orchestrator.support.errors import EngineError
from orchestrator.support.once import Once
from orchestrator.support.owner import scratch_dir

_DEFAULT_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


class Environments:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._made: Once[Any] = Once()

    def get(self, recipe: Recipe, base: Base, job: Job) -> Any:
        return self._made.get(
            recipe.environment_key(base), lambda: self._environment(recipe, base, job)
        )

    def _environment(self, recipe: Recipe, base: Base, job: Job) -> Any:
        key = recipe.environment_key(base)
        toolkit_key = recipe.toolkit_key(base)
        if key == toolkit_key:
            return self._toolkit(recipe, base, job)
        with ACROSS_HOSTS[key]:
            if self._store.find(f"{ENVIRONMENTS}:{key}") or self._store.copy_from_peer(
                f"{ENVIRONMENTS}:{key}"
            ):
                return self._store.find(f"{ENVIRONMENTS}:{key}")
            parent = self._toolkit(recipe, base, job)
            with job.cores() as jobs:
                job.stage("running setup")
                shell, container = self._store.workbench(recipe, parent, steps.SETUP_SECONDS)
                with shell:
                    if recipe.setup_files:
                        self._store.put(container, ROOT, recipe.setup_files.archive("setup"))
                    steps.run_setup(shell, recipe, job, jobs)
                    shell.ask(f"rm -rf {shell.scratch}")
                    return self._store.find(
                        self._store.commit(container, parent, ENVIRONMENTS, key)["Id"]
                    )

    def _toolkit(self, recipe: Recipe, base: Base, job: Job) -> Any:
        name = f"{ENVIRONMENTS}:{recipe.toolkit_key(base)}"
        with self._store.locks[name]:
            if found := self._store.find(name):
                return found
            with tempfile.TemporaryFile(dir=scratch_dir()) as context:
                job.stage("fetching packages" if recipe.packages else "preparing the image")
                _write_context(context, recipe, base)
                job.stage("preparing the image")
                with translated("cannot prepare the image"):
                    options = {
                        "rm": True,
                        "forcerm": True,
                        "use_config_proxy": False,
                        "network_mode": "none",
                    }
                    for event in self._store.api.build(
                        fileobj=context, custom_context=True, tag=name, decode=True, **options
                    ):
                        job.log.write(event.get("stream", ""))
                        if "error" in event:
                            raise EngineError(
                                f"cannot prepare the image: {explain(event['error'])}"
                            )
            return self._store.find(name)


def dockerfile(recipe: Recipe, base: Base, parent: str) -> str:
    has_toolkit = recipe.cell.settings.toolkit == "conda"
    inherited = {"PATH": _DEFAULT_PATH, **base.env}
    variables = (
        packages.search_paths(TOOLKIT, base.platform, has_toolkit, inherited)
        if recipe.packages
        else {}
    )
    if recipe.keep_compat:
        compat = f"{TOOLKIT}/cuda-compat" if has_toolkit else "/usr/local/cuda/compat"
        rest = (inherited | variables).get("LD_LIBRARY_PATH")
        variables["LD_LIBRARY_PATH"] = f"{compat}:{rest}" if rest else compat
    prepare = templates.render("prepare.sh", root=ROOT, keep_compat=recipe.keep_compat)
    values = {"packages": recipe.packages, "prepare": prepare.strip(), "variables": variables}
    return templates.render(
        "environment.Dockerfile", base=parent, user=base.user, root=ROOT, **values
    )


def _write_context(context: BinaryIO, recipe: Recipe, base: Base) -> None:
    with tarfile.open(fileobj=context, mode="w") as archive:
        content = dockerfile(recipe, base, base.id).encode()
        entry = tarfile.TarInfo("Dockerfile")
        entry.size = len(content)
        archive.addfile(entry, io.BytesIO(content))
        if recipe.packages:
            conda.pack(
                conda.install(recipe.packages, base.platform, recipe.cell.cuda, TOOLKIT),
                archive,
                "toolkit",
            )
    context.seek(0)
