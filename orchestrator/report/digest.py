"""What all the reports say about a run, worked out once."""

from functools import cached_property
from typing import NamedTuple

from orchestrator.model.results import Finding, KnownIssue, Run
from orchestrator.report.notices import notices_of
from orchestrator.report.rows import Rows
from orchestrator.report.standing import Standing, headline_of, standing_of, toolkits_by_result
from orchestrator.report.words import FINDINGS, ISSUE_STATES, OUTCOMES, rerun_command
from orchestrator.support.versions import natural_key

_MOST_OVERVIEW_COLUMNS = 13
_MOST_OVERVIEW_SUITES = 8


class Overview(NamedTuple):
    """Toolkits against the other axes. A slot is empty where the matrix has no such cell."""

    corner: str
    columns: list[str]
    rows: list[tuple[str, list[list[Standing]]]]
    suites: list[str]  # a matrix of toolkits alone has room for a row for each suite


class Digest:
    def __init__(self, run: Run, exit_code: int | None = None) -> None:
        self.run = run
        self.exit_code = run.exit_code if exit_code is None else exit_code
        self.rows = Rows(run)
        self.standings = [
            standing_of(i, cell, self.rows.counts[i]) for i, cell in enumerate(run.cells)
        ]
        self.headline = headline_of(run, self.standings, self.exit_code)
        self.notices = notices_of(run)
        self.suites = list(dict.fromkeys(suite.name for cell in run.cells for suite in cell.suites))
        self.axes = list(dict.fromkeys(axis for cell in run.cells for axis in cell.axes))
        self.toolkit_axis = "cuda" if "cuda" in self.axes else next(iter(self.axes), "cell")
        self.toolkits = toolkits_by_result(self.standings, self.toolkit_axis, bool(run.selection))
        self.cell_index = {cell.id: index for index, cell in enumerate(run.cells)}

    @cached_property
    def row_index(self) -> dict[str, int]:
        return {row.id: index for index, row in enumerate(self.run.tests)}

    @cached_property
    def other_axes(self) -> list[str]:
        """Those, besides the toolkit, that tell cells apart."""
        varying = [
            axis for axis in self.axes if len({cell.axes.get(axis) for cell in self.run.cells}) > 1
        ]
        return [axis for axis in varying if axis != self.toolkit_axis]

    @cached_property
    def headings(self) -> list[list[str]]:
        """For each cell, one value for each axis that matters; or its id, where the axes do not tell cells apart."""
        axes = [self.toolkit_axis, *self.other_axes]
        headings = [
            [_named(axis, cell.axes.get(axis, "")) for axis in axes] for cell in self.run.cells
        ]
        distinct = self.axes and len(set(map(tuple, headings))) == len(headings)
        return headings if distinct else [[cell.id] for cell in self.run.cells]

    @cached_property
    def overview(self) -> Overview:
        slots: dict[tuple[str, str], list[Standing]] = {}
        for standing, (toolkit, *others) in zip(self.standings, self.headings, strict=True):
            slots.setdefault((toolkit, ", ".join(filter(None, others))), []).append(standing)
        across = list(dict.fromkeys(toolkit for toolkit, _ in slots))
        down = sorted({rest for _, rest in slots}, key=natural_key)
        if len(across) > max(_MOST_OVERVIEW_COLUMNS, len(down)):
            rows = [(a, [slots.get((a, d), []) for d in down]) for a in across]
            return Overview(self.toolkit_axis, down, rows, [])
        rows = [(d, [slots.get((a, d), []) for a in across]) for d in down]
        by_suite = down == [""] and 1 < len(self.suites) <= _MOST_OVERVIEW_SUITES
        return Overview(", ".join(self.other_axes), across, rows, self.suites if by_suite else [])

    @cached_property
    def known_issues(self) -> list[KnownIssue]:
        """Those that need an edit come first."""
        order = [*ISSUE_STATES, ""]
        return sorted(self.run.known_issues, key=lambda issue: order.index(issue.state))

    def rerun(self, finding: Finding) -> str:
        """The command for one of the finding's failures."""
        if FINDINGS[finding.kind][1] in ("good", "quiet"):
            return ""
        cells = [self.cell_index[cell] for cell in finding.cells]
        if not finding.tests:
            suite = finding.suites[0] if len(finding.suites) == 1 else ""
            return rerun_command(self.run.cells[cells[0]], suite) if cells else ""
        row = self.run.tests[self.row_index[finding.tests[0]]]
        wrong = (i for i in cells if OUTCOMES[row.outcomes[i]].tone not in ("good", "quiet"))
        return next((rerun_command(self.run.cells[i], row.suite, row.id) for i in wrong), "")


def _named(axis: str, value: str) -> str:
    """A bare number needs its axis: `driver 535`, but `ubuntu22.04`."""
    return f"{axis} {value}" if value[:1].isdigit() else value
