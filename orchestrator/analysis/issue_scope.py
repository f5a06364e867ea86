"""Which cells, tests and builds a known issue covers, whatever happened in them."""

import re
from collections.abc import Callable, Mapping, Sequence

from orchestrator.model.results import CellResult, KnownIssue, Row
from orchestrator.support import globs, selectors, versions
from orchestrator.support.frozen import frozen

NumberedIssues = Mapping[int, KnownIssue]  # by index into Run.known_issues

_UNDOTTED_ARCH = re.compile(
    r"(?:sm_|compute_)?(?<![0-9.])(?P<major>[0-9]+)(?P<minor>[0-9])(?![0-9.])(?:-real|-virtual)?"
)


def covers_cell(when: selectors.Selector, cell: CellResult) -> bool:
    """Whether a `when` matches a cell, by its axes or by the driver and GPU that it ran on."""
    values = {}
    if cell.environment.driver:
        values["driver"] = cell.environment.driver
    if cell.environment.gpu:
        values["gpu"] = cell.environment.gpu
    values.update(cell.axes)

    conditions = dict(when)
    wanted_archs = conditions.pop("arch", None)
    if not selectors.matches(conditions, values):
        return False
    return wanted_archs is None or _has_arch(cell, wanted_archs)


def _has_arch(cell: CellResult, wanted_archs: Sequence[str]) -> bool:
    for actual in _archs_of(cell):
        for wanted in wanted_archs:
            if selectors.value_matches("arch", wanted, actual):
                return True
            if selectors.value_matches("arch", _dotted(wanted), _dotted(actual)):
                return True
    return False


def _archs_of(cell: CellResult) -> list[str]:
    """The cell's `arch` axis, or else its GPU's architecture, or else those it was built for."""
    if "arch" in cell.axes:
        return [cell.axes["arch"]]
    archs = cell.environment.compute_capability or cell.environment.arch
    return [arch for arch in archs.split(";") if arch]


def _dotted(arch: str) -> str:
    """`>=8.0` for `>=80` or `>=sm_80`, and `9.0` for `90-real`."""
    if versions.is_version(arch) and "." in arch:
        return arch
    return _UNDOTTED_ARCH.sub(r"\g<major>.\g<minor>", arch)


def issues_for_build(issues: NumberedIssues, suite: str, cell: CellResult) -> NumberedIssues:
    """The issues that cover this suite's build in this cell."""
    covering = {}
    for number, issue in issues.items():
        if issue.build and globs.matcher([issue.build])(suite) and covers_cell(issue.when, cell):
            covering[number] = issue
    return covering


@frozen
class _Scope:
    """A known issue about tests, with its glob compiled and its cells worked out."""

    number: int
    issue: KnownIssue
    match: Callable[[str], object]
    cell_indexes: Sequence[int]


class IssuesByTest:
    """Looks up the known issues that cover a test."""

    def __init__(self, issues: NumberedIssues, cells: Sequence[CellResult]) -> None:
        self._scopes = []
        for number, issue in issues.items():
            if issue.test:
                self._scopes.append(_scope_of(number, issue, cells))
        self._match_any = globs.matcher(scope.issue.test for scope in self._scopes)

    def covering(self, row: Row) -> Mapping[int, NumberedIssues]:
        """The test's issues by cell index, without the cells that have none."""
        if not self._scopes:
            return {}
        test_id = row.id
        if not globs.matches_test(self._match_any, row.suite, test_id):
            return {}

        by_cell: dict[int, dict[int, KnownIssue]] = {}
        for scope in self._scopes:
            if globs.matches_test(scope.match, row.suite, test_id):
                for index in scope.cell_indexes:
                    by_cell.setdefault(index, {})[scope.number] = scope.issue
        return by_cell


def _scope_of(number: int, issue: KnownIssue, cells: Sequence[CellResult]) -> _Scope:
    indexes = [index for index, cell in enumerate(cells) if covers_cell(issue.when, cell)]
    match = globs.matcher([issue.test])
    return _Scope(number=number, issue=issue, match=match, cell_indexes=indexes)
