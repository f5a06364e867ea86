"""Gets one cell ready for `shell`."""

from collections.abc import Callable
from dataclasses import replace

from orchestrator.execution.cell import CellRun
from orchestrator.execution.context import Context
from orchestrator.execution.dispatch import Dispatch
from orchestrator.execution.scheduler import Scheduler
from orchestrator.model.outcomes import Status
from orchestrator.support.errors import InputError, OrchestrateError
from orchestrator.support.threads import together


def prepare_visit(
    scheduler: Scheduler, context: Context, tell: Callable[[str], None]
) -> tuple[Dispatch, str]:
    """A suite that does not build is opened with its sources alone, since that is when a shell is wanted most."""
    if len(scheduler.runs) > 1:
        raise InputError(
            f"choose one of {', '.join(scheduler.runs)} with --only driver=... or --only gpu=..."
        )
    (run,) = scheduler.runs.values()
    placement = run.placement
    if not placement.station:
        raise OrchestrateError(run.column().cell.reason)
    name = next(iter(placement.runnable or placement.cell.suites))
    if name in placement.held_back:
        tell(f"warning: {placement.held_back[name].reason}")
        placement = replace(placement, held_back={})
    run = CellRun(placement, context)
    together(run.build)
    result = next(each for each in run.column().cell.suites if each.name == name)
    if result.status is Status.BUILD_FAILED:
        suite = placement.cell.suites[name]
        tell(f"warning: the build failed ({result.reason}); it is: {'; '.join(suite.build)}")
        unbuilt = replace(placement.cell, suites={name: suite.model_copy(update={"build": ()})})
        run = CellRun(replace(placement, cell=unbuilt, held_back={}), context)
        together(run.build)
    if not run.baked or not placement.station:
        raise OrchestrateError(run.column().cell.reason)
    return Dispatch(
        context, run.placement, placement.station, run.baked.recipe, run.baked.image
    ), name
