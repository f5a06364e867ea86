"""Lines the cells' tests up into rows, and takes a run apart again."""

from collections.abc import Sequence

from orchestrator.model.outcomes import Outcome, Status
from orchestrator.model.results import Case, CellResult, Column, Detail, Row, Run
from orchestrator.results.junit_names import keep_apart, local_ids
from orchestrator.support.versions import natural_key

_NEVER_STARTED = frozenset({Status.BUILD_FAILED, Status.INCOMPATIBLE, Status.NOT_RUN})


def in_version_order(columns: Sequence[Column]) -> list[Column]:
    layouts = sorted(
        {tuple(column.cell.axes) for column in columns}, key=lambda axes: (-len(axes), axes)
    )
    axes = dict.fromkeys(["cuda", *(axis for layout in layouts for axis in layout)])
    return sorted(
        columns,
        key=lambda c: (
            [natural_key(c.cell.axes.get(axis, "")) for axis in axes],
            natural_key(c.cell.id),
        ),
    )


def line_up(columns: Sequence[Column]) -> list[Row]:
    suites = dict.fromkeys(
        name for c in columns for name in (*(suite.name for suite in c.cell.suites), *c.cases)
    )
    return [row for suite in suites for row in _rows_of(suite, columns)]


def _rows_of(suite: str, columns: Sequence[Column]) -> list[Row]:
    first_seen: dict[str, Case] = {}
    outcomes: list[list[Outcome]] = []
    seconds: list[list[float]] = []
    details: dict[str, dict[int, Detail]] = {}
    for index, column in enumerate(columns):
        cases = column.cases.get(suite, ())
        by_id = dict(zip(local_ids(cases), cases, strict=True))
        if len(by_id) < len(cases):
            cases = keep_apart(cases)
            by_id = dict(zip(local_ids(cases), cases, strict=True))
        if not by_id.keys() <= first_seen.keys():
            first_seen |= {
                local_id: case for local_id, case in by_id.items() if local_id not in first_seen
            }
        missing = Case("", "", _missing(column.cell, suite, bool(cases)))
        # Cells mostly list the same tests in the same order, which needs no look-ups.
        lined_up = (
            cases
            if list(by_id) == list(first_seen)
            else [by_id.get(known, missing) for known in first_seen]
        )
        outcomes.append([case.outcome for case in lined_up])
        seconds.append([case.seconds for case in lined_up])
        for local_id, case in by_id.items():
            if case.detail is not None:
                details.setdefault(local_id, {})[index] = case.detail
    for column, its_outcomes, its_seconds in zip(columns, outcomes, seconds, strict=True):
        found_later = len(first_seen) - len(its_outcomes)
        its_outcomes += [_missing(column.cell, suite, bool(column.cases.get(suite)))] * found_later
        its_seconds += [0.0] * found_later
    across = zip(
        first_seen.items(), zip(*outcomes, strict=True), zip(*seconds, strict=True), strict=True
    )
    return [
        Row(
            suite=suite,
            classname=case.classname,
            name=case.name,
            outcomes=row_outcomes,
            seconds=row_seconds,
            details=details.get(local_id, {}),
        )
        for (local_id, case), row_outcomes, row_seconds in across
    ]


def _missing(cell: CellResult, name: str, has_tests: bool) -> Outcome:
    for suite in cell.suites:
        if suite.name == name and not (
            suite.complete and has_tests and suite.status not in _NEVER_STARTED
        ):
            return Outcome.LOST
    return Outcome.ABSENT


def columns_of(run: Run) -> list[Column]:
    """A lost test stays in its column, since no other cell may know its name."""
    cases: list[dict[str, list[Case]]] = [{} for _ in run.cells]
    for row in run.tests:
        for index, outcome in enumerate(row.outcomes):
            if outcome is not Outcome.ABSENT:
                case = Case(
                    row.classname, row.name, outcome, row.seconds[index], row.details.get(index)
                )
                cases[index].setdefault(row.suite, []).append(case)
    return [
        Column(cell=cell, cases=its_cases) for cell, its_cases in zip(run.cells, cases, strict=True)
    ]
