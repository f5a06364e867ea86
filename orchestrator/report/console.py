"""The report that ends a run on standard output."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from orchestrator.report.changes import change_lines
from orchestrator.report.console_table import MOST_CELLS, table_lines
from orchestrator.report.digest import Digest
from orchestrator.report.terminal import emit, padded, painted, width_of
from orchestrator.report.words import FINDINGS, ISSUE_STATES, duration, issue_scope, listed
from orchestrator.support.text import count, one_line

_MOST_FINDINGS = 12
_MOST_LINES = 15


def print_report(digest: Digest, page: Path) -> None:
    changes = [] if digest.run.changes is None else change_lines(digest.run.changes, _MOST_LINES)
    width = shutil.get_terminal_size((140, 0)).columns
    sections = (
        _findings(digest),
        changes,
        _known_issues(digest),
        table_lines(digest, width),
        _cells(digest),
    )
    blocks = ["\n".join(section) for section in (*sections, _verdict(digest, page))]
    emit("\n" + "\n\n".join(filter(None, blocks)))


def _findings(digest: Digest) -> Iterator[str]:
    findings = digest.run.findings
    if findings:
        yield painted("Findings", bold=True)
    for finding in findings[:_MOST_FINDINGS]:
        label, tone = FINDINGS[finding.kind]
        yield f"  {painted(label + ':', tone, bold=True)} {painted(one_line(finding.title))}"
        lines = [one_line(finding.summary, 500)]
        if finding.tests:
            lines.append(f"{count(len(finding.tests), 'test')}: {listed(finding.tests, 2)}")
        if finding.file:
            lines.append(
                one_line(
                    f"at {finding.file}:{finding.line}" if finding.line else f"in {finding.file}"
                )
            )
        if tone in ("bad", "warn"):
            lines += [one_line(note, 500) for note in finding.notes[:4]]
            if command := digest.rerun(finding):
                lines.append(f"rerun: {command}")
        yield from (painted(f"      {line}") for line in lines if line)
    if len(findings) > _MOST_FINDINGS:
        yield f"  Left out: {count(len(findings) - _MOST_FINDINGS, 'more finding')}."


def _known_issues(digest: Digest) -> Iterator[str]:
    fixed = [issue for issue in digest.known_issues if issue.state in ("fixed", "partly fixed")]
    unmatched = [issue_scope(issue) for issue in digest.known_issues if issue.state == "unmatched"]
    if fixed or unmatched:
        yield painted("Known issues", bold=True)
    for issue in fixed[:_MOST_LINES]:
        yield painted(
            f"  {issue.state}: {one_line(issue_scope(issue))} ({ISSUE_STATES[issue.state]})"
        )
    if len(fixed) > _MOST_LINES:
        yield f"  Left out: {len(fixed) - _MOST_LINES:,} more that are fixed."
    if unmatched:
        yield painted(f"  unmatched in this run: {listed(unmatched, 3)}")


def _cells(digest: Digest) -> Iterator[str]:
    standings = digest.standings
    if len(standings) > MOST_CELLS:
        worst = sorted(standings, key=lambda s: (s.look.tone != "bad", s.look.tone == "good"))[
            :MOST_CELLS
        ]
        standings = sorted(worst, key=lambda standing: standing.index)
    id_width = max((width_of(standing.cell.id) for standing in standings), default=0)
    label_width = max((len(standing.label) for standing in standings), default=0)
    for standing in standings:
        facts = "; ".join(
            filter(None, [standing.tally, *standing.marks, one_line(standing.cell.reason)])
        )
        name = painted(
            f"{standing.index + 1:>{len(str(len(digest.standings)))}}  {padded(standing.cell.id, id_width)}"
        )
        yield f"{name}  {painted(standing.label.ljust(label_width), standing.look.tone)}  {painted(facts)}"
    if len(standings) < len(digest.standings):
        yield f"Left out: {count(len(digest.standings) - len(standings), 'more cell')}, none of them worse."


def _verdict(digest: Digest, page: Path) -> Iterator[str]:
    headline, run = digest.headline, digest.run
    yield from (painted(notice, "warn") for notice in digest.notices)
    took = f" in {duration(run.seconds)}" if run.seconds else ""
    title = painted(f"{headline.title}.", headline.tone, bold=True)
    yield f"{title} {headline.cells}. {count(len(run.tests), 'test')}{took}."
    yield painted(f"Report: {page}")
