"""Applies known issues. They excuse the failures that they describe, and nothing else."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from orchestrator.analysis.causes import grave_signs
from orchestrator.model.outcomes import FAILING, Outcome, Status
from orchestrator.model.results import CellResult, Detail, KnownIssue, Row, SuiteResult
from orchestrator.model.verdict import judged
from orchestrator.support import globs, selectors, versions

Numbered = Mapping[int, KnownIssue]  # by index into Run.known_issues
_BUILT = (Status.PASSED, Status.FAILED)


def applies(when: selectors.Selector, cell: CellResult) -> bool:
    facts = {"driver": cell.environment.driver, "gpu": cell.environment.gpu}
    values = {name: value for name, value in facts.items() if value} | dict(cell.axes)
    if not selectors.matches(
        {key: wanted for key, wanted in when.items() if key != "arch"}, values
    ):
        return False
    if "arch" not in when:
        return True
    if "arch" in cell.axes:
        return any(_arch_matches(wanted, cell.axes["arch"]) for wanted in when["arch"])
    archs = (cell.environment.compute_capability or cell.environment.arch).split(";")
    return any(_arch_matches(wanted, arch) for wanted in when["arch"] for arch in archs if arch)


def _arch_matches(wanted: str, actual: str) -> bool:
    return selectors.value_matches("arch", wanted, actual) or selectors.value_matches(
        "arch", _dotted(wanted), _dotted(actual)
    )


def _dotted(arch: str) -> str:
    """`>=8.0` for `>=80` or `>=sm_80`, and `9.0` for `90-real`."""
    if versions.is_version(arch) and "." in arch:
        return arch
    return re.sub(
        r"(?:sm_|compute_)?(?<![0-9.])([0-9]+)([0-9])(?![0-9.])(?:-real|-virtual)?", r"\1.\2", arch
    )


def _describes(issue: KnownIssue, message: str, output: str = "") -> bool:
    return not issue.message or bool(
        re.search(issue.message, message) or (output and re.search(issue.message, output))
    )


def mark_tests(rows: Sequence[Row], cells: Sequence[CellResult], issues: Numbered) -> list[Row]:
    entries = [
        (
            number,
            issue,
            globs.matcher([issue.test]),
            {i for i, cell in enumerate(cells) if applies(issue.when, cell)},
        )
        for number, issue in issues.items()
        if issue.test
    ]
    if not entries:
        return list(rows)
    any_entry = globs.matcher(issue.test for _, issue, _, _ in entries)
    marked = []
    for row in rows:
        if globs.matches_test(any_entry, row.suite, test_id := row.id):
            outcomes, details = list(row.outcomes), dict(row.details)
            for number, issue, match, where in entries:
                for index in where if globs.matches_test(match, row.suite, test_id) else ():
                    if outcome := _marked(outcomes[index], details.get(index), issue):
                        outcomes[index] = outcome
                        details[index] = replace(details.get(index) or Detail(), known_issue=number)
            row = replace(row, outcomes=tuple(outcomes), details=details)
        marked.append(row)
    return marked


def _marked(outcome: Outcome, detail: Detail | None, issue: KnownIssue) -> Outcome | None:
    if outcome is Outcome.PASSED:
        return Outcome.FIXED
    if outcome not in FAILING and outcome is not Outcome.FLAKY:
        return None
    detail = detail or Detail()
    # The output quotes source and earlier checks, so it may still hold the old failure's words.
    output = "" if issue.message and grave_signs(outcome, detail) else detail.output
    return Outcome.KNOWN if _describes(issue, detail.message, output) else None


def mark_build(suite: SuiteResult, cell: CellResult, issues: Numbered) -> SuiteResult:
    if suite.status is Status.BUILD_FAILED and suite.known_issue is None:
        for number, issue in issues.items():
            if _covers_build(issue, suite, cell) and _describes(issue, suite.reason, suite.output):
                problems = tuple(replace(each, excused=True) for each in suite.problems)
                return judged(replace(suite, problems=problems, known_issue=number))
    return suite


def _covers_build(issue: KnownIssue, suite: SuiteResult, cell: CellResult) -> bool:
    return bool(issue.build and globs.matcher([issue.build])(suite.name)) and applies(
        issue.when, cell
    )


def fixed_builds(issue: KnownIssue, cells: Sequence[CellResult]) -> list[tuple[int, str]]:
    """The cells and suites that built though the issue says that they do not."""
    return [
        (index, suite.name)
        for index, cell in enumerate(cells if issue.build else ())
        for suite in cell.suites
        if suite.status in _BUILT and _covers_build(issue, suite, cell)
    ]


def with_states(
    issues: Sequence[KnownIssue], cells: Sequence[CellResult], rows: Sequence[Row]
) -> tuple[KnownIssue, ...]:
    confirmed = {suite.known_issue for cell in cells for suite in cell.suites}
    fixed: set[int | None] = {
        number for number, issue in enumerate(issues) if fixed_builds(issue, cells)
    }
    for row in rows if issues else ():
        for index, detail in row.details.items():
            (fixed if row.outcomes[index] is Outcome.FIXED else confirmed).add(detail.known_issue)
    states = {(True, False): "confirmed", (True, True): "partly fixed", (False, True): "fixed"}
    return tuple(
        replace(issue, state=states.get((number in confirmed, number in fixed), "unmatched"))
        for number, issue in enumerate(issues)
    )
