from typing import Any

import click

from orchestrator.cli.options import load, matrix_options

_LIFETIME_SECONDS = 7 * 86400


@click.command()
@matrix_options
@click.option("--command", "-c", help="Run this in place of an interactive shell.")
def shell(command: str | None, **given: Any) -> int:
    """Open a shell in one cell, with its GPU, in a suite's folder."""
    import shlex
    import signal
    from contextlib import nullcontext

    from orchestrator.cli.workbench import workbench
    from orchestrator.engines.shell import exports
    from orchestrator.execution.context import Options, passed_variables
    from orchestrator.execution.scheduler import Scheduler
    from orchestrator.execution.visit import prepare_visit
    from orchestrator.report.progress import progress
    from orchestrator.report.terminal import say
    from orchestrator.support.errors import InputError

    matrix = load(given)
    if len(matrix.cells) > 1:
        raise InputError(
            f"choose one cell with --cell: {', '.join(cell.id for cell in matrix.cells[:20])}"
        )
    with workbench(matrix) as (folder, fleet):
        scheduler = Scheduler(matrix, folder, Options(), fleet)
        scheduler.open_fleet()
        with scheduler.placed(progress) as context:
            dispatch, name = prepare_visit(scheduler, context, lambda note: say(note, err=True))
        cell, station = dispatch.placement.cell, dispatch.station
        suite = cell.suites[name]
        script = [
            exports(dispatch.variables(name, context.cores(station.engine, "test").budget)),
            'export RESULTS_DIR="$(mktemp -d)"',
            f"cd {shlex.quote(f'{dispatch.source(name)}/{suite.workdir}')}",
            *(f"eval {shlex.quote(each)}" for each in suite.before),
            f"exec /bin/sh -c {shlex.quote(command)}"
            if command
            else "exec $(command -v bash || echo /bin/sh)",
        ]
        say(f"{cell.id}, suite {name}. Its tests run with: {suite.run}", err=True)
        count = min(suite.gpus, len(station.hardware.devices))
        with station.pool.lease(count, None, 0) if count else nullcontext() as lease:
            if not command:
                signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C belongs to the shell
            request = dispatch.request(name, lease.devices if lease else [], _LIFETIME_SECONDS)
            return station.engine.interact(
                dispatch.image, request, "\n".join(script), passed_variables(cell)
            )
