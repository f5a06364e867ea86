"""What changed since a baseline, and whether that should fail a run."""

from collections.abc import Iterator, Sequence

from orchestrator.analysis.causes import cause, grave_signs, headline, signature
from orchestrator.model.outcomes import FAILING, NOT_EXECUTED, PASSING, Outcome, Status
from orchestrator.model.results import CellResult, Change, Detail, Row, Run, SuiteResult

_FACTS = (
    "engine",
    "driver",
    "driver_cuda",
    "gpu",
    "compute_capability",
    "arch",
    "toolkit",
    "nvcc",
    "host_compiler",
    "os",
    "base_image",
    "base_digest",
)
_KINDS = ("regression", "vanished", "changed", "fix", "added", "environment")
_NO_RESULT = frozenset({Status.ERROR, Status.INCOMPATIBLE, Status.NOT_RUN})
_WENT_WRONG = FAILING | {Outcome.FLAKY, Outcome.KNOWN}
_ABSENT = Outcome.ABSENT.value


def compare(old: Run, new: Run) -> tuple[Change, ...]:
    partners = _partners(old.cells, new.cells)
    paired = set(partners)
    changes = [
        Change(kind="vanished", cell=cell.id, subject="", old=cell.status.value, new=_ABSENT)
        for index, cell in enumerate(old.cells)
        if index not in paired
    ]
    for cell, partner in zip(new.cells, partners, strict=True):
        if partner is None:
            changes.append(
                Change(kind="added", cell=cell.id, subject="", old=_ABSENT, new=cell.status.value)
            )
        else:
            changes += _environment_changes(old.cells[partner], cell)
        changes += _suite_changes(None if partner is None else old.cells[partner], cell)
    changes += _test_changes(old, new, partners)
    return tuple(sorted(changes, key=lambda change: _KINDS.index(change.kind)))


def gated_exit_code(run: Run) -> int:
    """1 for a regression. 3 where something that used to give a result gave none, since that could hide one."""
    if run.changes is None:
        return run.exit_code
    cells = {cell.id: cell for cell in run.cells}
    suite_of = {row.id: row.suite for row in run.tests}
    counted = set()
    for change in run.changes:
        if (cell := cells.get(change.cell)) is not None:
            name = suite_of.get(change.subject, change.subject)
            if cell.allow_failure or any(
                suite.excused for suite in cell.suites if suite.name == name
            ):
                continue
            if (
                _was_deleted(change, cell)
                and change.subject not in suite_of
                and "--test " not in run.selection
            ):
                continue
        if (change.old, change.new) != (Outcome.SKIPPED, Outcome.ABSENT):
            counted.add(change.kind)
    if "regression" in counted:
        return 1
    anything_ran = any(outcome not in NOT_EXECUTED for row in run.tests for outcome in row.outcomes)
    return 3 if "vanished" in counted or run.interrupted or not anything_ran else 0


def _was_deleted(change: Change, cell: CellResult) -> bool:
    """A test that is gone from a suite that ran to its end."""
    return change.new == _ABSENT and any(
        change.subject.startswith(f"{suite.name}::") for suite in cell.suites
    )


def _partners(old: Sequence[CellResult], new: Sequence[CellResult]) -> list[int | None]:
    """For each new cell, the old one with its axes; failing that, the only one that differs just in its host."""
    partners: list[int | None] = [None] * len(new)
    for ignored in ((), ("driver",), ("driver", "gpu")):
        paired = set(partners)
        unpaired: dict[frozenset[tuple[str, str]], tuple[list[int], list[int]]] = {}
        for side, cells in enumerate((old, new)):
            for index, cell in enumerate(cells):
                if partners[index] is None if side else index not in paired:
                    key = frozenset(item for item in cell.axes.items() if item[0] not in ignored)
                    unpaired.setdefault(key, ([], []))[side].append(index)
        for olds, news in unpaired.values():
            if len(olds) == len(news) == 1:
                partners[news[0]] = olds[0]
    return partners


def _environment_changes(old: CellResult, new: CellResult) -> Iterator[Change]:
    before, after = _facts(old), _facts(new)
    for name, value in after.items():
        if value and before.get(name) and before[name] != value:
            yield Change(kind="environment", cell=new.id, subject=name, old=before[name], new=value)


def _facts(cell: CellResult) -> dict[str, str]:
    facts = {name: getattr(cell.environment, name) for name in _FACTS}
    return facts | {f"lib{library.name}": library.version for library in cell.environment.libraries}


def _suite_changes(old: CellResult | None, new: CellResult) -> Iterator[Change]:
    before = {suite.name: suite for suite in old.suites} if old else {}
    for suite in new.suites:
        was = before.pop(suite.name, None)
        if was is None:
            kind = _trouble(suite)[0] or ("added" if old else "")
        elif _trouble(suite) == _trouble(was):
            continue
        else:
            kind = _trouble(suite)[0] or ("fix" if suite.status is Status.PASSED else "")
        if kind:
            yield Change(
                kind=kind,
                cell=new.id,
                subject=suite.name,
                old=was.status.value if was else _ABSENT,
                new=suite.status.value,
            )
    for suite in before.values():
        yield Change(
            kind="vanished", cell=new.id, subject=suite.name, old=suite.status.value, new=_ABSENT
        )


def _trouble(suite: SuiteResult) -> tuple[str, ...]:
    """The kind of change that this suite's own trouble is when it is new, and what makes it the same trouble."""
    if suite.status is Status.BUILD_FAILED:
        return ("regression", suite.status, signature(suite.reason), str(suite.excused))
    if suite.status is Status.FAILED and suite.reason:
        return ("regression", suite.status, signature(suite.reason))
    if suite.status in _NO_RESULT or not suite.complete:
        return ("vanished", suite.status, signature(suite.reason), str(suite.excused))
    return ("",)


def _test_changes(old: Run, new: Run, partners: Sequence[int | None]) -> Iterator[Change]:
    suites = [{suite.name: suite for suite in cell.suites} for cell in new.cells]
    # A suite with no result at all in a cell is one change, not one for each of its tests.
    reported_before, reported_now = _reported(old), _reported(new)
    old_rows, new_rows = {row.id: row for row in old.tests}, {row.id: row for row in new.tests}
    for test_id, row in (new_rows | old_rows).items():
        old_row, new_row = old_rows.get(test_id), new_rows.get(test_id)
        for index, partner in enumerate(partners):
            was = old_row.outcomes[partner] if old_row and partner is not None else Outcome.ABSENT
            now = new_row.outcomes[index] if new_row else Outcome.ABSENT
            if (was is now and now not in _WENT_WRONG) or (
                suite := suites[index].get(row.suite)
            ) is None:
                continue
            if new_row is None and not suite.complete:
                now = Outcome.LOST
            kind = "" if was is now else _kind(was, now, suite.allow_flaky)
            if (
                not kind
                and old_row
                and new_row
                and partner is not None
                and {was, now} <= _WENT_WRONG
            ):
                yield from _cause_changes(
                    old_row, partner, new_row, index, new.cells[index].id, suite.allow_flaky
                )
            if kind == "added" and (row.suite, partner) not in reported_before:
                continue
            if kind == "vanished" and (row.suite, index) not in reported_now:
                continue
            if kind:
                yield Change(
                    kind=kind,
                    cell=new.cells[index].id,
                    subject=test_id,
                    old=was.value,
                    new=now.value,
                )


def _cause_changes(
    old: Row, partner: int, new: Row, index: int, cell: str, allow_flaky: bool
) -> Iterator[Change]:
    """A test that went wrong in both runs, but perhaps not in the same way."""
    was, now = old.outcomes[partner], new.outcomes[index]
    before, after = old.details.get(partner, Detail()), new.details.get(index, Detail())
    if (was, before) == (now, after):
        return
    counts = now in FAILING or (now is Outcome.FLAKY and not allow_flaky)
    worse = grave_signs(now, after) - grave_signs(was, before)
    if worse or cause(before.message) != cause(after.message):
        kind = "regression" if worse and counts else "changed"
        yield Change(
            kind=kind,
            cell=cell,
            subject=new.id,
            old=_in_brief(was, before),
            new=_in_brief(now, after),
        )


def _in_brief(outcome: Outcome, detail: Detail) -> str:
    return f"{outcome} ({headline(detail.message)})" if detail.message else outcome.value


def _reported(run: Run) -> set[tuple[str, int]]:
    patterns = {(row.suite, tuple(row.outcomes)) for row in run.tests}
    return {
        (suite, index)
        for suite, outcomes in patterns
        for index, outcome in enumerate(outcomes)
        if outcome not in (Outcome.ABSENT, Outcome.LOST)
    }


def _kind(was: Outcome, now: Outcome, allow_flaky: bool) -> str:
    if now in FAILING or (now is Outcome.FLAKY and not allow_flaky):
        return "" if was in FAILING else "regression"
    if now in NOT_EXECUTED:
        gone = was not in NOT_EXECUTED or (was is Outcome.SKIPPED and now is Outcome.ABSENT)
        if gone:
            return "vanished"
    if was is Outcome.ABSENT:
        return "" if now is Outcome.LOST else "added"
    return "fix" if now in PASSING and was not in PASSING | NOT_EXECUTED else ""
