"""How a cell, a toolkit and a whole run are judged in the reports. Only a complete, clean pass is green."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from orchestrator.model.outcomes import FAILING, Outcome, Status
from orchestrator.model.results import CellResult, Run, SuiteResult
from orchestrator.report.words import OUTCOMES, STATUSES, Look, tally
from orchestrator.support.text import count

_BROKEN = (Status.FAILED, Status.BUILD_FAILED)
_DECIDED = (Status.PASSED, Status.FAILED)
_KNOWN = OUTCOMES[Outcome.KNOWN]._replace(meaning="known failures")
_KNOWN_BUILD = _KNOWN._replace(meaning="known build failure")
_FLAKY = OUTCOMES[Outcome.FLAKY]._replace(meaning="flaky")


def suite_look(suite: SuiteResult, counts: Mapping[Outcome, int]) -> Look:
    if suite.known_issue is not None and suite.status is Status.BUILD_FAILED:
        return _KNOWN_BUILD
    return _look(suite.status, counts)


def _look(status: Status, counts: Mapping[Outcome, int]) -> Look:
    if status is Status.PASSED and counts.get(Outcome.KNOWN):
        return _KNOWN
    if status is Status.PASSED and counts.get(Outcome.FLAKY):
        return _FLAKY
    return STATUSES[status]


@dataclass(frozen=True)
class Standing:
    """A cell with its tests counted."""

    index: int
    cell: CellResult
    counts: Counter[Outcome]
    look: Look
    suite_looks: Mapping[str, Look]

    @property
    def label(self) -> str:
        allowed = self.cell.allow_failure and self.cell.status is not Status.PASSED
        return self.look.meaning + (" (allowed)" if allowed else "")

    @property
    def marks(self) -> list[str]:
        """What qualifies the result."""
        marks = ["unverified"] if self.cell.unverified else []
        if any(suite.bundled_libraries for suite in self.cell.suites):
            marks.append("bundled libraries")
        if self.cell.verdict.mode in ("minor-version", "forward-compatible"):
            marks.append(self.cell.verdict.mode)
        return marks

    @property
    def tally(self) -> str:
        return tally(self.counts.items())

    @property
    def brief(self) -> str:
        """The one count that says most."""
        unrun = sum(suite.status is Status.NOT_RUN for suite in self.cell.suites)
        if self.cell.status is Status.PARTIAL:
            return f"{count(unrun, 'suite')} not run"
        if failing := sum(self.counts[outcome] for outcome in FAILING):
            return f"{failing:,} failing"
        worst = (
            (Outcome.FLAKY, Outcome.KNOWN, Outcome.PASSED) if self.cell.status in _DECIDED else ()
        )
        counts = self.counts + Counter({Outcome.PASSED: self.counts[Outcome.FIXED]})
        return next((f"{counts[outcome]:,} {outcome}" for outcome in worst if counts[outcome]), "")


def standing_of(index: int, cell: CellResult, by_suite: Mapping[str, Counter[Outcome]]) -> Standing:
    counts = sum(by_suite.values(), Counter[Outcome]())
    looks = {suite.name: suite_look(suite, by_suite.get(suite.name, {})) for suite in cell.suites}
    look = _look(cell.status, counts)
    if _KNOWN_BUILD in looks.values():
        # A known build failure is the cell's worst status, but must not hide new trouble in its other suites.
        others = {suite.status for suite in cell.suites if looks[suite.name] is not _KNOWN_BUILD}
        worst = min(others - {Status.PASSED, Status.NOT_RUN}, key=list(Status).index, default=None)
        look = STATUSES[worst] if worst else _KNOWN_BUILD
    return Standing(index, cell, counts, look, looks)


def toolkits_by_result(
    standings: Sequence[Standing], axis: str, narrowed: bool
) -> dict[str, list[str]]:
    """A toolkit is as good as its worst cell. A selection of tests can show that it fails, but not that it works."""
    order = ["passed", "unverified", "flaky", "known", "incomplete", "failed"]
    worst: dict[str, str] = {}
    for standing in standings:
        toolkit = standing.cell.axes.get(axis, standing.cell.id)
        worst[toolkit] = max(
            worst.get(toolkit, "incomplete" if narrowed else "passed"),
            _result(standing),
            key=order.index,
        )
    return {result: [toolkit for toolkit in worst if worst[toolkit] == result] for result in order}


def _result(standing: Standing) -> str:
    if standing.cell.status is not Status.PASSED:
        return "failed" if standing.cell.status in _BROKEN else "incomplete"
    if standing.cell.unverified:
        return "unverified"
    return {_KNOWN: "known", _FLAKY: "flaky"}.get(standing.look, "passed")


class Headline(NamedTuple):
    verdict: str  # passed, partial, tolerated, failed, incomplete or interrupted
    tone: str
    title: str
    cells: str  # "4 cells: 1 failed, 3 passed"


def headline_of(run: Run, standings: Sequence[Standing], exit_code: int) -> Headline:
    worst_first = sorted(
        standings, key=lambda s: (list(Status).index(s.cell.status), s.look.tone == "good")
    )
    labels = Counter(standing.label for standing in worst_first)
    parts = ", ".join(
        f"{n} {'with ' if label.startswith('known') else ''}{label}" for label, n in labels.items()
    )
    return Headline(
        *_judge(run, standings, exit_code),
        f"{count(len(standings), 'cell')}: {parts or 'nothing ran'}",
    )


def _judge(run: Run, standings: Sequence[Standing], exit_code: int) -> tuple[str, str, str]:
    if run.interrupted:
        return "interrupted", "warn", "Interrupted"
    if exit_code == 1:
        return "failed", "bad", "Failed"
    if exit_code:
        return "incomplete", "bad", "Incomplete: a result is missing or unusable"
    if run.exit_code:
        return "tolerated", "warn", "No regressions, but not everything passes"
    suites = [(standing.cell, suite) for standing in standings for suite in standing.cell.suites]
    if any(
        cell.allow_failure and suite.status in (*_BROKEN, Status.ERROR) for cell, suite in suites
    ):
        return "tolerated", "warn", "Only cells that are allowed to fail have failed"
    if any(suite.status is not Status.PASSED and suite.known_issue is None for _, suite in suites):
        return "partial", "warn", "Partly tested: no new failures, but not everything ran"
    if run.selection:
        clean = all(standing.look.tone == "good" for standing in standings)
        return (
            "partial",
            "warn",
            f"Partly tested: {'the selection passed' if clean else 'no new failures in the selection'}",
        )
    if any(standing.look.tone == "known" for standing in standings):
        return "tolerated", "known", "No new failures, only known ones"
    if any(standing.look is _FLAKY for standing in standings):
        return "tolerated", "warn", "Passed, with flaky tests"
    return "passed", "good", "Passed"
