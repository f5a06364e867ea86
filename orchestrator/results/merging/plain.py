"""Columns from plain JUnit files: those that no run of the product made."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import field
from pathlib import Path

from orchestrator.model.problems import Problem, ProblemKind
from orchestrator.model.results import Case, CellResult, Column, Run, SuiteResult
from orchestrator.model.verdict import judged
from orchestrator.results.junit_file import JUnitFile, read_file
from orchestrator.results.junit_names import local_ids
from orchestrator.results.junit_reader import combine
from orchestrator.results.merging.column_names import ColumnName, name_columns
from orchestrator.results.merging.discovery import InputFiles
from orchestrator.results.merging.jobs import Job, empty_jobs_beside_runs, split_into_jobs
from orchestrator.support.frozen import frozen
from orchestrator.support.text import cell_id

DEFAULT_SUITE = "tests"
# The roots of XML that lies beside JUnit files and holds no outcomes. Any other may hide a failure.
_HARMLESS_ROOTS = frozenset(
    {"coverage", "CoverageSession", "report", "project", "Project", "checkstyle", "plist", "Done"}
)


@frozen
class SuiteRules:
    """Which suite a plain JUnit test joins, and how that suite is judged.

    File names play no part, or one test would get a row for each of them.
    """

    default_suite: str = DEFAULT_SUITE
    suite_by_test: Mapping[str, str] = field(default_factory=dict)  # by id, without the suite
    allow_flaky: bool = False


def suite_by_test(runs: Iterable[Run]) -> dict[str, str]:
    """Where these runs keep each test. A name that several suites have is left out."""
    suites: dict[str, str] = {}
    ambiguous = set()
    for run in runs:
        for row in run.tests:
            local_id = row.id.removeprefix(f"{row.suite}::")
            if suites.setdefault(local_id, row.suite) != row.suite:
                ambiguous.add(local_id)
    for local_id in ambiguous:
        del suites[local_id]
    return suites


def columns_by_axes(inputs: Sequence[InputFiles], rules: SuiteRules) -> list[Column]:
    """A column for each cell that `--cell` names."""
    inputs_by_cell: dict[frozenset[tuple[str, str]], list[InputFiles]] = {}
    for found in inputs:
        if found.axes and found.is_plain:
            inputs_by_cell.setdefault(frozenset(found.axes.items()), []).append(found)
    columns = []
    for same_cell in inputs_by_cell.values():
        files = []
        empty_paths = []
        for found in same_cell:
            its_files = _read_files(found)
            files += its_files
            if not (its_files or found.runs):
                empty_paths.append(found.path)
        if files or empty_paths:
            axes = same_cell[0].axes
            name = ColumnName(id=cell_id(axes), axes=axes)
            columns.append(_column(name, files, empty_paths, rules))
    return columns


def columns_by_path(
    inputs: Sequence[InputFiles], not_jobs: Sequence[Path], rules: SuiteRules
) -> list[Column]:
    """A column for each job in the inputs without `--cell`. `not_jobs` are resolved paths."""
    jobs = _jobs([found for found in inputs if not found.axes], not_jobs)
    names = name_columns([job.path for job in jobs])
    columns = []
    for job, name in zip(jobs, names, strict=True):
        empty_paths = [] if job.files else [job.path]
        columns.append(_column(name, job.files, empty_paths, rules))
    return columns


def _jobs(inputs: Sequence[InputFiles], not_jobs: Sequence[Path]) -> list[Job]:
    plain_inputs = [found for found in inputs if found.is_plain]
    jobs = []
    for found in plain_inputs:
        files = _read_files(found)
        if files or not found.runs:
            jobs += split_into_jobs(found.path, files, not_jobs, only_input=len(plain_inputs) == 1)
    accounted_for = list(not_jobs)
    for job in jobs:
        if not job.files:
            accounted_for.append(job.path.resolve())
    for found in inputs:
        jobs += empty_jobs_beside_runs(found, accounted_for)
    return jobs


def _read_files(found: InputFiles) -> list[JUnitFile]:
    files = []
    for path in found.junit:
        file = read_file(path)
        was_named = path == found.path
        if was_named or file.foreign_root not in _HARMLESS_ROOTS:
            files.append(file)
    return files


def _column(
    name: ColumnName, files: Sequence[JUnitFile], empty_paths: Sequence[Path], rules: SuiteRules
) -> Column:
    """`empty_paths` are the folders given for this cell that held no JUnit file."""
    report = combine(files)
    messages = [f"no JUnit file in {path}" for path in empty_paths]
    problems = []
    for message in messages + report.problems:
        problems.append(Problem(kind=ProblemKind.NO_RESULT, message=message, may_hide_tests=True))
    cases_by_suite = _cases_by_suite(report.cases, rules)
    suites = []
    for suite_name, cases in cases_by_suite.items():
        suite = SuiteResult(
            name=suite_name,
            problems=tuple(problems),
            allow_flaky=rules.allow_flaky,
            seconds=round(sum(case.seconds for case in cases), 3),
        )
        suites.append(judged(suite, {case.outcome for case in cases}))
    cell = CellResult(id=name.id, axes=name.axes, suites=tuple(suites))
    return Column(cell=cell, cases=cases_by_suite)


def _cases_by_suite(cases: list[Case], rules: SuiteRules) -> dict[str, list[Case]]:
    """A test that no run has goes where most of its neighbours went."""
    known_suites: list[str | None] = []
    if rules.suite_by_test:
        known_suites = list(map(rules.suite_by_test.get, local_ids(cases)))
    votes = Counter(filter(None, known_suites))
    if not votes:
        return {rules.default_suite: cases}
    [(usual_suite, _)] = votes.most_common(1)
    by_suite: dict[str, list[Case]] = {}
    for suite, case in zip(known_suites, cases, strict=True):
        by_suite.setdefault(suite or usual_suite, []).append(case)
    return by_suite
