"""Columns from stored runs, with their known issues and logs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from shutil import copyfile

from orchestrator.model.problems import Problem, ProblemKind
from orchestrator.model.results import Case, CellResult, Column, KnownIssue, Run, SuiteResult
from orchestrator.model.verdict import judged
from orchestrator.results.folder import MARKER, RESULTS, RunFolder
from orchestrator.results.store import COLUMN, load_run, read_column
from orchestrator.results.table import columns_of, line_up
from orchestrator.support.errors import InputError
from orchestrator.support.files import replacing
from orchestrator.support.text import cell_id, safe_name


def read_run(path: Path) -> Run:
    """A run that was killed has no results.json, but its finished cells still count."""
    if not (path / MARKER).exists() or (path / RESULTS).exists():
        return load_run(path)
    columns = [
        column for file in sorted(path.glob(f"cells/*/{COLUMN}")) if (column := read_column(file))
    ]
    if not columns:
        name = path.resolve().name
        problem = Problem(
            kind=ProblemKind.NO_RESULT,
            message=f"the run in {path} did not finish any cell",
            may_hide_tests=True,
        )
        suite = judged(SuiteResult(name="run", problems=(problem,)))
        columns = [
            Column(cell=CellResult(id=safe_name(name), axes={"source": name}, suites=(suite,)))
        ]
    return Run(
        cells=tuple(column.cell for column in columns),
        tests=tuple(line_up(columns)),
        interrupted=True,
    )


def stored_columns(
    run: Run, path: Path, axes: Mapping[str, str], issues: list[KnownIssue]
) -> list[Column]:
    """Adds the run's known issues to `issues`, and refers to them there. Logs become absolute paths."""
    numbers: dict[int | None, int | None] = {None: None}
    for number, stored in enumerate(run.known_issues):
        if (issue := replace(stored, state="")) not in issues:
            issues.append(issue)
        numbers[number] = issues.index(issue)
    folder = (path if path.is_dir() else path.parent).resolve()
    columns = []
    for column in columns_of(run):
        suites = tuple(
            replace(
                suite, known_issue=numbers[suite.known_issue], log=_log_within(folder, suite.log)
            )
            for suite in column.cell.suites
        )
        cases = {name: _renumbered(its_cases, numbers) for name, its_cases in column.cases.items()}
        columns.append(
            Column(cell=_with_axes(replace(column.cell, suites=suites), axes, path), cases=cases)
        )
    return columns


def _renumbered(cases: Sequence[Case], numbers: Mapping[int | None, int | None]) -> list[Case]:
    return [
        case._replace(detail=replace(case.detail, known_issue=numbers[case.detail.known_issue]))
        if case.detail and case.detail.known_issue is not None
        else case
        for case in cases
    ]


def _with_axes(cell: CellResult, axes: Mapping[str, str], path: Path) -> CellResult:
    for axis, value in axes.items():
        if cell.axes.get(axis, value) != value:
            raise InputError(
                f"--cell says {axis}={value}, but {path} ran with {axis}={cell.axes[axis]}"
            )
    added = {axis: value for axis, value in axes.items() if axis not in cell.axes}
    return (
        replace(cell, id=f"{cell.id}-{cell_id(added)}", axes={**cell.axes, **added})
        if added
        else cell
    )


def _log_within(folder: Path, log: str) -> str:
    file = (folder / log.replace("\0", "")).resolve()
    return str(file) if file.is_relative_to(folder) and file.is_file() else ""


def copy_logs(cell: CellResult, folder: RunFolder) -> CellResult:
    """So that the merged folder can be moved or uploaded by itself."""
    suites = []
    for suite in cell.suites:
        if suite.log:
            name = f"cells/{safe_name(cell.id)}/{safe_name(suite.name)}.log"
            with replacing(folder.file(name)) as partial:
                copyfile(suite.log, partial)
            suite = replace(suite, log=name)
        suites.append(suite)
    return replace(cell, suites=tuple(suites))
