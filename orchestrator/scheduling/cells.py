"""The two kinds of work on a cell: running it, and only building it."""

from orchestrator.build.outcome import Base, Image
from orchestrator.cuda.image_requirements import unmet_requirement
from orchestrator.model.outcomes import Outcome
from orchestrator.model.problems import ProblemKind
from orchestrator.model.results import DriverMode, SuiteResult
from orchestrator.model.verdict import judged
from orchestrator.planning.cell_plan import CellPlan
from orchestrator.scheduling import resume
from orchestrator.scheduling.board import Board
from orchestrator.scheduling.building import Build, cell_builder
from orchestrator.scheduling.inputs import RunInputs
from orchestrator.scheduling.records import SuiteRecord
from orchestrator.scheduling.suites import SuiteRunner
from orchestrator.support.threads import in_parallel


def run_cell(plan: CellPlan, inputs: RunInputs, board: Board) -> None:
    """Builds the cell's images, and starts each suite when its own build has ended."""
    fingerprint = ""
    if plan.runnable:
        fingerprint = _build_and_test(plan, inputs, board)
    if not board.record(plan.cell.id).kept and not inputs.cancellation.is_cancelled:
        resume.save(board.column(plan.cell.id), fingerprint, inputs)


def _build_and_test(plan: CellPlan, inputs: RunInputs, board: Board) -> str:
    """Gives the cell's fingerprint, if it got as far as knowing its inputs."""
    cell_id = plan.cell.id

    def test(build: Build, image: Image) -> None:
        def test_one(name: str) -> None:
            SuiteRunner(plan, name, build.recipe, image, inputs, board).run()

        in_parallel(test_one, build.suites, inputs.jobs)

    fingerprint = ""
    with (
        cell_builder(plan, inputs, board) as builder,
        builder.errors_as_results_of(_unfinished_suites(plan, board)),
    ):
        base = builder.fetch_base()
        plan = _within_the_images_requirements(plan, base)
        board.post_plan(plan)
        builds = builder.builds_for(_unfinished_suites(plan, board))
        keys = [build.recipe.key(base) for build in builds]
        fingerprint = resume.fingerprint(plan, keys, inputs)
        if kept := resume.load(cell_id, fingerprint, inputs):
            board.post_kept(kept)
            inputs.listener.on_stage(cell_id, "kept from the earlier run")
        else:
            builder.build_all(builds, base, then=test)
    return fingerprint


def build_cell(plan: CellPlan, inputs: RunInputs, board: Board, *, push_to: str = "") -> None:
    """Builds the cell's images, and runs nothing. A suite that builds has passed."""
    if not plan.runnable:
        return

    def post(build: Build, image: Image) -> None:
        if push_to:
            image = builder.push(build, image, push_to)
        for name in build.suites:
            built = SuiteResult(name=name, image=image.reference, image_digest=image.digest)
            board.post_suite(plan.cell.id, SuiteRecord(result=judged(built, [Outcome.PASSED])))

    suites = _unfinished_suites(plan, board)
    with cell_builder(plan, inputs, board) as builder, builder.errors_as_results_of(suites):
        base = builder.fetch_base()
        builder.build_all(builder.builds_for(suites), base, then=post)


def _unfinished_suites(plan: CellPlan, board: Board) -> list[str]:
    """After a move from a host that died, the suites that had ended there stand."""
    posted = board.record(plan.cell.id).suites
    return [
        name
        for name in plan.runnable
        if name not in posted or posted[name].has(ProblemKind.HOST_LOST)
    ]


def _within_the_images_requirements(plan: CellPlan, base: Base) -> CellPlan:
    """NVIDIA's runtime refuses to start an image whose NVIDIA_REQUIRE_CUDA is not met."""
    if plan.verdict.mode is DriverMode.INCOMPATIBLE:
        return plan
    variables = {**base.env, **plan.cell.settings.env}
    unmet = unmet_requirement(variables, plan.hardware)
    return plan.incompatible(unmet) if unmet else plan
