"""Differences from a baseline, with the same change in several cells said once."""

from collections.abc import Sequence
from typing import NamedTuple

from orchestrator.model.results import Change
from orchestrator.report.terminal import painted
from orchestrator.report.words import listed
from orchestrator.support.text import one_line

_KINDS = {
    "regression": ("Regressions", "bad"),
    "vanished": ("Vanished", "warn"),
    "changed": ("Failing with another cause", "warn"),
    "fix": ("Fixes", "good"),
    "environment": ("Environment", "quiet"),
    "added": ("Added", "quiet"),
}


class ChangeLine(NamedTuple):
    subject: str
    old: str
    new: str
    cells: str


class ChangeGroup(NamedTuple):
    title: str
    tone: str
    lines: list[ChangeLine]
    total: int


def grouped_changes(changes: Sequence[Change], limit: int) -> list[ChangeGroup]:
    """Worst kind first, with at most `limit` lines of each."""
    kinds: dict[str, dict[tuple[str, str, str], list[str]]] = {kind: {} for kind in _KINDS}
    for change in changes:
        kinds[change.kind].setdefault((change.subject, change.old, change.new), []).append(
            change.cell
        )
    return [
        ChangeGroup(
            *_KINDS[kind],
            [_line(*key, cells) for key, cells in list(found.items())[:limit]],
            len(found),
        )
        for kind, found in kinds.items()
        if found
    ]


def _line(subject: str, old: str, new: str, cells: list[str]) -> ChangeLine:
    return ChangeLine(
        one_line(subject) or "whole cell",
        one_line(old) or "none",
        one_line(new) or "none",
        listed(cells),
    )


def change_lines(changes: Sequence[Change], limit: int) -> list[str]:
    lines = []
    for group in grouped_changes(changes, limit):
        lines.append(painted(f"{group.title} ({group.total:,})", group.tone, bold=True))
        lines += [
            painted(f"  {line.subject}: {line.old} -> {line.new} in {line.cells}")
            for line in group.lines
        ]
        if group.total > limit:
            lines.append(f"  and {group.total - limit:,} more")
    return lines or ["No changes from the baseline."]
