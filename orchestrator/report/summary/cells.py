"""How a cell and its suites are shown. Only a complete, clean and verified pass is green."""

from collections import Counter
from collections.abc import Mapping

from orchestrator.model.outcomes import FAILING, Outcome, Status
from orchestrator.model.results import CellResult, DriverMode, SuiteResult
from orchestrator.report import phrases, styles
from orchestrator.report.styles import STATUS_STYLES, Style
from orchestrator.support.frozen import frozen
from orchestrator.support.text import count

_MARKED_DRIVER_MODES = (DriverMode.MINOR_VERSION, DriverMode.FORWARD_COMPATIBLE)


@frozen
class CellSummary:
    """A cell with its tests counted."""

    index: int  # in `Run.cells`
    result: CellResult
    counts: Counter[Outcome]
    style: Style
    suite_styles: Mapping[str, Style]

    @property
    def label(self) -> str:
        """The result in a word or two: `failed (allowed)`."""
        if self.result.allow_failure and self.result.status is not Status.PASSED:
            return f"{self.style.label} (allowed)"
        return self.style.label

    @property
    def marks(self) -> list[str]:
        """What qualifies the result, beyond its label."""
        marks = []
        if self.result.unverified and self.style != styles.UNVERIFIED:
            marks.append(styles.UNVERIFIED.label)
        if any(suite.bundled_libraries for suite in self.result.suites):
            marks.append("bundled libraries")
        if self.result.verdict.mode in _MARKED_DRIVER_MODES:
            marks.append(self.result.verdict.mode)
        return marks

    @property
    def tally(self) -> str:
        """All its counts: `2 failed, 40 passed`."""
        return phrases.tally(self.counts)

    @property
    def main_count(self) -> str:
        """The one count that says most."""
        status = self.result.status
        if status is Status.PARTIAL:
            return self._what_is_missing()
        failing = sum(self.counts[outcome] for outcome in FAILING)
        if failing:
            return f"{failing:,} failing"
        if status not in (Status.PASSED, Status.FAILED):
            return ""
        for outcome in (Outcome.FLAKY, Outcome.KNOWN):
            if self.counts[outcome]:
                return f"{self.counts[outcome]:,} {outcome}"
        passed = self.counts[Outcome.PASSED] + self.counts[Outcome.FIXED]
        return f"{passed:,} passed" if passed else ""

    def _what_is_missing(self) -> str:
        not_run = sum(suite.status is Status.NOT_RUN for suite in self.result.suites)
        if not_run:
            return f"{count(not_run, 'suite')} not run"
        return f"{self.counts[Outcome.SKIPPED]:,} skipped"


def summarize_cell(
    index: int, cell: CellResult, counts_by_suite: Mapping[str, Counter[Outcome]]
) -> CellSummary:
    """Adds up a cell's tests, and chooses the styles of the cell and of its suites."""
    counts = sum(counts_by_suite.values(), Counter[Outcome]())
    suite_styles = {}
    for suite in cell.suites:
        if _is_known_build_failure(suite):
            suite_styles[suite.name] = styles.KNOWN_BUILD_FAILURE
        else:
            suite_counts = counts_by_suite.get(suite.name, Counter())
            suite_styles[suite.name] = status_style(suite.status, suite_counts, cell.unverified)

    if styles.KNOWN_BUILD_FAILURE in suite_styles.values():
        style = _style_beside_known_build_failure(cell)
    else:
        style = status_style(cell.status, counts, cell.unverified)
    return CellSummary(
        index=index, result=cell, counts=counts, style=style, suite_styles=suite_styles
    )


def status_style(status: Status, counts: Mapping[Outcome, int], unverified: bool) -> Style:
    """The style of a suite or a cell with this status and these tests."""
    if status is Status.PASSED:
        if counts.get(Outcome.KNOWN):
            return styles.KNOWN_FAILURES
        if counts.get(Outcome.FLAKY):
            return styles.FLAKY
        if unverified:
            return styles.UNVERIFIED
    return STATUS_STYLES[status]


def _is_known_build_failure(suite: SuiteResult) -> bool:
    return suite.status is Status.BUILD_FAILED and suite.known_issue is not None


def _style_beside_known_build_failure(cell: CellResult) -> Style:
    """A known build failure is the cell's worst status, but must not hide new trouble."""
    others = set()
    for suite in cell.suites:
        if not _is_known_build_failure(suite):
            others.add(suite.status)
    for status in Status:
        if status in others and status not in (Status.PASSED, Status.NOT_RUN):
            return STATUS_STYLES[status]
    return styles.KNOWN_BUILD_FAILURE
