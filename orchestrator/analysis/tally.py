"""A summary of one suite's rows, small enough to read many times."""

from collections import Counter
from collections.abc import Sequence

from orchestrator.model.outcomes import Outcome
from orchestrator.model.results import CellResult, Row
from orchestrator.support.frozen import frozen


@frozen
class SuiteTally:
    """A suite's tests across all cells."""

    rows: Sequence[Row]
    row_counts: Counter[tuple[Outcome, ...]]  # how many tests have each row of outcomes
    outcomes: Sequence[set[Outcome]]  # those that occur, by cell index


def tally_suites(cells: Sequence[CellResult], rows: Sequence[Row]) -> dict[str, SuiteTally]:
    """A tally for each suite, by name. Suites with no tests have one too."""
    rows_by_suite: dict[str, list[Row]] = {}
    for cell in cells:
        for suite in cell.suites:
            rows_by_suite.setdefault(suite.name, [])
    for row in rows:
        rows_by_suite.setdefault(row.suite, []).append(row)

    tallies = {}
    for name, suite_rows in rows_by_suite.items():
        tallies[name] = _tally(suite_rows, len(cells))
    return tallies


def _tally(rows: Sequence[Row], cell_count: int) -> SuiteTally:
    row_counts = Counter(tuple(row.outcomes) for row in rows)
    outcomes: list[set[Outcome]] = [set() for _ in range(cell_count)]
    for index, column in enumerate(zip(*row_counts, strict=True)):
        outcomes[index].update(column)
    return SuiteTally(rows=rows, row_counts=row_counts, outcomes=outcomes)
