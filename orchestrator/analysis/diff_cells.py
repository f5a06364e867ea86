"""Pairs the cells of two runs, and finds the changes in whole cells and suites."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from orchestrator.analysis.causes import signature
from orchestrator.model.outcomes import Outcome, Status
from orchestrator.model.results import CellResult, Change, ChangeKind, SuiteResult
from orchestrator.support.frozen import frozen

OldIndexes = Mapping[int, int]  # for each new cell that the baseline has, its index there
_Axes = frozenset[tuple[str, str]]

# The axes to ignore in each round of pairing. A host may get a new driver, or a new GPU as well.
_PAIRING_ROUNDS = ((), ("driver",), ("driver", "gpu"))
_ENVIRONMENT_FIELDS = (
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
_NO_RESULT = frozenset({Status.ERROR, Status.INCOMPATIBLE, Status.NOT_RUN})


def pair_cells(old: Sequence[CellResult], new: Sequence[CellResult]) -> OldIndexes:
    """Pairs cells that have the same axes, and then those that differ only in their host."""
    pairs: dict[int, int] = {}
    for ignored in _PAIRING_ROUNDS:
        unpaired_old = _unpaired_by_axes(old, set(pairs.values()), ignored)
        unpaired_new = _unpaired_by_axes(new, set(pairs), ignored)
        for axes, new_indexes in unpaired_new.items():
            old_indexes = unpaired_old.get(axes, [])
            if len(old_indexes) == len(new_indexes) == 1:
                pairs[new_indexes[0]] = old_indexes[0]
    return pairs


def _unpaired_by_axes(
    cells: Sequence[CellResult], paired: Collection[int], ignored: Collection[str]
) -> dict[_Axes, list[int]]:
    groups: dict[_Axes, list[int]] = {}
    for index, cell in enumerate(cells):
        if index not in paired:
            axes = dict(cell.axes)
            for axis in ignored:
                axes.pop(axis, None)
            groups.setdefault(frozenset(axes.items()), []).append(index)
    return groups


def cell_changes(
    old: Sequence[CellResult], new: Sequence[CellResult], old_indexes: OldIndexes
) -> Iterator[Change]:
    """Cells that came or went, and changes in the environments and suites of the others."""
    paired = set(old_indexes.values())
    for index, cell in enumerate(old):
        if index not in paired:
            yield _status_change(ChangeKind.VANISHED, cell, old=cell.status)

    for index, cell in enumerate(new):
        if index in old_indexes:
            old_cell = old[old_indexes[index]]
            yield from _environment_changes(old_cell, cell)
            yield from _suite_changes(old_cell, cell)
        else:
            yield _status_change(ChangeKind.ADDED, cell, new=cell.status)
            for suite in cell.suites:
                if trouble := _trouble_of(suite):
                    yield _status_change(trouble.kind, cell, suite.name, new=suite.status)


def _status_change(
    kind: ChangeKind,
    cell: CellResult,
    suite: str = "",
    *,
    old: Status | Outcome = Outcome.ABSENT,
    new: Status | Outcome = Outcome.ABSENT,
) -> Change:
    return Change(kind=kind, cell=cell.id, subject=suite, old=old.value, new=new.value)


def _environment_changes(old: CellResult, new: CellResult) -> Iterator[Change]:
    old_facts = _environment_facts(old)
    for name, value in _environment_facts(new).items():
        old_value = old_facts.get(name)
        if value and old_value and value != old_value:
            yield Change(
                kind=ChangeKind.ENVIRONMENT, cell=new.id, subject=name, old=old_value, new=value
            )


def _environment_facts(cell: CellResult) -> dict[str, str]:
    facts = {}
    for field in _ENVIRONMENT_FIELDS:
        facts[field] = getattr(cell.environment, field)
    for library in cell.environment.libraries:
        facts[f"lib{library.name}"] = library.version
    return facts


@frozen
class _Trouble:
    """What is wrong with a suite as a whole. Two runs have the same trouble if this is equal."""

    kind: ChangeKind  # what it counts as when it is new
    status: Status
    cause: str
    excused: bool


def _trouble_of(suite: SuiteResult) -> _Trouble | None:
    failed_outside_tests = suite.status is Status.FAILED and bool(suite.reason)
    if suite.status is Status.BUILD_FAILED or failed_outside_tests:
        kind = ChangeKind.REGRESSION
    elif suite.status in _NO_RESULT or not suite.complete:
        kind = ChangeKind.VANISHED
    else:
        return None
    cause = signature(suite.reason)
    return _Trouble(kind=kind, status=suite.status, cause=cause, excused=suite.excused)


def _suite_changes(old: CellResult, new: CellResult) -> Iterator[Change]:
    old_suites = {suite.name: suite for suite in old.suites}
    for suite in new.suites:
        old_suite = old_suites.pop(suite.name, None)
        if old_suite is None:
            yield _status_change(_kind_for_new_suite(suite), new, suite.name, new=suite.status)
        elif kind := _kind_of_change(old_suite, suite):
            yield _status_change(kind, new, suite.name, old=old_suite.status, new=suite.status)
    for suite in old_suites.values():
        yield _status_change(ChangeKind.VANISHED, new, suite.name, old=suite.status)


def _kind_for_new_suite(suite: SuiteResult) -> ChangeKind:
    if trouble := _trouble_of(suite):
        return trouble.kind
    return ChangeKind.ADDED


def _kind_of_change(old: SuiteResult, new: SuiteResult) -> ChangeKind | None:
    """How a suite changed, beyond what the changes in its tests say."""
    old_trouble = _trouble_of(old)
    new_trouble = _trouble_of(new)
    if new_trouble and new_trouble != old_trouble:
        return new_trouble.kind
    was_partial = old.status is Status.PARTIAL
    if new.status is Status.PARTIAL and not was_partial:
        # Other cells may just run more now. Tests that it newly skips have vanished one by one.
        return ChangeKind.CHANGED
    if new.status is Status.PASSED and not new_trouble and (old_trouble or was_partial):
        return ChangeKind.FIX
    return None
