"""Gets a cell's base image and builds its images. Every way this can end becomes a result."""

import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from orchestrator.build.outcome import Base, BuildContext, BuildFailure, Image
from orchestrator.build.recipe import Recipe
from orchestrator.build.sources import SourcesChanged
from orchestrator.cuda.heading import AuditResult
from orchestrator.harness import problems
from orchestrator.model.problems import Problem, ProblemKind
from orchestrator.model.results import SuiteResult
from orchestrator.model.verdict import judged
from orchestrator.planning.cell_plan import CellPlan
from orchestrator.scheduling.board import Board
from orchestrator.scheduling.inputs import RunInputs
from orchestrator.scheduling.records import SuiteRecord
from orchestrator.scheduling.reruns import after_rerun
from orchestrator.support.errors import OrchestrateError
from orchestrator.support.frozen import frozen
from orchestrator.support.log import Log
from orchestrator.support.text import one_line
from orchestrator.support.threads import in_parallel

_BUILD_LOG = "build.log"


@frozen
class Build:
    """One recipe, and the suites of the cell that wait for its image."""

    recipe: Recipe
    suites: list[str]


class CellBuilder:
    """Makes the images of one cell on one host, and posts what goes wrong as results."""

    def __init__(self, plan: CellPlan, inputs: RunInputs, board: Board, log: Log) -> None:
        self._plan = plan
        self._inputs = inputs
        self._board = board
        self._cell_id = plan.cell.id
        self._started = time.monotonic()
        self._context = BuildContext(
            log=log,
            file=partial(inputs.folder.file, "cells", self._cell_id),
            on_stage=partial(inputs.listener.on_stage, self._cell_id),
            rivals=partial(board.builds_left, plan.engine),
        )

    def fetch_base(self) -> Base:
        base = self._plan.engine.builder.base(self._plan.cell, self._context)
        self._board.post_base(self._cell_id, base)
        return base

    def builds_for(self, suites: Iterable[str]) -> list[Build]:
        """A suite whose files cannot be read gets that as its result, and no build."""
        plan = self._plan
        builds: dict[str, Build] = {}
        for name in suites:
            with self.errors_as_results_of([name]):
                recipe = self._inputs.recipes.of(
                    plan.cell, name, arch=plan.arch, keep_compat=plan.uses_compat_driver
                )
                builds.setdefault(recipe.name, Build(recipe=recipe, suites=[])).suites.append(name)
        return list(builds.values())

    def build_all(
        self, builds: list[Build], base: Base, then: Callable[[Build, Image], None]
    ) -> None:
        """Builds side by side, and calls `then` for each image as soon as it is there."""

        def build_and_go_on(build: Build) -> None:
            with self.errors_as_results_of(build.suites):
                if image := self.build(build, base):
                    then(build, image)

        in_parallel(build_and_go_on, builds, self._inputs.jobs)

    def build(self, build: Build, base: Base) -> Image | None:
        outcome = self._make_image(build, base)
        compiling = outcome.seconds if isinstance(outcome, BuildFailure) else outcome.build_seconds
        preparing = time.monotonic() - self._started - compiling
        self._board.post_built(self._cell_id, build.suites, preparing)
        if isinstance(outcome, Image):
            return outcome
        audit = AuditResult(contents=outcome.contents, toolkit=outcome.contents.toolkit)
        for name in build.suites:
            result = self._result(name, outcome.problems)
            result = replace(result, build_seconds=outcome.seconds, notes=build.recipe.notes)
            self._post(SuiteRecord(result=result, audit=audit))
        return None

    def push(self, build: Build, image: Image, repository: str) -> Image:
        self._context.on_stage("pushing the image")
        return self._plan.engine.builder.push(image, build.recipe, repository, self._context)

    @contextmanager
    def errors_as_results_of(self, suites: list[str]) -> Iterator[None]:
        """An error becomes the result of the suites that it has kept from getting one."""
        posted_before = self._board.record(self._cell_id).suites
        try:
            yield
        except Exception as error:
            problem = _problem_of(error, self._context.log)
            posted = self._board.record(self._cell_id).suites
            for name in suites:
                if posted.get(name) is posted_before.get(name):
                    self._post(SuiteRecord(result=self._result(name, (problem,))))
            self._board.post_built(self._cell_id, suites)

    def _make_image(self, build: Build, base: Base) -> Image | BuildFailure:
        """If a file is rewritten before it is packed, the image is of the files as they are now."""
        recipe = build.recipe
        while True:
            try:
                return self._plan.engine.builder.build(recipe, base, self._context)
            except SourcesChanged as error:
                self._context.log.note(f"{error}; reading the files again")
            current = self._inputs.recipes.of(
                recipe.cell, build.suites[0], arch=recipe.arch, keep_compat=recipe.keep_compat
            )
            recipe = replace(recipe, sources=current.sources, setup_files=current.setup_files)

    def _result(self, suite: str, found: tuple[Problem, ...]) -> SuiteResult:
        log = f"cells/{self._cell_id}/{_BUILD_LOG}"
        return judged(SuiteResult(name=suite, problems=found, log=log))

    def _post(self, record: SuiteRecord) -> None:
        if self._inputs.cancellation.is_cancelled:  # what fails now is the interrupt's doing
            return
        earlier = self._board.record(self._cell_id).suites.get(record.result.name)
        self._board.post_suite(self._cell_id, after_rerun(earlier, record))


@contextmanager
def cell_builder(plan: CellPlan, inputs: RunInputs, board: Board) -> Iterator[CellBuilder]:
    with Log(inputs.folder.file("cells", plan.cell.id, _BUILD_LOG), inputs.secrets) as log:
        yield CellBuilder(plan, inputs, board, log)
    board.post_built(plan.cell.id, list(plan.cell.suites))


def _problem_of(error: Exception, log: Log) -> Problem:
    if isinstance(error, OrchestrateError | OSError):
        log.note(str(error))
        problem = problems.of_error(error)
        return replace(problem, message=one_line(problem.message, 900))
    log.write(traceback.format_exc())
    message = one_line(f"an internal error: {type(error).__name__}: {error}", 900)
    return Problem(kind=ProblemKind.COULD_NOT_RUN, message=message, may_hide_tests=True)
