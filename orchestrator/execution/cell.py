"""One cell, from its base image to its column. Every way this can end becomes a result."""

import time
import traceback
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace

from orchestrator.build.recipe import Base, Recipe, passed_digest
from orchestrator.build.sources import digest_of
from orchestrator.cuda import compatibility
from orchestrator.cuda.contents import Contents
from orchestrator.engines.base import Image, Job
from orchestrator.execution.context import Context, passed_variables, secrets_of
from orchestrator.execution.dispatch import Dispatch
from orchestrator.execution.fleet import Station
from orchestrator.execution.placement import Placement
from orchestrator.execution.reruns import SuiteRun, after
from orchestrator.model.outcomes import Status
from orchestrator.model.results import CellResult, Column, Environment, SuiteResult
from orchestrator.results import store
from orchestrator.results.migrations import with_problems
from orchestrator.support.errors import EngineLost, OrchestrateError
from orchestrator.support.log import Log
from orchestrator.support.text import one_line
from orchestrator.support.threads import in_parallel

BUILD_LOG = "build.log"
_RUN_WIDE = {"hosts", "gpus", "registry", "pull", "cache", "engine"}


def interrupted(suite: str) -> SuiteResult:
    return SuiteResult(name=suite, status=Status.NOT_RUN, reason="interrupted", complete=False)


@dataclass(frozen=True)
class Baked:
    recipe: Recipe
    base: Base
    image: Image


class CellRun:
    def __init__(self, placement: Placement, context: Context) -> None:
        self.placement = placement
        self.lost: EngineLost | None = None
        self.baked: Baked | None = None
        self._context = context
        self._suites: dict[str, SuiteRun] = {}
        self._cut_short: dict[str, SuiteRun] = {}
        self._base = Base()
        self._fingerprint = ""
        self._resumed: Column | None = None
        self._prepare_seconds = 0.0

    def take_over(self, earlier: "CellRun") -> None:
        """From a host that died. Its finished suites stand, and so do the failures that it saw."""
        for name, run in earlier._suites.items():
            (self._cut_short if isinstance(run.broken, EngineLost) else self._suites)[name] = run

    def run(self) -> None:
        with self._guarded() as job:
            station = self.placement.station
            recipe = self._recipe(station, job) if station else None
            if station and recipe and not self._resume(station, recipe):
                baked = self._bake(station, recipe, job)
                dispatch = Dispatch(self._context, self.placement, station, recipe, baked.image)
                names = [name for name in self.placement.runnable if name not in self._suites]
                in_parallel(
                    lambda name: self._run_suite(dispatch, name), names, self._context.options.jobs
                )
        if not self._resumed and not self._context.stopping.is_set():
            column = self.column()
            finished = all(suite.status is not Status.ERROR for suite in column.cell.suites)
            store.save_column(self._context.folder, column, self._fingerprint if finished else "")

    def build(self, push: str | None = None) -> None:
        """Only the image."""
        with self._guarded() as job:
            station = self.placement.station
            if station and (recipe := self._recipe(station, job, for_running=False)):
                baked = self._bake(station, recipe, job)
                if push and baked.image.roots:
                    job.stage("pushing the image")
                    name = station.engine.push(baked.image, recipe, push, job.log)
                    self.baked = replace(baked, image=replace(baked.image, reference=name))
                for name in self.placement.runnable:
                    self._suites.setdefault(
                        name, SuiteRun(SuiteResult(name=name, status=Status.PASSED))
                    )

    def _run_suite(self, dispatch: Dispatch, name: str) -> None:
        run = dispatch.run(name)
        if name in self._cut_short:
            run = after(
                self._cut_short[name], run, "on a host that then stopped answering", explained=False
            )
        if not self._context.stopping.is_set():
            self._suites[name] = run
            if isinstance(run.broken, EngineLost):
                self.lost = run.broken

    @contextmanager
    def _guarded(self) -> Iterator[Job]:
        cell, context, station = self.placement.cell, self._context, self.placement.station
        with Log(context.folder.file("cells", cell.id, BUILD_LOG), secrets_of(cell)) as log:

            def stage(name: str) -> None:
                context.progress.update(cell.id, name)

            def cores() -> AbstractContextManager[int]:
                assert station
                return context.build_share(station.engine)

            try:
                yield Job(
                    log,
                    lambda name: context.folder.file("cells", cell.id, name),
                    stage,
                    passed_variables(cell),
                    cores,
                )
            except OrchestrateError as error:
                self.lost = error if isinstance(error, EngineLost) else None
                self._fail_the_rest(str(error), log)
            except Exception as error:
                log.write(traceback.format_exc())
                self._fail_the_rest(f"an internal error: {type(error).__name__}: {error}", log)
            finally:
                context.unbuilt.discard(cell.id)

    def _fail_the_rest(self, reason: str, log: Log) -> None:
        log.note(reason)
        for name in self.placement.runnable if not self._context.stopping.is_set() else ():
            result = SuiteResult(
                name=name,
                status=Status.ERROR,
                reason=one_line(log.secrets.hide(reason), 900),
                log=self._build_log,
            )
            self._suites.setdefault(name, SuiteRun(result, broken=self.lost))

    @property
    def _build_log(self) -> str:
        return f"cells/{self.placement.cell.id}/{BUILD_LOG}"

    def _recipe(self, station: Station, job: Job, for_running: bool = True) -> Recipe | None:
        """With the base image at hand. None when no suite is left to run."""
        recipe = self._recipe_for(self.placement)
        if recipe is None:
            return None
        started = time.monotonic()
        self._base = station.engine.base(recipe, job)
        self._prepare_seconds = time.monotonic() - started
        unmet = compatibility.unmet_requirement(
            {**self._base.env, **recipe.cell.settings.env}, station.hardware
        )
        if unmet and for_running and self.placement.verdict.mode != compatibility.INCOMPATIBLE:
            self.placement = self.placement.refused(unmet)
            return self._recipe_for(self.placement)
        return recipe

    def _recipe_for(self, placement: Placement) -> Recipe | None:
        if not placement.runnable:
            return None
        # A pushed image holds every suite, whichever of them this host can run.
        suites = placement.cell.suites if placement.cell.settings.registry else placement.runnable
        keep_compat = placement.verdict.mode == compatibility.FORWARD
        return self._context.cookbook.recipe(placement.cell, suites, placement.arch, keep_compat)

    def _resume(self, station: Station, recipe: Recipe) -> bool:
        cell, options = self.placement.cell, self._context.options
        self._fingerprint = digest_of(
            recipe.tag(self._base, recipe.units),
            recipe.arch,
            passed_digest(cell.settings.pass_env),
            cell.settings.model_dump(exclude=_RUN_WIDE),
            {name: suite.model_dump() for name, suite in cell.suites.items()},
            repr(self.placement.held_back),
            [station.engine.name, station.hardware.driver, station.hardware.gpu, options.tests],
        )
        if options.resume:
            self._resumed = store.load_column(self._context.folder, cell.id, self._fingerprint)
        if self._resumed:
            self._context.progress.update(cell.id, "kept from the earlier run")
        return self._resumed is not None

    def _bake(self, station: Station, recipe: Recipe, job: Job) -> Baked:
        started = time.monotonic()
        image = station.engine.bake(recipe, self._base, job)
        self._context.unbuilt.discard(recipe.cell.id)
        self._prepare_seconds += max(
            0, time.monotonic() - started - sum(b.seconds for b in image.builds.values())
        )
        for name, unit in recipe.unit_of.items():
            if unit.name not in image.roots and name in self.placement.runnable:
                built = image.builds[unit.name]
                status = Status.ERROR if built.is_void else Status.BUILD_FAILED
                result = SuiteResult(
                    name=name,
                    status=status,
                    reason=built.error,
                    output=built.output,
                    log=self._build_log,
                )
                self._suites[name] = SuiteRun(
                    replace(result, build_seconds=built.seconds), contents=built.contents
                )
        self.baked = Baked(recipe, self._base, image)
        return self.baked

    def column(self) -> Column:
        """As it stands now: a suite that has not ended was interrupted."""
        if self._resumed:
            return self._resumed
        placement, runs = self.placement, dict(self._suites)
        cell = placement.cell
        results = {**placement.held_back, **{name: run.result for name, run in runs.items()}}
        suites = tuple(
            results.get(name) or interrupted(name) for name in cell.suites or placement.held_back
        )
        suites = tuple(map(with_problems, suites))
        verdict = placement.verdict
        if placement.station and placement.station.engine.name == "local" and cell.image_template:
            unused = f"the local engine does not use the image {cell.settings.image}"
            verdict = replace(verdict, reason=f"{verdict.reason}; {unused}")
        return Column(
            cell=CellResult(
                id=cell.id,
                axes=cell.axes,
                suites=suites,
                environment=self._environment(list(runs.values())),
                verdict=verdict,
                allow_failure=cell.settings.allow_failure,
                rerun=self._context.rerun_command(cell),
                prepare_seconds=self._prepare_seconds,
                wait_seconds=max((run.wait_seconds for run in runs.values()), default=0.0),
            ),
            cases={name: runs[name].cases for name in cell.suites if name in runs},
        )

    def _environment(self, runs: list[SuiteRun]) -> Environment:
        station = self.placement.station
        if station is None:
            return Environment()
        hardware = next((run.hardware for run in runs if run.hardware), station.hardware)
        image = self.baked.image if self.baked else Image("", "", {})
        contents = max(
            (run.contents for run in runs),
            key=lambda each: (each.nvcc, each.os),
            default=Contents(),
        )
        libraries = {library for run in runs for library in run.libraries}
        return Environment(
            engine=station.engine.name,
            host=station.engine.host,
            driver=hardware.driver,
            driver_cuda=hardware.driver_cuda,
            gpu=hardware.gpu,
            compute_capability=hardware.capability,
            gpu_memory_mib=hardware.memory_mib,
            arch=self.placement.arch,
            toolkit=contents.toolkit,
            nvcc=contents.nvcc,
            host_compiler=contents.host_compiler,
            os=contents.os,
            base_image=self._base.reference,
            base_digest=self._base.digest,
            image=image.reference,
            image_digest=image.digest if image.reference else "",
            libraries=tuple(sorted(libraries, key=lambda each: (each.name, each.path))),
        )
