"""Cuts a baseline down to what the command line chose, so that the rest does not count as vanished."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import replace

from orchestrator.model.results import CellResult, Row, Run
from orchestrator.support import globs


def selection_of(suites: Sequence[str], tests: Sequence[str]) -> str:
    flags = [*(("--suite", suite) for suite in suites), *(("--test", test) for test in tests)]
    return " ".join(map(shlex.join, flags))


def narrowed(
    run: Run, keeps_cell: Callable[[CellResult], bool], suites: Sequence[str], tests: Sequence[str]
) -> Run:
    kept = [index for index, cell in enumerate(run.cells) if keeps_cell(cell)]
    match = globs.matcher(tests or ["*"])
    rows = tuple(
        _in_cells(row, kept)
        for row in run.tests
        if (not suites or row.suite in suites) and globs.matches_test(match, row.suite, row.id)
    )
    cells = tuple(
        replace(
            cell, suites=tuple(each for each in cell.suites if not suites or each.name in suites)
        )
        for cell in map(run.cells.__getitem__, kept)
    )
    return replace(run, cells=cells, tests=rows)


def _in_cells(row: Row, kept: list[int]) -> Row:
    return replace(
        row,
        outcomes=[row.outcomes[old] for old in kept],
        seconds=[row.seconds[old] for old in kept],
        details={new: row.details[old] for new, old in enumerate(kept) if old in row.details},
    )
