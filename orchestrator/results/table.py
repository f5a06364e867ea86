"""Lines the cells' tests up into rows, and takes a run apart into columns again."""

from collections.abc import Sequence
from operator import attrgetter

from orchestrator.model.outcomes import Outcome, Status
from orchestrator.model.results import Case, Column, Detail, Row, Run
from orchestrator.results.junit_names import keep_apart, local_ids
from orchestrator.support.versions import natural_key

_NEVER_STARTED = frozenset({Status.BUILD_FAILED, Status.INCOMPATIBLE, Status.NOT_RUN})
_OUTCOME = attrgetter("outcome")
_SECONDS = attrgetter("seconds")


def in_version_order(columns: Sequence[Column]) -> list[Column]:
    """The columns sorted by toolkit, then by their other axes, with 12.9 before 12.10."""
    layouts = {tuple(column.cell.axes) for column in columns}
    axes = ["cuda"]
    for layout in sorted(layouts, key=lambda layout: (-len(layout), layout)):
        axes += [axis for axis in layout if axis not in axes]

    def position(column: Column) -> list[object]:
        values = [column.cell.axes.get(axis, "") for axis in axes]
        return list(map(natural_key, [*values, column.cell.id]))

    return sorted(columns, key=position)


def line_up(columns: Sequence[Column]) -> list[Row]:
    """A row for each test that any cell has, suite by suite, in the order first seen."""
    suite_names: list[str] = []
    for column in columns:
        suite_names += [suite.name for suite in column.cell.suites]
        suite_names += column.cases
    rows = []
    for name in dict.fromkeys(suite_names):
        rows += _rows_of_suite(name, columns)
    return rows


def _rows_of_suite(suite: str, columns: Sequence[Column]) -> list[Row]:
    first_seen: dict[str, Case] = {}
    details: dict[str, dict[int, Detail]] = {}
    cases_by_column: list[list[Case]] = []
    for index, column in enumerate(columns):
        cases = _cases_by_id(column.cases.get(suite, ()))
        for local_id, case in cases.items():
            if case.detail is not None:
                details.setdefault(local_id, {})[index] = case.detail
        if not cases.keys() <= first_seen.keys():
            for local_id, case in cases.items():
                first_seen.setdefault(local_id, case)
        cases_by_column.append(_in_order(cases, list(first_seen), _placeholder(column, suite)))

    for column, lined_up in zip(columns, cases_by_column, strict=True):
        found_in_later_columns = len(first_seen) - len(lined_up)
        lined_up += [_placeholder(column, suite)] * found_in_later_columns

    outcomes_by_test = zip(*(map(_OUTCOME, cases) for cases in cases_by_column), strict=True)
    seconds_by_test = zip(*(map(_SECONDS, cases) for cases in cases_by_column), strict=True)
    rows = []
    for local_id, case in first_seen.items():
        row = Row(
            suite=suite,
            classname=case.classname,
            name=case.name,
            outcomes=next(outcomes_by_test),
            seconds=next(seconds_by_test),
            details=details.get(local_id, {}),
        )
        rows.append(row)
    return rows


def _cases_by_id(cases: Sequence[Case]) -> dict[str, Case]:
    by_id = dict(zip(local_ids(cases), cases, strict=True))
    if len(by_id) == len(cases):
        return by_id
    renamed = keep_apart(cases)
    return dict(zip(local_ids(renamed), renamed, strict=True))


def _in_order(cases: dict[str, Case], ids: list[str], placeholder: Case) -> list[Case]:
    if list(cases) == ids:  # cells mostly list the same tests in the same order
        return list(cases.values())
    return [cases.get(local_id, placeholder) for local_id in ids]


def _placeholder(column: Column, suite_name: str) -> Case:
    """Stands for a test that a cell lacks: absent if its suite ran to the end, and else lost."""
    outcome = Outcome.ABSENT
    for suite in column.cell.suites:
        if suite.name == suite_name:
            started = suite.status not in _NEVER_STARTED
            if not (started and suite.complete and column.cases.get(suite_name)):
                outcome = Outcome.LOST
    return Case(classname="", name="", outcome=outcome)


def columns_of(run: Run) -> list[Column]:
    """The run's columns. A lost test stays in its column, as no other may know its name."""
    columns = []
    for index, cell in enumerate(run.cells):
        cases: dict[str, list[Case]] = {}
        for row in run.tests:
            outcome = row.outcomes[index]
            if outcome is not Outcome.ABSENT:
                detail = row.details.get(index)
                case = Case(row.classname, row.name, outcome, row.seconds[index], detail)
                cases.setdefault(row.suite, []).append(case)
        columns.append(Column(cell=cell, cases=cases))
    return columns
