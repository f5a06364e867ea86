"""From a recipe to an image: the base, the toolkit, `setup`, and the suites' builds."""

import contextlib
import io
import shlex
import tarfile
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, BinaryIO

from orchestrator import files, templates
from orchestrator.build import conda, packages, steps
from orchestrator.build.recipe import ROOT, Base, Recipe, Unit
from orchestrator.build.sources import digest_of
from orchestrator.cuda import facts
from orchestrator.engines.base import GRACE_SECONDS, Built, Image, Job
from orchestrator.engines.docker import compiler_cache, layers, registry
from orchestrator.engines.docker.client import explain, translated
from orchestrator.engines.docker.containers import DEADLINE, OWNER, Containers
from orchestrator.engines.shell import Shell
from orchestrator.errors import EngineError, EngineLost, OutOfMemory
from orchestrator.once import Locks, Once
from orchestrator.owner import scratch_dir

ENVIRONMENTS = "orchestrate-environment"
CELLS = "orchestrate-cell"
SUITES = f"{ROOT}/suites"
_TOOLKIT = f"{ROOT}/toolkit"
_DEFAULT_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_PLATFORMS = {"amd64": "linux-64", "arm64": "linux-aarch64"}
_across_hosts = Locks()


class Images:
    def __init__(self, containers: Containers, api: Any) -> None:
        self.peers: Sequence[Images] = ()
        self._containers = containers
        self._api = api
        self._bases: Once[Base] = Once()
        self._environments: Once[Any] = Once()
        self._locks = Locks()

    def base(self, recipe: Recipe, job: Job) -> Base:
        reference = recipe.cell.settings.image
        return self._bases.get(reference, lambda: self._fetch_base(reference, recipe, job))

    def _fetch_base(self, reference: str, recipe: Recipe, job: Job) -> Base:
        found = registry.inspect(self._api, reference)
        if found is None or recipe.cell.settings.pull == "always":
            job.stage(f"pulling {reference}")
            try:
                registry.pull(self._api, reference, job.log)
            except EngineError as error:
                if found or isinstance(error, EngineLost) or not self._copy_from_peer(reference):
                    raise type(error)("; ".join(filter(None, [str(error), facts.missing_tag(reference)]))) from error
            found = registry.inspect(self._api, reference)
        config = found.get("Config") or {}
        env = dict(each.partition("=")[::2] for each in config.get("Env") or [])
        user = config.get("User") or ""
        return Base(
            reference,
            digest=next((each.partition("@")[2] for each in found.get("RepoDigests") or []), found["Id"]),
            content=digest_of(found["RootFS"].get("Layers"), env, user),
            platform=_PLATFORMS.get(found["Architecture"], f"linux-{found['Architecture']}"),
            env=env,
            user=user,
            id=found["Id"],
        )

    def _copy_from_peer(self, reference: str) -> bool:
        for peer in self.peers:
            with contextlib.suppress(EngineError):
                if registry.inspect(peer._api, reference):
                    registry.copy(peer._api, self._api, reference)
                    return True
        return False

    def bake(self, recipe: Recipe, base: Base, job: Job) -> Image:
        files.write_text(job.file("Dockerfile"), dockerfile(recipe, base, base.reference))
        tag = recipe.tag(base, recipe.units)
        with self._locks[tag]:
            return self._existing(recipe, tag, job) or self._build(recipe, base, job)

    def _existing(self, recipe: Recipe, tag: str, job: Job) -> Image | None:
        found = registry.inspect(self._api, f"{CELLS}:{tag}")
        repository = recipe.cell.settings.registry
        if found is None and repository:
            job.stage(f"looking in {repository}")
            try:
                registry.pull(self._api, f"{repository}:{tag}", job.log)
                with translated("cannot name the image"):
                    self._api.tag(f"{repository}:{tag}", CELLS, tag)
            except EngineError as error:
                job.log.note(str(error))
                job.stage(f"{error}; building it here")
            found = registry.inspect(self._api, f"{CELLS}:{tag}")
        if found is None:
            return None
        job.log.note(f"reusing {CELLS}:{tag}")
        return _image(tag, found["Id"], recipe.units)

    def _build(self, recipe: Recipe, base: Base, job: Job) -> Image:
        for unit in recipe.units:
            unit.sources.archive(unit.folder).close()  # now, before the user edits on during a long setup
        parent = self._environments.get(recipe.environment_key(base), lambda: self._environment(recipe, base, job))
        (first, *others) = recipe.units
        if first.commands and not others and not self.peers:
            with self._compiled(recipe, base, first, parent, job) as (container, built):
                if built.error:
                    return Image("", "", {}, {first.name: built})
                tag = recipe.tag(base, [first])
                digest = self._commit(container, parent, CELLS, tag)["Id"]
                return replace(_image(tag, digest, [first]), builds={first.name: built})
        builds, keys = {}, {}
        for unit in filter(lambda each: each.commands, recipe.units):
            # `setup` may give another result when it runs again, and then what was built on it is stale.
            key = keys[unit.name] = digest_of(
                recipe.unit_key(base, unit), parent["RootFS"]["Layers"] if recipe.cell.settings.setup else ""
            )
            with _across_hosts[key]:
                if not layers.path_of(key).exists():
                    with self._compiled(recipe, base, unit, parent, job) as (container, builds[unit.name]):
                        if not builds[unit.name].error:
                            layers.export(self._api, container, layers.path_of(key), (f"{compiler_cache.FOLDER}/",))
        kept = {name: layers.path_of(key) for name, key in keys.items() if not builds.get(name, Built()).error}
        for name, path in layers.conflicts(kept).items():
            clash = f"another suite's build also changes {path}, in another way; keep each build in its own folder"
            builds[name] = Built(error=clash, is_void=True)
        good = [unit for unit in recipe.units if not builds.get(unit.name, Built()).error]
        if not good:
            return Image("", "", {}, builds)
        tag = recipe.tag(base, good)
        found = registry.inspect(self._api, f"{CELLS}:{tag}") or self._assemble(good, keys, base, parent, tag, job)
        return replace(_image(tag, found["Id"], good), builds=builds)

    def _assemble(self, units: list[Unit], keys: dict[str, str], base: Base, parent: Any, tag: str, job: Job) -> Any:
        job.stage("baking the image")
        shell, container = self._containers.session(parent["Id"], steps.SETUP_SECONDS, user="0")
        with shell:
            for unit in units:
                if unit.commands:
                    layers.apply(self._api, shell, container, layers.path_of(keys[unit.name]))
                else:
                    self._put(container, SUITES, unit.sources.archive(unit.folder))
                    _hand_over(shell, base, unit)
            shell.ask(f"rm -rf {shell.scratch}")
            return self._commit(container, parent, CELLS, tag)

    @contextlib.contextmanager
    def _compiled(self, recipe: Recipe, base: Base, unit: Unit, parent: Any, job: Job) -> Iterator[tuple[str, Built]]:
        with job.cores() as jobs:
            job.stage(f"building {unit.title}")
            mounts = compiler_cache.mounts(recipe)
            shell, container = self._workbench(recipe, parent, unit.timeout, mounts=mounts)
            try:
                self._put(container, SUITES, unit.sources.archive(unit.folder))
                cache = compiler_cache.prepare(self._api, shell, container, recipe, base, job)
                built = steps.compile_unit(shell, recipe, base, unit, SUITES, cache, job, jobs)
            except OutOfMemory as error:
                built = Built(error=str(error))
            except BaseException:
                shell.close()
                raise
        with shell:
            if not built.error:
                _hand_over(shell, base, unit)
            yield container, built

    def _environment(self, recipe: Recipe, base: Base, job: Job) -> Any:
        key = recipe.environment_key(base)
        toolkit_key = recipe.toolkit_key(base)
        if key == toolkit_key:
            return self._toolkit(recipe, base, job)
        with _across_hosts[key]:
            if registry.inspect(self._api, f"{ENVIRONMENTS}:{key}") or self._copy_from_peer(f"{ENVIRONMENTS}:{key}"):
                return registry.inspect(self._api, f"{ENVIRONMENTS}:{key}")
            parent = self._toolkit(recipe, base, job)
            with job.cores() as jobs:
                job.stage("running setup")
                shell, container = self._workbench(recipe, parent, steps.SETUP_SECONDS)
                with shell:
                    if recipe.setup_files:
                        self._put(container, ROOT, recipe.setup_files.archive("setup"))
                    steps.run_setup(shell, recipe, job, jobs)
                    shell.ask(f"rm -rf {shell.scratch}")
                    return registry.inspect(self._api, self._commit(container, parent, ENVIRONMENTS, key)["Id"])

    def _toolkit(self, recipe: Recipe, base: Base, job: Job) -> Any:
        name = f"{ENVIRONMENTS}:{recipe.toolkit_key(base)}"
        with self._locks[name]:
            if found := registry.inspect(self._api, name):
                return found
            with tempfile.TemporaryFile(dir=scratch_dir()) as context:
                job.stage("fetching packages" if recipe.packages else "preparing the image")
                _write_context(context, recipe, base)
                job.stage("preparing the image")
                with translated("cannot prepare the image"):
                    options = {"rm": True, "forcerm": True, "use_config_proxy": False, "network_mode": "none"}
                    for event in self._api.build(
                        fileobj=context, custom_context=True, tag=name, decode=True, **options
                    ):
                        job.log.write(event.get("stream", ""))
                        if "error" in event:
                            raise EngineError(f"cannot prepare the image: {explain(event['error'])}")
            return registry.inspect(self._api, name)

    def _workbench(self, recipe: Recipe, parent: Any, timeout: float, **options: Any) -> tuple[Shell, str]:
        network = recipe.cell.settings.network or None
        return self._containers.session(
            parent["Id"], timeout + GRACE_SECONDS, user="0", network_mode=network, **options
        )

    def _put(self, container: str, folder: str, archive: BinaryIO) -> None:
        with archive, translated("cannot copy files in"):
            self._api.put_archive(container, folder, archive)

    def _commit(self, container: str, parent: Any, repository: str, tag: str) -> Any:
        """An image takes its container's settings, except those that are given here."""
        config = parent["Config"]
        settings = {
            "Env": config.get("Env"),
            "User": config.get("User") or "0",
            "Entrypoint": config.get("Entrypoint") or ["/usr/bin/env"],
            "Cmd": ["/bin/sh"],
            "WorkingDir": SUITES,
            "Labels": {OWNER: "", DEADLINE: ""},
        }
        with translated("cannot save the image"):
            return self._api.commit(container, repository, tag, conf=settings, pause=False)


def dockerfile(recipe: Recipe, base: Base, parent: str) -> str:
    has_toolkit = recipe.cell.settings.toolkit == "conda"
    inherited = {"PATH": _DEFAULT_PATH, **base.env}
    variables = packages.search_paths(_TOOLKIT, base.platform, has_toolkit, inherited) if recipe.packages else {}
    if recipe.keep_compat:
        compat = f"{_TOOLKIT}/cuda-compat" if has_toolkit else "/usr/local/cuda/compat"
        rest = (inherited | variables).get("LD_LIBRARY_PATH")
        variables["LD_LIBRARY_PATH"] = f"{compat}:{rest}" if rest else compat
    prepare = templates.render("prepare.sh", root=ROOT, keep_compat=recipe.keep_compat)
    values = {"packages": recipe.packages, "prepare": prepare.strip(), "variables": variables}
    return templates.render("environment.Dockerfile", base=parent, user=base.user, root=ROOT, **values)


def _write_context(context: BinaryIO, recipe: Recipe, base: Base) -> None:
    with tarfile.open(fileobj=context, mode="w") as archive:
        content = dockerfile(recipe, base, base.id).encode()
        entry = tarfile.TarInfo("Dockerfile")
        entry.size = len(content)
        archive.addfile(entry, io.BytesIO(content))
        if recipe.packages:
            conda.pack(conda.install(recipe.packages, base.platform, recipe.cell.cuda, _TOOLKIT), archive, "toolkit")
    context.seek(0)


def _hand_over(shell: Shell, base: Base, unit: Unit) -> None:
    """Builds run as root, and tests as the image's own user."""
    if base.user:
        shell.ask(f"chown -R {shlex.quote(base.user)} {SUITES}/{unit.name}")


def _image(tag: str, digest: str, units: Sequence[Unit]) -> Image:
    return Image(f"{CELLS}:{tag}", digest, {unit.name: SUITES for unit in units})
