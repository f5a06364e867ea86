"""The summary of a run, from which every report is written."""

from collections.abc import Mapping, Sequence
from functools import cached_property

from orchestrator.model.results import KnownIssue, Run
from orchestrator.report.styles import ISSUE_ADVICE
from orchestrator.report.summary.axes import Axes, find_axes
from orchestrator.report.summary.cells import CellSummary, summarize_cell
from orchestrator.report.summary.failures import SeveralFailures, find_several_failures
from orchestrator.report.summary.headline import Headline, choose_headline, tally_cells
from orchestrator.report.summary.notes import SuiteNote, group_notes
from orchestrator.report.summary.notices import list_notices
from orchestrator.report.summary.overview import Overview, lay_out_overview
from orchestrator.report.summary.rows import RowSummary, summarize_rows
from orchestrator.report.summary.toolkits import Claim, toolkits_by_claim
from orchestrator.support.frozen import frozen


@frozen
class RunSummary:
    """A run, and all that the reports work out from it."""

    run: Run
    exit_code: int
    headline: Headline
    cell_tally: str  # "4 cells: 1 failed, 3 passed"
    notices: Sequence[str]
    toolkits: Mapping[Claim, Sequence[str]]
    axes: Axes
    overview: Overview
    cells: Sequence[CellSummary]
    suites: Sequence[str]
    rows: RowSummary
    several_failures: Sequence[SeveralFailures]
    notes: Sequence[SuiteNote]
    known_issues: Sequence[KnownIssue]  # those that need an edit come first

    @cached_property
    def cells_by_id(self) -> dict[str, CellSummary]:
        """The cells, as findings name them."""
        return {cell.result.id: cell for cell in self.cells}

    @cached_property
    def row_index(self) -> dict[str, int]:
        """The index in `Run.tests` of each test id."""
        return {row.id: index for index, row in enumerate(self.run.tests)}


def summarize(run: Run, exit_code: int | None = None) -> RunSummary:
    """Summarizes a run. `exit_code` is the command's, where that is not the run's own."""
    if exit_code is None:
        exit_code = run.exit_code
    rows = summarize_rows(run)
    cells = []
    for index, cell in enumerate(run.cells):
        cells.append(summarize_cell(index, cell, rows.counts[index]))
    axes = find_axes(run.cells)
    suites = _suite_names(run)
    issue_order = list(ISSUE_ADVICE)
    return RunSummary(
        run=run,
        exit_code=exit_code,
        headline=choose_headline(run, cells, exit_code),
        cell_tally=tally_cells(cells),
        notices=list(list_notices(run)),
        toolkits=toolkits_by_claim(cells, axes.toolkit, narrowed=bool(run.selection)),
        axes=axes,
        overview=lay_out_overview(cells, axes, suites),
        cells=cells,
        suites=suites,
        rows=rows,
        several_failures=find_several_failures(run),
        notes=group_notes(run),
        known_issues=sorted(run.known_issues, key=lambda issue: issue_order.index(issue.state)),
    )


def _suite_names(run: Run) -> list[str]:
    names = []
    for cell in run.cells:
        for suite in cell.suites:
            names.append(suite.name)
    return list(dict.fromkeys(names))
