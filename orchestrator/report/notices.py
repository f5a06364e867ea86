"""What a reader must know before trusting the table: what did not run, and what ran in a weaker way."""

from collections.abc import Callable

from orchestrator.model.outcomes import Status
from orchestrator.model.results import CellResult, Run
from orchestrator.report.words import listed
from orchestrator.support.text import one_line

_MOST_REASONS = 5


def notices_of(run: Run) -> list[str]:
    notices = (
        ["The run was interrupted. This report holds only what had finished."]
        if run.interrupted
        else []
    )
    if run.selection:
        notices.append(
            f"Only a selection ran, so no toolkit was fully tested: {one_line(run.selection)}"
        )
    notices += _not_run(run)

    def note(
        sentence: str, applies: Callable[[CellResult], bool], everywhere: str = "every cell"
    ) -> None:
        if cells := [cell.id for cell in run.cells if applies(cell)]:
            notices.append(sentence.format(_where(run, cells, everywhere)))

    note(
        "No container was used {}: tests ran as processes on the host.",
        lambda c: c.environment.engine == "local",
        everywhere="any cell",
    )
    note(
        "The toolkit is unverified {}: nothing showed which version was there.",
        lambda c: c.unverified,
    )
    note(
        "Bundled libraries {}: a suite loads its own CUDA libraries, so the toolkit's are not what it tested.",
        lambda c: any(suite.bundled_libraries for suite in c.suites),
    )
    note("Failure is allowed {}, and does not affect the exit code.", lambda c: c.allow_failure)
    return notices


def _not_run(run: Run) -> list[str]:
    causes: dict[str, tuple[dict[str, None], dict[str, None]]] = {}
    for cell in run.cells:
        for suite in cell.suites:
            if suite.status in (Status.NOT_RUN, Status.INCOMPATIBLE):
                suites, cells = causes.setdefault(
                    suite.reason or suite.status.replace("_", " "), ({}, {})
                )
                suites[suite.name] = cells[cell.id] = None
    notices = [
        f"{'Suites' if len(suites) > 1 else 'Suite'} {listed(list(suites))} did not run "
        f"{_where(run, list(cells), 'any cell')}: {one_line(reason).rstrip('.')}."
        for reason, (suites, cells) in list(causes.items())[:_MOST_REASONS]
    ]
    if len(causes) > _MOST_REASONS:
        notices.append(
            f"Suites did not run for {len(causes) - _MOST_REASONS} more reasons; each cell gives its own."
        )
    return notices


def _where(run: Run, cells: list[str], everywhere: str) -> str:
    return f"in {everywhere if len(cells) == len(run.cells) > 1 else listed(cells, 3)}"
