"""Finds the changes in single tests between two runs."""

from collections.abc import Iterator

from orchestrator.analysis.causes import cause, faults_of, headline
from orchestrator.analysis.diff_cells import OldIndexes
from orchestrator.analysis.failures import NO_DETAIL
from orchestrator.analysis.tally import tally_suites
from orchestrator.model.outcomes import FAILING, FAILING_OR_FLAKY, NOT_EXECUTED, PASSING, Outcome
from orchestrator.model.results import Change, ChangeKind, Detail, Row, Run, SuiteResult

_WENT_WRONG = FAILING_OR_FLAKY | {Outcome.KNOWN}
_ABSENT = Outcome.ABSENT  # looking up an enum's member is slow


def row_changes(old: Run, new: Run, old_indexes: OldIndexes) -> Iterator[Change]:
    """The changes in every test of either run, in the cells and suites that the new one has."""
    comparison = _Comparison(old, new, old_indexes)
    old_rows = {row.id: row for row in old.tests}
    new_rows = {row.id: row for row in new.tests}
    for test_id, row in (new_rows | old_rows).items():
        yield from comparison.changes_in(row, old_rows.get(test_id), new_rows.get(test_id))


class _Comparison:
    """What is looked up for each test, worked out once for two runs."""

    def __init__(self, old: Run, new: Run, old_indexes: OldIndexes) -> None:
        self._cells = new.cells
        self._old_indexes = old_indexes
        self._had_results = _suites_with_results(old)
        self._has_results = _suites_with_results(new)
        self._suites: dict[str, dict[int, SuiteResult]] = {}  # by name, then by cell index
        for index, cell in enumerate(new.cells):
            for suite in cell.suites:
                self._suites.setdefault(suite.name, {})[index] = suite

    def changes_in(self, row: Row, old_row: Row | None, new_row: Row | None) -> Iterator[Change]:
        """One test's changes. `row` is either of the other two, and gives its name."""
        for index, suite in self._suites.get(row.suite, {}).items():
            old_index = self._old_indexes.get(index)
            was = _ABSENT
            if old_row and old_index is not None:
                was = old_row.outcomes[old_index]
            now = new_row.outcomes[index] if new_row else _ABSENT
            if was is now and now not in _WENT_WRONG:
                continue
            if new_row is None and not suite.complete:
                now = Outcome.LOST

            if kind := _kind_by_outcome(was, now, suite):
                if self._follows_from_suite_change(kind, suite.name, index):
                    continue
                old_text, new_text = was.value, now.value
            else:
                before, after = _detail(old_row, old_index), _detail(new_row, index)
                kind = _kind_by_cause(was, before, now, after, suite)
                if kind is None:
                    continue
                old_text, new_text = _in_brief(was, before), _in_brief(now, after)
            cell = self._cells[index]
            yield Change(kind=kind, cell=cell.id, subject=row.id, old=old_text, new=new_text)

    def _follows_from_suite_change(self, kind: ChangeKind, suite: str, index: int) -> bool:
        """A suite with no result at all in a cell is one change, not one for each of its tests."""
        if kind is ChangeKind.ADDED:
            return (suite, self._old_indexes.get(index)) not in self._had_results
        if kind is ChangeKind.VANISHED:
            return (suite, index) not in self._has_results
        return False


def _suites_with_results(run: Run) -> set[tuple[str, int]]:
    """The name and the cell index of each suite that reported a test."""
    found = set()
    for name, tally in tally_suites(run.cells, run.tests).items():
        for index, outcomes in enumerate(tally.outcomes):
            if outcomes - {Outcome.ABSENT, Outcome.LOST}:
                found.add((name, index))
    return found


def _detail(row: Row | None, index: int | None) -> Detail:
    if row is None or index is None:
        return NO_DETAIL
    return row.details.get(index, NO_DETAIL)


def _fails_suite(outcome: Outcome, suite: SuiteResult) -> bool:
    return outcome in FAILING or (outcome is Outcome.FLAKY and not suite.allow_flaky)


def _kind_by_outcome(was: Outcome, now: Outcome, suite: SuiteResult) -> ChangeKind | None:
    """The change that the two outcomes show by themselves."""
    if was is now:
        return None
    if _fails_suite(now, suite):
        return None if was in FAILING else ChangeKind.REGRESSION
    if now in NOT_EXECUTED and was not in NOT_EXECUTED:
        return ChangeKind.VANISHED
    if was is Outcome.SKIPPED and now is Outcome.ABSENT:
        return ChangeKind.VANISHED
    if was is Outcome.ABSENT and now is not Outcome.LOST:
        return ChangeKind.ADDED
    if was in _WENT_WRONG and now in PASSING:
        return ChangeKind.FIX
    return None


def _kind_by_cause(
    was: Outcome, before: Detail, now: Outcome, after: Detail, suite: SuiteResult
) -> ChangeKind | None:
    """The change in a test that went wrong in both runs, but perhaps not in the same way."""
    if was not in _WENT_WRONG or now not in _WENT_WRONG:
        return None
    if was is now and before == after:
        return None
    new_faults = faults_of(now, after) - faults_of(was, before)
    if new_faults and _fails_suite(now, suite):
        return ChangeKind.REGRESSION
    if new_faults or _causes(before) != _causes(after):
        return ChangeKind.CHANGED
    return None


def _causes(detail: Detail) -> set[str]:
    return set(map(cause, (detail.message, *detail.failures)))


def _in_brief(outcome: Outcome, detail: Detail) -> str:
    """`failed (wrong shape)`, or `failed (wrong shape, and 2 more)` for several failures."""
    if not detail.message:
        return outcome.value
    text = headline(detail.message)
    others = len(detail.failures) + detail.failures_left_out - 1
    if others > 0:
        text += f", and {others:,} more"
    return f"{outcome} ({text})"
