"""The `known_issues` section."""

from collections.abc import Mapping, Sequence

from orchestrator.matrix.cells import HOST_AXES
from orchestrator.matrix.document import Document, Place
from orchestrator.matrix.hints import suggest
from orchestrator.matrix.settings import KnownIssueEntry
from orchestrator.matrix.validation import validated
from orchestrator.matrix.values import as_list
from orchestrator.model.results import KnownIssue

# Every cell that ran has these, so `when` may name them even if they are not axes.
_ENVIRONMENT_KEYS = (*HOST_AXES, "arch")


def read_known_issues(
    document: Document, cell_axes: Sequence[Mapping[str, str]]
) -> tuple[KnownIssue, ...]:
    """The failures that the file says to expect. `cell_axes` holds the axis values of each cell."""
    section = document.data.get("known_issues") or []
    axis_names: dict[str, str] = {}
    for axes in cell_axes:
        axis_names.update(axes)

    issues = []
    for position, written in enumerate(as_list(section)):
        place = ("known_issues", position)
        entry = validated(KnownIssueEntry, written, place, document)
        if isinstance(written, dict) and bool(written.get("test")) == bool(written.get("build")):
            document.add_mistake(
                place, "needs either `test`, a glob over test ids, or `build`, a suite's name"
            )
        if cell_axes:
            _check_when(entry, [*axis_names, *_ENVIRONMENT_KEYS], place, document)
        issues.append(KnownIssue(**dict(entry)))
    return tuple(issues)


def _check_when(
    entry: KnownIssueEntry, valid_keys: Sequence[str], place: Place, document: Document
) -> None:
    for key in entry.when:
        if key not in valid_keys:
            hint = suggest(key, valid_keys)
            document.add_mistake((*place, "when", key), f"is not an axis; {hint}")
