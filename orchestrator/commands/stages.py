"""The stages that `run`, `build`, `bisect` and `shell` have in common."""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from orchestrator.build.recipes import Recipes
from orchestrator.engines.connect import connect
from orchestrator.matrix.load import Matrix
from orchestrator.model.results import Column, KnownIssue
from orchestrator.planning.hosts import Hosts, survey_hosts
from orchestrator.planning.plan import Plan
from orchestrator.report.progress import Progress, progress
from orchestrator.report.terminal.output import say
from orchestrator.results.folder import RunFolder, open_folder
from orchestrator.results.masking import masked_column
from orchestrator.scheduling.inputs import RunInputs, secrets_of
from orchestrator.support import files, owner
from orchestrator.support.cancellation import Cancellation
from orchestrator.support.errors import OrchestrateError
from orchestrator.support.frozen import frozen
from orchestrator.support.secrets import Secrets
from orchestrator.support.threads import in_background


@frozen
class Connection:
    """The hosts of a command, and the sources that were read while they were being asked."""

    hosts: Hosts
    recipes: Recipes
    cancellation: Cancellation


@frozen
class WorkOptions:
    """The flags that say how to work on the cells."""

    jobs: int | None = None
    tests: tuple[str, ...] = ()
    resume: bool = False
    only_builds: bool = False


@contextmanager
def connect_to_hosts(
    matrix: Matrix, *, jobs: int | None = None, may_pull: bool = True
) -> Iterator[Connection]:
    """Opens the engines and surveys their GPUs. Leaving it ends whatever still runs on them."""
    cancellation = Cancellation()
    recipes = Recipes(matrix)
    in_background(lambda: _read_ahead(recipes))
    with connect(matrix.settings, cancellation, jobs=jobs) as connected:
        try:
            hosts = survey_hosts(connected, matrix.settings.gpus, matrix.cells, may_pull=may_pull)
            for message in hosts.unreachable if hosts.reachable else ():
                say(f"warning: {message}", err=True)
            yield Connection(hosts=hosts, recipes=recipes, cancellation=cancellation)
        finally:
            cancellation.cancel()


def _read_ahead(recipes: Recipes) -> None:
    with suppress(OrchestrateError, OSError):  # it becomes the result of the suites concerned
        recipes.read_ahead()


def open_log_folder() -> AbstractContextManager[RunFolder]:
    """For a command that writes no report. It is in the cache, so `latest` stays a real run."""
    name = f"{time.strftime('%Y-%m-%d_%H-%M-%S')}-{owner.this_process()}"
    return open_folder(Path(files.cache_dir("logs"), name), [])


@contextmanager
def showing_progress(
    plan: Plan, matrix: Matrix, connection: Connection, folder: RunFolder, options: WorkOptions
) -> Iterator[RunInputs]:
    """Gives the workers' inputs, with a listener that shows what each cell is doing."""
    secrets = secrets_of(matrix)
    with progress([cell.cell.id for cell in plan.cells]) as display:
        listener = _Listener(
            display=display,
            secrets=secrets,
            # Most known issues are about tests, and would find that none has run.
            issues=() if options.only_builds else matrix.known_issues,
            only_builds=options.only_builds,
        )
        yield RunInputs(
            recipes=connection.recipes,
            folder=folder,
            secrets=secrets,
            cancellation=connection.cancellation,
            listener=listener,
            known_issues=matrix.known_issues,
            tests=options.tests,
            jobs=options.jobs,
            resume=options.resume,
        )


@frozen
class _Listener:
    """Shows a finished cell as the report will: with known issues applied, and secrets masked."""

    display: Progress
    secrets: Secrets
    issues: tuple[KnownIssue, ...]
    only_builds: bool

    def on_stage(self, cell_id: str, stage: str, detail: str = "") -> None:
        self.display.update(cell_id, stage, self.secrets.hide(detail))

    def on_finished(self, column: Column) -> None:
        cell = column.cell
        if self.issues:
            from orchestrator.analysis.conclude import conclude  # slow to import

            cell = conclude([column], self.issues).cells[0]
        masked = masked_column(Column(cell=cell), self.secrets)
        self.display.finish(masked.cell, only_built=self.only_builds)
