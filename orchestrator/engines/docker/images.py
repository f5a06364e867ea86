"""From a recipe to a cell's image: the suites' sources and builds, on its environment."""

import contextlib
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, BinaryIO

from orchestrator.build import steps
from orchestrator.build.recipe import Base, Recipe, Unit
from orchestrator.build.snapshots import Snapshot, snapshot_of
from orchestrator.build.sources import digest_of
from orchestrator.engines.base import Built, Image, Job
from orchestrator.engines.docker import compiler_cache, layers, registry
from orchestrator.engines.docker.client import translated
from orchestrator.engines.docker.environments import Environments, dockerfile
from orchestrator.engines.docker.store import ACROSS_HOSTS, CELLS, ENVIRONMENTS, SUITES, Store
from orchestrator.engines.shell import Shell
from orchestrator.support import files
from orchestrator.support.errors import EngineError, OutOfMemory
from orchestrator.support.once import Once

_snapshots: Once[Snapshot] = Once()


class Images:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._environments = Environments(store)

    def bake(self, recipe: Recipe, base: Base, job: Job) -> Image:
        files.write_text(job.file("Dockerfile"), dockerfile(recipe, base, base.reference))
        tag = recipe.tag(base, recipe.units)
        with self._store.locks[tag]:
            return self._existing(recipe, tag, job) or self._build(recipe, base, job)

    def _existing(self, recipe: Recipe, tag: str, job: Job) -> Image | None:
        found = self._store.find(f"{CELLS}:{tag}")
        repository = recipe.cell.settings.registry
        if found is None and repository:
            job.stage(f"looking in {repository}")
            try:
                registry.pull(self._store.api, f"{repository}:{tag}", job.log)
                with translated("cannot name the image"):
                    self._store.api.tag(f"{repository}:{tag}", CELLS, tag)
            except EngineError as error:
                job.log.note(str(error))
                job.stage(f"{error}; building it here")
            found = self._store.find(f"{CELLS}:{tag}")
        if found is None:
            return None
        job.log.note(f"reusing {CELLS}:{tag}")
        return _image(tag, found["Id"], recipe.units)

    def _build(self, recipe: Recipe, base: Base, job: Job) -> Image:
        for unit in recipe.units:
            self._sources(recipe, unit).close()  # now, before the user edits on during a long setup
        environment = self._environments.get(recipe, base, job)
        parent = self._with_snapshots(recipe, environment, job)
        (first, *others) = recipe.units
        if first.commands and not others and not self._store.peers:
            with self._compiled(recipe, base, first, parent, job) as (container, built):
                if built.error:
                    return Image("", "", {}, {first.name: built})
                tag = recipe.tag(base, [first])
                digest = self._store.commit(container, parent, CELLS, tag)["Id"]
                return replace(_image(tag, digest, [first]), builds={first.name: built})
        builds, keys = {}, {}
        for unit in filter(lambda each: each.commands, recipe.units):
            # `setup` may give another result when it runs again, and then what was built on it is stale.
            key = keys[unit.name] = digest_of(
                recipe.unit_key(base, unit),
                environment["RootFS"]["Layers"] if recipe.cell.settings.setup else "",
                snapshot.archive.name if (snapshot := self._snapshot(recipe, unit)) else "",
            )
            with ACROSS_HOSTS[key]:
                if not layers.path_of(key).exists():
                    with self._compiled(recipe, base, unit, parent, job) as (
                        container,
                        builds[unit.name],
                    ):
                        if not builds[unit.name].error:
                            layers.export(
                                self._store.api,
                                container,
                                layers.path_of(key),
                                f"{SUITES}/{unit.name}",
                                (f"{compiler_cache.FOLDER}/",),
                            )
        kept = {
            name: layers.path_of(key)
            for name, key in keys.items()
            if not builds.get(name, Built()).error
        }
        for name, path in layers.conflicts(kept).items():
            clash = f"another suite's build also changes {path}, in another way; keep each build in its own folder"
            builds[name] = Built(error=clash, is_void=True)
        good = [unit for unit in recipe.units if not builds.get(unit.name, Built()).error]
        if not good:
            return Image("", "", {}, builds)
        tag = recipe.tag(base, good)
        found = self._store.find(f"{CELLS}:{tag}") or self._assemble(
            recipe, good, keys, base, parent, tag, job
        )
        return replace(_image(tag, found["Id"], good), builds=builds)

    def _snapshot(self, recipe: Recipe, unit: Unit) -> Snapshot | None:
        if not recipe.uses_snapshot(unit):
            return None
        return _snapshots.get((unit.folder, unit.sources.digest), lambda: snapshot_of(unit))

    def _sources(self, recipe: Recipe, unit: Unit) -> BinaryIO:
        snapshot = self._snapshot(recipe, unit)
        return unit.sources.archive(unit.folder, snapshot.changed if snapshot else None)

    def _with_snapshots(self, recipe: Recipe, environment: Any, job: Job) -> Any:
        archives = [each.archive for unit in recipe.units if (each := self._snapshot(recipe, unit))]
        if not archives:
            return environment
        key = digest_of(environment["Id"], [each.name for each in archives])
        with self._store.locks[key]:
            if not self._store.find(f"{ENVIRONMENTS}:{key}"):
                job.stage("copying the sources")
                shell, container = self._store.containers.session(
                    environment["Id"], steps.SETUP_SECONDS, user="0"
                )
                with shell:
                    for archive in archives:
                        self._store.put(container, SUITES, archive.open("rb"))
                    self._store.commit(container, environment, ENVIRONMENTS, key)
        return self._store.find(f"{ENVIRONMENTS}:{key}")

    def _assemble(
        self,
        recipe: Recipe,
        units: list[Unit],
        keys: dict[str, str],
        base: Base,
        parent: Any,
        tag: str,
        job: Job,
    ) -> Any:
        job.stage("baking the image")
        shell, container = self._store.containers.session(
            parent["Id"], steps.SETUP_SECONDS, user="0"
        )
        with shell:
            for unit in units:
                if unit.commands:
                    layers.apply(self._store.api, shell, container, layers.path_of(keys[unit.name]))
                else:
                    self._store.put(container, SUITES, self._sources(recipe, unit))
                    _hand_over(shell, base, unit)
            shell.ask(f"rm -rf {shell.scratch}")
            return self._store.commit(container, parent, CELLS, tag)

    @contextlib.contextmanager
    def _compiled(
        self, recipe: Recipe, base: Base, unit: Unit, parent: Any, job: Job
    ) -> Iterator[tuple[str, Built]]:
        with job.cores() as jobs:
            job.stage(f"building {unit.title}")
            mounts = compiler_cache.mounts(recipe)
            shell, container = self._store.workbench(recipe, parent, unit.timeout, mounts=mounts)
            try:
                self._store.put(container, SUITES, self._sources(recipe, unit))
                cache = compiler_cache.prepare(self._store.api, shell, container, recipe, base, job)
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


def _hand_over(shell: Shell, base: Base, unit: Unit) -> None:
    """Builds run as root, and tests as the image's own user."""
    if base.user:
        shell.ask(f"chown -R {shlex.quote(base.user)} {SUITES}/{unit.name}")


def _image(tag: str, digest: str, units: Sequence[Unit]) -> Image:
    return Image(f"{CELLS}:{tag}", digest, {unit.name: SUITES for unit in units})
