"""Gives each test of a suite an id of its own."""

from collections import Counter
from collections.abc import Sequence

from orchestrator.model.results import Case


def local_ids(cases: Sequence[Case]) -> list[str]:
    """Each test's id without its suite: `CLASSNAME.NAME`, or whichever of the two it has."""
    ids = []
    for case in cases:
        if case.classname and case.name:
            ids.append(f"{case.classname}.{case.name}")
        else:
            ids.append(case.classname or case.name)
    return ids


def keep_apart(cases: Sequence[Case], groups: Sequence[str] | None = None) -> list[Case]:
    """The cases, renamed where they share an id. `groups` has each one's <testsuite> name.

    A repeated id gets its group's name where that differs, and else a number from the second on.
    """
    ids = local_ids(cases)
    taken = set(ids)
    if len(taken) == len(ids):
        return list(cases)
    groups = groups or [""] * len(ids)
    groups_by_id = Counter(local_id for local_id, _ in set(zip(ids, groups, strict=True)))
    uses: Counter[tuple[str, str]] = Counter()
    renamed = []
    for case, local_id, group in zip(cases, ids, groups, strict=True):
        label = f" [{group}]" if groups_by_id[local_id] > 1 else ""
        uses[local_id, label] += 1
        suffix = _numbered(label, uses[local_id, label])
        while suffix and local_id + suffix in taken:
            uses[local_id, label] += 1
            suffix = _numbered(label, uses[local_id, label])
        taken.add(local_id + suffix)
        renamed.append(_with_suffix(case, suffix))
    return renamed


def _numbered(label: str, number: int) -> str:
    if number == 1:
        return label
    return f"{label} #{number}"


def _with_suffix(case: Case, suffix: str) -> Case:
    if case.name:
        return case._replace(name=case.name + suffix)
    return case._replace(classname=case.classname + suffix)
