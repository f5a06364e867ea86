"""What to do when several inputs report the same cell. No result ever replaces another."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from orchestrator.model.outcomes import Status
from orchestrator.model.results import Column, SuiteResult
from orchestrator.support.text import safe_name

_HOST_AXES = ("driver", "gpu")


def reconcile(columns: Sequence[Column]) -> list[Column]:
    columns = _join_parts(columns)
    if any(len(set(map(_host, same))) > 1 for same in _by_cell(columns)):
        columns = [column for same in _by_cell(columns) for column in _with_host_axes(same)]
    columns = [
        _renamed(column, f"run{number}", {"run": _repeat(column, number)}) if same[1:] else column
        for same in _by_cell(columns)
        for number, column in enumerate(same, 1)
    ]
    taken: set[str] = set()
    uses: Counter[str] = Counter()
    distinct = []
    for column in columns:
        renamed = column
        while renamed.cell.id.casefold() in taken:  # an id names a folder, on macOS and Windows too
            uses[column.cell.id] += 1
            renamed = _renamed(column, str(uses[column.cell.id] + 1), {})
        taken.add(renamed.cell.id.casefold())
        distinct.append(renamed)
    return distinct


def _by_cell(columns: Sequence[Column]) -> list[list[Column]]:
    groups: dict[frozenset[tuple[str, str]], list[Column]] = {}
    for column in columns:
        groups.setdefault(frozenset(column.cell.axes.items()), []).append(column)
    return list(groups.values())


def _host(column: Column) -> tuple[str, str]:
    return column.cell.environment.driver, column.cell.environment.gpu


def _join_parts(columns: Sequence[Column]) -> list[Column]:
    """Jobs that each ran some of a cell's suites make one column, unless their hosts differ."""
    joined = []
    for same in _by_cell(columns):
        hosts = set(map(_host, same)) - {("", "")}
        wholes: list[Column] = []
        for column in same:
            for position, whole in enumerate(wholes):
                if (len(hosts) < 2 or _host(whole) == _host(column)) and _are_parts(whole, column):
                    wholes[position] = _joined(whole, column)
                    break
            else:
                wholes.append(column)
        joined += wholes
    return joined


def _was_left_out(suite: SuiteResult) -> bool:
    return suite.status is Status.NOT_RUN and suite.excused


def _are_parts(first: Column, second: Column) -> bool:
    ran = [
        {suite.name for suite in column.cell.suites if not _was_left_out(suite)}
        for column in (first, second)
    ]
    return first.cell.allow_failure == second.cell.allow_failure and not ran[0] & ran[1]


def _joined(first: Column, second: Column) -> Column:
    suites, cases = {suite.name: suite for suite in first.cell.suites}, dict(first.cases)
    for suite in second.cell.suites:
        if suite.name not in suites or _was_left_out(suites[suite.name]):
            suites[suite.name], cases[suite.name] = suite, second.cases.get(suite.name, ())
    best_known = max(
        first, second, key=lambda column: (any(_host(column)), bool(column.cell.environment.engine))
    )
    return Column(cell=replace(best_known.cell, suites=tuple(suites.values())), cases=cases)


def _with_host_axes(same: Sequence[Column]) -> list[Column]:
    differing = [
        len({_host(column)[position] for column in same}) > 1 for position in range(len(_HOST_AXES))
    ]
    columns = []
    for column in same:
        driver, gpu = _host(column)
        words = (
            f"driver{driver}" if driver else "",
            re.sub(r"\W+", "-", gpu.removeprefix("NVIDIA ")),
        )
        suffix = "-".join(
            word for word, differs in zip(words, differing, strict=True) if word and differs
        )
        facts = zip(_HOST_AXES, (driver, gpu), strict=True)
        columns.append(
            _renamed(column, suffix, {a: v for a, v in facts if v and a not in column.cell.axes})
        )
    return columns


def _repeat(column: Column, number: int) -> str:
    return f"{column.cell.axes['run']}.{number}" if "run" in column.cell.axes else str(number)


def _renamed(column: Column, suffix: str, axes: dict[str, str]) -> Column:
    cell = column.cell
    new_id = safe_name(f"{cell.id}-{suffix}") if suffix else cell.id
    return Column(cell=replace(cell, id=new_id, axes={**cell.axes, **axes}), cases=column.cases)
