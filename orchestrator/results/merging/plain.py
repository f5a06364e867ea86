"""A column from JUnit files that no run of the product made."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from orchestrator.model.problems import Problem, ProblemKind
from orchestrator.model.results import Case, CellResult, Column, Run, SuiteResult
from orchestrator.model.verdict import judged
from orchestrator.results.junit_names import local_ids
from orchestrator.results.junit_reader import JUnitFile, combine, read_file
from orchestrator.results.merging.discovery import Found

DEFAULT_SUITE = "tests"
# The roots of XML that lies beside JUnit files and holds no verdicts. Any other root may be hiding a failure.
_BYSTANDERS = frozenset(
    {"coverage", "CoverageSession", "report", "project", "Project", "checkstyle", "plist", "Done"}
)


@dataclass(frozen=True)
class Placement:
    """File names say nothing about suites, or one test would get a row for each of them."""

    suite: str = DEFAULT_SUITE
    suite_of: Mapping[str, str] = field(default_factory=dict)  # where the runs at hand keep a test
    allow_flaky: bool = False


def suites_by_test(runs: Iterable[Run]) -> dict[str, str]:
    """Leaves out the names that several suites have."""
    places = {(row.id[len(row.suite) + 2 :], row.suite) for run in runs for row in run.tests}
    uses = Counter(local_id for local_id, _ in places)
    return {local_id: suite for local_id, suite in places if uses[local_id] == 1}


def read_files(found: Found) -> list[JUnitFile]:
    files = [read_file(path) for path in found.junit]
    return [
        file for file in files if file.path == found.path or file.foreign_root not in _BYSTANDERS
    ]


def plain_column(
    cell_id: str,
    axes: Mapping[str, str],
    files: Sequence[JUnitFile],
    empty: Sequence[Path],
    placement: Placement,
) -> Column:
    """`empty` are the folders given for this cell that held no JUnit file."""
    report = combine(files)
    complaints = [f"no JUnit file in {path}" for path in empty] + report.problems
    problems = tuple(
        Problem(kind=ProblemKind.NO_RESULT, message=each, may_hide_tests=True)
        for each in complaints
    )
    cases = _by_suite(report.cases, placement)
    suites = []
    for name, its_cases in cases.items():
        seconds = round(sum(case.seconds for case in its_cases), 3)
        suite = SuiteResult(
            name=name, problems=problems, allow_flaky=placement.allow_flaky, seconds=seconds
        )
        suites.append(judged(suite, {case.outcome for case in its_cases}))
    return Column(cell=CellResult(id=cell_id, axes=axes, suites=tuple(suites)), cases=cases)


def _by_suite(cases: list[Case], placement: Placement) -> dict[str, list[Case]]:
    """A test that no run has goes where most of its neighbours went."""
    homes = (
        [placement.suite_of.get(local_id) for local_id in local_ids(cases)]
        if placement.suite_of
        else []
    )
    usual = Counter(home for home in homes if home).most_common(1)
    if not usual:
        return {placement.suite: cases}
    by_suite: dict[str, list[Case]] = {}
    for home, case in zip(homes, cases, strict=True):
        by_suite.setdefault(home or usual[0][0], []).append(case)
    return by_suite
