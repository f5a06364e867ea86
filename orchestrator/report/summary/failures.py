"""Tests that failed in several ways at once, of which a finding's title shows only one."""

from orchestrator.model.outcomes import FAILING
from orchestrator.model.results import Row, Run
from orchestrator.support.frozen import frozen


@frozen
class SeveralFailures:
    """The failures of one test, in the cell where it has most."""

    test: str
    cell: str
    messages: tuple[str, ...]
    total: int  # more than there are messages, if the run did not keep them all


def find_several_failures(run: Run) -> list[SeveralFailures]:
    """One entry for each failing test that has more than one failure in some cell."""
    found = []
    for row in run.tests:
        if row.details and (failures := _most_failures(run, row)):
            found.append(failures)
    return found


def _most_failures(run: Run, row: Row) -> SeveralFailures | None:
    most = None
    for cell, detail in row.details.items():
        if len(detail.failures) < 2 or row.outcomes[cell] not in FAILING:
            continue
        total = len(detail.failures) + detail.failures_left_out
        if most is None or total > most.total:
            most = SeveralFailures(
                test=row.id, cell=run.cells[cell].id, messages=detail.failures, total=total
            )
    return most
