"""The suites' notes, with a note that several cells share said once."""

from collections import defaultdict

from orchestrator.model.results import Run
from orchestrator.report.phrases import in_cells
from orchestrator.support.frozen import frozen


@frozen
class SuiteNote:
    """Something to know about how a suite ran, though it decides nothing."""

    suite: str
    where: str  # "in every cell"
    text: str


def group_notes(run: Run) -> list[SuiteNote]:
    """Each distinct note of each suite, in the order first met."""
    cells_by_note: dict[tuple[str, str], list[str]] = defaultdict(list)
    for cell in run.cells:
        for suite in cell.suites:
            for text in dict.fromkeys(suite.notes):
                cells_by_note[suite.name, text].append(cell.id)

    notes = []
    for (name, text), cell_ids in cells_by_note.items():
        notes.append(SuiteNote(suite=name, where=in_cells(cell_ids, len(run.cells)), text=text))
    return notes
