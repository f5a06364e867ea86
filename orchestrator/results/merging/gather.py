"""Reads everything that `merge` was given into columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from orchestrator.model.results import Column, KnownIssue, Run
from orchestrator.results.merging.discovery import Found, discover
from orchestrator.results.merging.grouping import empty_beside_runs, name_columns, split
from orchestrator.results.merging.hosts import reconcile
from orchestrator.results.merging.plain import (
    DEFAULT_SUITE,
    Placement,
    plain_column,
    read_files,
    suites_by_test,
)
from orchestrator.results.merging.stored import read_run, stored_columns
from orchestrator.support import limits
from orchestrator.support.errors import InputError
from orchestrator.support.text import cell_id, safe_name

Axes = Mapping[str, str]


@dataclass(frozen=True)
class Request:
    sources: Sequence[tuple[Axes, Path]]  # no axes: the path has to say which column it is
    out: Path | None = None
    suite: str = ""
    allow_flaky: bool = False
    expect: Path | None = None
    baseline: Run | None = None


@dataclass(frozen=True)
class Gathered:
    columns: list[Column]  # a suite's `log` is an absolute path
    known_issues: list[KnownIssue]  # those that the columns refer to
    inputs: list[Path]
    runs: list[Run]  # without their tests

    @property
    def selection(self) -> str:
        return "; ".join(
            sorted({part for run in self.runs for part in run.selection.split("; ") if part})
        )


def gather(request: Request) -> Gathered:
    sources = _without_repeats(
        [(axes, discover(path, request.out)) for axes, path in request.sources]
    )
    issues: list[KnownIssue] = []
    runs = [(axes, path, read_run(path)) for axes, found in sources for path in found.runs]
    columns = [
        column for axes, path, run in runs for column in stored_columns(run, path, axes, issues)
    ]
    plain = [(axes, found) for axes, found in sources if found.junit or not found.runs]
    references = [run for _, _, run in runs] + ([request.baseline] if request.baseline else [])
    suites = {suite.name for run in references for cell in run.cells for suite in cell.suites}
    expected = []
    if request.expect:
        from orchestrator.results.merging.expected import load_expected, with_missing

        expected = load_expected(request.expect)
        suites |= {name for plan in expected for name in plan.suites}
    placement = Placement(
        suite=request.suite or (suites.pop() if len(suites) == 1 else DEFAULT_SUITE),
        suite_of=suites_by_test(references) if plain and not request.suite else {},
        allow_flaky=request.allow_flaky,
    )
    columns += _named_columns([(axes, found) for axes, found in plain if axes], placement)
    not_jobs = [path.resolve() for _, path, _ in runs] + (
        [request.out.resolve()] if request.out else []
    )
    not_jobs += [path.resolve() for _, path in request.sources]
    unnamed = [found for axes, found in sources if not axes]
    columns += _unnamed_columns(unnamed, not_jobs, placement)
    columns = reconcile(columns)
    if request.expect:
        columns = reconcile(with_missing(columns, expected, placement.suite))
    if len(columns) > limits.CELLS:
        raise InputError(
            f"{len(columns):,} columns are over the limit of {limits.CELLS:,}; group files with --cell"
        )
    inputs = [path for _, found in sources for path in (found.path, *found.runs, *found.junit)]
    return Gathered(columns, issues, inputs, [replace(run, tests=()) for _, _, run in runs])


def _without_repeats(sources: Sequence[tuple[Axes, Found]]) -> list[tuple[Axes, Found]]:
    """A shell glob can name a run twice, through `latest`, or name a file that --cell names too."""
    seen: dict[Path, list[Axes]] = {}

    def first_time(path: Path, axes: Axes) -> bool:
        real = path.resolve()
        uses = seen.setdefault(real.parent if real.name == "results.json" else real, [])
        is_new = axes not in uses and bool(axes or not uses)
        uses.append(axes)
        return is_new

    kept = []
    for axes, found in sorted(sources, key=lambda source: not source[0]):
        runs, junit = (
            [path for path in paths if first_time(path, axes)]
            for paths in (found.runs, found.junit)
        )
        if runs or junit or (not (found.runs or found.junit) and first_time(found.path, axes)):
            kept.append((axes, Found(found.path, runs, junit)))
    return kept


def _named_columns(sources: Sequence[tuple[Axes, Found]], placement: Placement) -> list[Column]:
    by_cell: dict[frozenset[tuple[str, str]], list[tuple[Axes, Found]]] = {}
    for axes, found in sources:
        by_cell.setdefault(frozenset(axes.items()), []).append((axes, found))
    columns = []
    for same in by_cell.values():
        axes, read = same[0][0], [(found, read_files(found)) for _, found in same]
        files = [file for _, its_files in read for file in its_files]
        empty = [found.path for found, its_files in read if not (its_files or found.runs)]
        if files or empty:
            columns.append(plain_column(cell_id(axes), axes, files, empty, placement))
    return columns


def _unnamed_columns(
    sources: Sequence[Found], not_jobs: Sequence[Path], placement: Placement
) -> list[Column]:
    plain = [found for found in sources if found.junit or not found.runs]
    groups = [
        group
        for found in plain
        if (files := read_files(found)) or not found.runs
        for group in split(found.path, files, not_jobs, alone=len(plain) == 1)
    ]
    taken = [*not_jobs, *(group.path.resolve() for group in groups if not group.files)]
    groups += [group for found in sources for group in empty_beside_runs(found, taken)]
    names = name_columns([group.path for group in groups])
    return [
        plain_column(
            safe_name(label.replace("/", "-")), axes, files, [] if files else [path], placement
        )
        for (path, files), (label, axes) in zip(groups, names, strict=True)
    ]
