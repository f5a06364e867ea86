"""The report that ends a run on standard output."""

import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from orchestrator.report.changes import change_lines
from orchestrator.report.digest import Digest
from orchestrator.report.terminal import emit, padded, painted, width_of
from orchestrator.report.words import (
    BY_LETTER,
    FINDINGS,
    ISSUE_STATES,
    OUTCOMES,
    Look,
    duration,
    issue_scope,
    listed,
    tally,
)
from orchestrator.text import count, one_line

_MOST_FINDINGS = 12
_MOST_CELLS = 60
_MOST_ROWS = 40
_MOST_LINES = 15
_LONGEST_NAME = 70
_SHORTEST_NAME = 32
_NO_SUITE = Look(" ", "", "quiet", "")

Line = tuple[str, list[Look]]


def print_report(digest: Digest, page: Path) -> None:
    changes = [] if digest.run.changes is None else change_lines(digest.run.changes, _MOST_LINES)
    width = shutil.get_terminal_size((140, 0)).columns
    sections = (_findings(digest), changes, _known_issues(digest), _table(digest, width), _cells(digest))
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
            lines.append(one_line(f"at {finding.file}:{finding.line}" if finding.line else f"in {finding.file}"))
        lines += [one_line(note, 500) for note in finding.notes[:4]]
        if finding.kind != "known" and (command := digest.rerun(finding)):
            lines.append(f"rerun: {command}")
        yield from (painted(f"      {line}") for line in lines if line)
    if len(findings) > _MOST_FINDINGS:
        yield f"  Left out: {count(len(findings) - _MOST_FINDINGS, 'more finding')}."


def _known_issues(digest: Digest) -> Iterator[str]:
    stale = [issue for issue in digest.known_issues if issue.state not in ("confirmed", "")]
    if stale:
        yield painted("Known issues to look at", bold=True)
    for issue in stale[:_MOST_LINES]:
        yield painted(f"  {issue.state}: {one_line(issue_scope(issue))} ({ISSUE_STATES[issue.state]})")
    if len(stale) > _MOST_LINES:
        yield f"  Left out: {len(stale) - _MOST_LINES:,} more."


def _table(digest: Digest, width: int) -> Iterator[str]:
    run, rows = digest.run, digest.rows
    chosen = rows.most_notable(_MOST_ROWS) + (rows.passing() if len(run.tests) <= _MOST_ROWS else [])
    looks = {look.letter: look._replace(meaning=_word(outcome, look)) for outcome, look in OUTCOMES.items()}
    lines: list[Line] = [
        (f"suite {suite}", [standing.suite_looks.get(suite, _NO_SUITE) for standing in digest.standings])
        for suite in digest.suites[:_MOST_ROWS]
    ]
    tests = [(run.tests[i].id, [looks[letter] for letter in rows.letters[i]]) for i in chosen]
    lines += tests

    headings = [[one_line(value, 24) for value in heading] for heading in digest.headings]
    widths = [
        max(map(width_of, [*heading, *(looks[i].meaning for _, looks in lines)])) for i, heading in enumerate(headings)
    ]
    if (room := width - sum(widths) - 2 * len(widths)) >= _SHORTEST_NAME:
        yield from _in_words(_named(lines, room), headings, widths)
    elif len(run.cells) <= _MOST_CELLS:
        yield from _in_letters(_named(lines, width - len(run.cells) * 6 // 5 - 2))
    else:
        for (name, _), index in zip(_named(tests, _LONGEST_NAME), chosen, strict=True):
            yield painted(f"{name}  {tally(Counter(map(BY_LETTER.__getitem__, rows.letters[index])).items())}")

    left_out = []
    if len(digest.suites) > _MOST_ROWS:
        left_out.append(count(len(digest.suites) - _MOST_ROWS, "more suite"))
    if rows.notable > _MOST_ROWS:
        left_out.append(f"{count(rows.notable - _MOST_ROWS, 'more test')} that did not simply pass")
    if len(run.tests) > max(_MOST_ROWS, rows.notable):
        left_out.append(f"{count(len(run.tests) - rows.notable, 'test')} that passed wherever their suite ran")
    if left_out:
        yield f"Left out: {'; '.join(left_out)}."


def _word(outcome: str, look: Look) -> str:
    return outcome.upper() if look.tone == "bad" else "-" if outcome == "absent" else str(outcome)


def _named(lines: Sequence[Line], room: int) -> list[Line]:
    """Names of one width. A long one loses its middle, since its end tells it from its neighbours."""
    limit = max(_SHORTEST_NAME, min(room, _LONGEST_NAME))
    names = [painted(one_line(name, 2000)) for name, _ in lines]
    names = [n if len(n) <= limit else f"{n[: limit // 3]}...{n[limit // 3 + 3 - limit :]}" for n in names]
    width = max(map(width_of, names), default=0)
    return [(padded(name, width), looks) for name, (_, looks) in zip(names, lines, strict=True)]


def _in_words(lines: Sequence[Line], headings: list[list[str]], widths: list[int]) -> Iterator[str]:
    indent = " " * (width_of(lines[0][0]) if lines else 0)
    for values in zip(*headings, strict=True):
        yield painted("  ".join([indent, *map(padded, values, widths)]).rstrip(), bold=True)
    for name, looks in lines:
        words = (painted(padded(k.meaning, w), k.tone) for k, w in zip(looks, [*widths[:-1], 0], strict=True))
        yield "  ".join([name, *words])


def _in_letters(lines: Sequence[Line]) -> Iterator[str]:
    """One letter for each cell, in fives, numbered as in the list of cells."""
    starts = range(0, len(lines[0][1]), 5)
    ruler = " ".join(f"{start + 1:<5}" for start in starts)
    yield painted(f"{'cell number':>{width_of(lines[0][0])}}  {ruler}".rstrip(), bold=True)
    for name, looks in lines:
        fives = ("".join(painted(look.letter, look.tone) for look in looks[start : start + 5]) for start in starts)
        yield f"{name}  {' '.join(fives)}"
    legend = {look.letter: look.meaning.lower() for _, looks in lines for look in looks if look.meaning}
    yield "Key: " + "  ".join(f"{letter} {'absent' if word == '-' else word}" for letter, word in legend.items())


def _cells(digest: Digest) -> Iterator[str]:
    standings = digest.standings
    if len(standings) > _MOST_CELLS:
        worst = sorted(standings, key=lambda s: (s.look.tone != "bad", s.look.tone == "good"))[:_MOST_CELLS]
        standings = sorted(worst, key=lambda standing: standing.index)
    id_width = max((width_of(standing.cell.id) for standing in standings), default=0)
    label_width = max((len(standing.label) for standing in standings), default=0)
    for standing in standings:
        facts = "; ".join(filter(None, [standing.tally, *standing.marks, one_line(standing.cell.reason)]))
        name = painted(f"{standing.index + 1:>{len(str(len(digest.standings)))}}  {padded(standing.cell.id, id_width)}")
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
