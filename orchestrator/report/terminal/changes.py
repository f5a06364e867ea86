"""Differences from a baseline, as `diff` and the end of a run print them."""

from collections.abc import Iterator, Sequence

from orchestrator.model.results import Change
from orchestrator.report.summary.changes import group_changes
from orchestrator.report.terminal.output import print_raw
from orchestrator.report.terminal.text import paint

_MAX_LINES_OF_A_KIND = 200


def print_changes(changes: Sequence[Change]) -> None:
    """Prints the changes on standard output."""
    print_raw("\n".join(change_lines(changes, _MAX_LINES_OF_A_KIND)))


def change_lines(changes: Sequence[Change], limit: int) -> Iterator[str]:
    """Painted lines, with at most `limit` changes of each kind."""
    if not changes:
        yield "No changes from the baseline."
    for group in group_changes(changes, limit):
        yield paint(f"{group.heading.label} ({group.total:,})", group.heading.tone, bold=True)
        for line in group.lines:
            yield paint(f"  {line.subject}: {line.old} -> {line.new} in {line.cells}")
        if group.total > limit:
            yield f"  and {group.total - limit:,} more"
