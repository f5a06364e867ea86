"""The report that ends a run on standard output. Each section yields painted lines."""

import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from orchestrator.model.results import Finding, IssueState
from orchestrator.report.phrases import duration, issue_scope, join_present, listed, location
from orchestrator.report.styles import FINDING_HEADINGS, FIXED_STATES, ISSUE_ADVICE, Tone
from orchestrator.report.summary.cells import CellSummary
from orchestrator.report.summary.rerun import rerun_finding
from orchestrator.report.summary.run import RunSummary
from orchestrator.report.terminal.changes import change_lines
from orchestrator.report.terminal.grid import MAX_CELLS, grid_lines
from orchestrator.report.terminal.output import print_raw
from orchestrator.report.terminal.tables import format_table
from orchestrator.report.terminal.text import paint
from orchestrator.support.text import count, one_line

_WIDTH_OF_A_PIPE = 140
_MAX_FINDINGS = 12
_MAX_NOTES_OF_A_FINDING = 4
_MAX_LIST_LINES = 15  # of changes and of known issues
_MAX_BRIEF_ITEMS = 5  # of notes, images and tests with several failures
_MAX_FAILURES_OF_A_TEST = 3
_MAX_SENTENCE_CHARS = 500
_INDENT = " " * 6


def print_report(summary: RunSummary, page: Path | None) -> None:
    """Prints the report, with the verdict last. `page` is None if it could not be written."""
    width = shutil.get_terminal_size((_WIDTH_OF_A_PIPE, 0)).columns
    sections = [
        _findings(summary),
        _several_failures(summary),
        _changes(summary),
        _known_issues(summary),
        _notes(summary),
        grid_lines(summary, width),
        _cells(summary),
        _verdict(summary, page),
    ]
    print_raw("\n" + join_present("\n\n", map("\n".join, sections)))


def _left_out(items: Sequence[object], limit: int, noun: str) -> Iterator[str]:
    if len(items) > limit:
        yield f"  Left out: {count(len(items) - limit, f'more {noun}')}."


def _findings(summary: RunSummary) -> Iterator[str]:
    findings = summary.run.findings
    if findings:
        yield paint("Findings", bold=True)
    for finding in findings[:_MAX_FINDINGS]:
        heading = FINDING_HEADINGS[finding.kind]
        label = paint(f"{heading.label}:", heading.tone, bold=True)
        yield f"  {label} {paint(one_line(finding.title))}"
        for line in filter(None, _finding_details(summary, finding)):
            yield paint(_INDENT + line)
    yield from _left_out(findings, _MAX_FINDINGS, "finding")


def _finding_details(summary: RunSummary, finding: Finding) -> Iterator[str]:
    yield one_line(finding.summary, _MAX_SENTENCE_CHARS)
    if finding.tests:
        yield f"{count(len(finding.tests), 'test')}: {listed(finding.tests, 2)}"
    if finding.file:
        preposition = "at" if finding.line else "in"
        yield one_line(f"{preposition} {location(finding.file, finding.line)}")
    if FINDING_HEADINGS[finding.kind].tone in (Tone.BAD, Tone.WARN):
        for note in finding.notes[:_MAX_NOTES_OF_A_FINDING]:
            yield one_line(note, _MAX_SENTENCE_CHARS)
        if command := rerun_finding(summary, finding):
            yield f"rerun: {command}"


def _several_failures(summary: RunSummary) -> Iterator[str]:
    tests = summary.several_failures
    if tests:
        yield paint("Tests with several failures", bold=True)
    for failures in tests[:_MAX_BRIEF_ITEMS]:
        yield paint(f"  {one_line(failures.test)} in {failures.cell}")
        shown = failures.messages[:_MAX_FAILURES_OF_A_TEST]
        for message in shown:
            yield paint(_INDENT + one_line(message))
        if failures.total > len(shown):
            yield f"{_INDENT}and {failures.total - len(shown):,} more"
    yield from _left_out(tests, _MAX_BRIEF_ITEMS, "test")


def _changes(summary: RunSummary) -> Iterator[str]:
    if summary.run.changes is not None:
        yield from change_lines(summary.run.changes, _MAX_LIST_LINES)


def _known_issues(summary: RunSummary) -> Iterator[str]:
    fixed = []
    unmatched = []
    for issue in summary.known_issues:
        if issue.state in FIXED_STATES:
            fixed.append(issue)
        elif issue.state == IssueState.UNMATCHED:
            unmatched.append(issue_scope(issue))

    if fixed or unmatched:
        yield paint("Known issues", bold=True)
    for issue in fixed[:_MAX_LIST_LINES]:
        scope = one_line(issue_scope(issue))
        yield paint(f"  {issue.state}: {scope} ({ISSUE_ADVICE[issue.state]})")
    if len(fixed) > _MAX_LIST_LINES:
        yield f"  Left out: {len(fixed) - _MAX_LIST_LINES:,} more that are fixed."
    if unmatched:
        yield paint(f"  unmatched in this run: {listed(unmatched, 3)}")


def _notes(summary: RunSummary) -> Iterator[str]:
    if summary.notes:
        yield paint("Notes", bold=True)
    for note in summary.notes[:_MAX_BRIEF_ITEMS]:
        text = one_line(note.text, _MAX_SENTENCE_CHARS)
        yield paint(f"  {one_line(note.suite)} {note.where}: {text}")
    yield from _left_out(summary.notes, _MAX_BRIEF_ITEMS, "note")


def _cells(summary: RunSummary) -> Iterator[str]:
    worst = sorted(summary.cells, key=_bad_first_and_good_last)[:MAX_CELLS]
    number_width = len(str(len(summary.cells)))
    table = []
    for cell in sorted(worst, key=lambda cell: cell.index):
        number = str(cell.index + 1).rjust(number_width)
        facts = join_present("; ", [cell.tally, *cell.marks, one_line(cell.result.reason)])
        label = paint(cell.label, cell.style.tone)
        table.append([number, paint(cell.result.id), label, paint(facts)])
    yield from format_table(table)
    if left_out := len(summary.cells) - len(worst):
        yield f"Left out: {count(left_out, 'more cell')}, none of them worse."


def _bad_first_and_good_last(cell: CellSummary) -> tuple[bool, bool]:
    return cell.style.tone is not Tone.BAD, cell.style.tone is Tone.GOOD


def _verdict(summary: RunSummary, page: Path | None) -> Iterator[str]:
    for notice in summary.notices:
        yield paint(notice, Tone.WARN)
    title = paint(f"{summary.headline.title}.", summary.headline.tone, bold=True)
    tests = count(len(summary.run.tests), "test")
    if summary.run.seconds:
        tests += f" in {duration(summary.run.seconds)}"
    yield f"{title} {summary.cell_tally}. {tests}."
    if page:
        yield paint(f"Report: {page}")
