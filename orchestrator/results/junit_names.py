"""What a repeated test name means: another attempt at one test, or another test."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import replace
from operator import itemgetter

from orchestrator.model.outcomes import FAILING, Outcome
from orchestrator.model.results import Attempt, Case, Detail
from orchestrator.support import limits
from orchestrator.support.text import shorten

_NAMES = itemgetter(0, 1)
_TEARDOWN = ("failed on teardown", "test teardown failure")
_UNRECORDED = "an earlier attempt failed; pytest-rerunfailures does not record why"


def local_ids(cases: Sequence[Case]) -> list[str]:
    """Each test's id without its suite."""
    return [
        f"{group}.{name}" if group and name else group or name for group, name in map(_NAMES, cases)
    ]


def fold_attempts(cases: Sequence[Case], scopes: Sequence[Hashable | None]) -> dict[int, Case]:
    """One case for each test, by its first position. Entries of one name and scope are attempts; None is no scope."""
    entries: dict[Hashable, list[int]] = {}
    for position, (case, scope) in enumerate(zip(cases, scopes, strict=True)):
        entries.setdefault(
            position if scope is None else (scope, case.classname, case.name), []
        ).append(position)
    return {
        positions[0]: _one_test([cases[position] for position in positions])
        if positions[1:]
        else cases[positions[0]]
        for positions in entries.values()
    }


def _one_test(entries: Sequence[Case]) -> Case:
    tries: list[Case] = []
    for entry in entries:
        detail = entry.detail or Detail()
        if tries and tries[-1].outcome in FAILING and detail.message.startswith(_TEARDOWN):
            failure = tries[-1].detail or Detail()
            output = shorten(
                "\n\n".join((failure.output, detail.message, detail.output)), limits.OUTPUT_CHARS
            )
            tries[-1] = tries[-1]._replace(detail=replace(failure, output=output.strip()))
        else:
            tries.append(entry)
    *earlier, last = tries
    if not earlier:
        return last
    # Only a failure is tried again, though pytest leaves such an attempt looking like a pass.
    tries[:-1] = [
        entry._replace(outcome=Outcome.FAILED, detail=Detail(message=_UNRECORDED))
        if entry.outcome is Outcome.PASSED
        else entry
        for entry in earlier
    ]
    attempts = tuple(
        Attempt(outcome=entry.outcome, message=entry.detail.message if entry.detail else "")
        for entry in tries
    )
    failures = [entry for entry in tries if entry.outcome in FAILING]
    if last.outcome is Outcome.PASSED and failures:
        last = last._replace(outcome=Outcome.FLAKY, detail=failures[0].detail)
    elif last.outcome is Outcome.SKIPPED:
        last = next((entry for entry in earlier if entry.outcome in FAILING), last)
    return last._replace(detail=replace(last.detail or Detail(), attempts=attempts))


def keep_apart(cases: Sequence[Case], groups: Sequence[str] | None = None) -> list[Case]:
    """Tests that share a name get their <testsuite>'s name where that differs, and else a number from the second on."""
    ids = local_ids(cases)
    taken = set(ids)
    if len(taken) == len(ids):
        return list(cases)
    groups = groups or [""] * len(ids)
    groups_with = Counter(local_id for local_id, _ in set(zip(ids, groups, strict=True)))
    seen: Counter[tuple[str, str]] = Counter()
    apart = []
    for case, local_id, group in zip(cases, ids, groups, strict=True):
        label = f" [{group}]" if groups_with[local_id] > 1 else ""
        while True:
            seen[local_id, label] += 1
            suffix = label + (f" #{seen[local_id, label]}" if seen[local_id, label] > 1 else "")
            if not suffix or local_id + suffix not in taken:
                break
        taken.add(local_id + suffix)
        if case.name:
            apart.append(case._replace(name=case.name + suffix))
        else:
            apart.append(case._replace(classname=case.classname + suffix))
    return apart
