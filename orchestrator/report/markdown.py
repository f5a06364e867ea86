"""report.md, which is also the step summary. Each section has a budget, and together they stay under GitHub's 1 MiB."""

from collections import Counter
from collections.abc import Iterator

from orchestrator.model.outcomes import Outcome
from orchestrator.model.results import Finding
from orchestrator.report.changes import grouped_changes
from orchestrator.report.digest import Digest
from orchestrator.report.markup import advice, code, fenced, fitting, link, prose, row, table_head
from orchestrator.report.standing import Standing
from orchestrator.report.words import (
    BY_LETTER,
    FINDINGS,
    ISSUE_STATES,
    OUTCOMES,
    Look,
    issue_scope,
    tally,
)
from orchestrator.support.text import count

_BUDGET = 100_000  # bytes for each of at most nine lists
_MOST_FINDINGS = 50
_MOST_ROWS = 300
_MOST_COLUMNS = 60
_MOST_CHANGES = 100
_EMOJI = {"good": "✅", "bad": "❌", "warn": "⚠️", "known": "🟣", "quiet": "⚪"}


def render_markdown(digest: Digest) -> str:
    sections = (_verdict, _overview, _findings, _changes, _known_issues, _tests, _cells)
    return "\n\n".join(filter(None, ("\n".join(section(digest)) for section in sections))) + "\n"


def _badge(look: Look, label: str = "") -> str:
    return f"{_EMOJI[look.tone]} {label or look.meaning}"


def _verdict(digest: Digest) -> Iterator[str]:
    headline = digest.headline
    yield f"## {_EMOJI[headline.tone]} {headline.title}\n"
    yield f"{headline.cells}. {count(len(digest.run.tests), 'test')}."
    yield from (f"\n> {advice(notice, 1500)}" for notice in digest.notices)


def _overview(digest: Digest) -> Iterator[str]:
    overview = digest.overview
    columns = overview.columns[:_MOST_COLUMNS]
    if not columns:
        return
    yield table_head(
        [prose(overview.corner, 60), *(prose(name, 60) or "result" for name in columns)],
        len(columns),
    )
    lines = (
        row(
            [
                prose(name, 100) or "**result**",
                *("<br>".join(map(_tile, slot)) for slot in slots[: len(columns)]),
            ]
        )
        for name, slots in overview.rows
    )
    yield from fitting(lines, len(overview.rows), "row", _BUDGET)
    for suite in overview.suites:
        looks = (standing.suite_looks.get(suite) for standing in digest.standings)
        yield row([f"suite {code(suite, 100)}", *(_badge(look) if look else "" for look in looks)])
    yield from fitting((), len(overview.columns) - len(columns), "column", 0)


def _tile(standing: Standing) -> str:
    return "<br>".join(
        [_badge(standing.look, standing.label), *(f"<sub>{mark}</sub>" for mark in standing.marks)]
    )


def _findings(digest: Digest) -> Iterator[str]:
    if findings := digest.run.findings:
        yield "### Findings"
        blocks = ("\n".join(_finding(digest, finding)) for finding in findings[:_MOST_FINDINGS])
        yield from fitting(blocks, len(findings), "finding", 2 * _BUDGET)


def _finding(digest: Digest, finding: Finding) -> Iterator[str]:
    label, tone = FINDINGS[finding.kind]
    title = advice(finding.title) if finding.kind in ("build", "trouble") else prose(finding.title)
    yield f"\n{_EMOJI[tone]} **{label}:** {title}\n"
    if finding.summary:
        yield f"- {prose(finding.summary, 1000)}"
    if tests := finding.tests:
        more = f" and {len(tests) - 5:,} more" if len(tests) > 5 else ""
        yield f"- {count(len(tests), 'test')}: {', '.join(map(code, tests[:5]))}{more}"
    if finding.file:
        yield f"- At {code(f'{finding.file}:{finding.line}' if finding.line else finding.file)}"
    yield from (f"- {advice(note, 1000)}" for note in finding.notes[:10])
    if command := digest.rerun(finding):
        yield f"\n{fenced(command, 'sh')}"
    if finding.known_issue_yaml and len(finding.known_issue_yaml) < 10_000:
        yaml = fenced(finding.known_issue_yaml, "yaml")
        yield f"\n<details><summary>Record it as a known issue</summary>\n\n{yaml}\n\n</details>"


def _changes(digest: Digest) -> Iterator[str]:
    if digest.run.changes is None:
        return
    yield "### Changes from the baseline"
    if not digest.run.changes:
        yield "\nNone."
    for group in grouped_changes(digest.run.changes, _MOST_CHANGES):
        yield f"\n**{group.title}** ({group.total:,})\n\n{table_head(['What', 'Was', 'Now', 'Cells'])}"
        lines = (row([code(line.subject), *map(prose, line[1:])]) for line in group.lines)
        yield from fitting(lines, group.total, "change", _BUDGET // 5)


def _known_issues(digest: Digest) -> Iterator[str]:
    if issues := digest.known_issues:
        yield f"### Known issues\n\n{table_head(['State', 'Covers', 'Reason'])}"
        lines = (
            row(
                [
                    f"**{issue.state}**: {ISSUE_STATES[issue.state]}" if issue.state else "",
                    code(issue_scope(issue)),
                    f"{prose(issue.reason)} {link('(link)', issue.url)}".rstrip(),
                ]
            )
            for issue in issues
        )
        yield from fitting(lines, len(issues), "known issue", _BUDGET)


def _tests(digest: Digest) -> Iterator[str]:
    rows, total = digest.rows, len(digest.run.tests)
    if rows.notable:
        yield "### Tests that differ or do not pass\n"
        yield from _grid(digest, rows.most_notable(_MOST_ROWS), rows.notable)
    if passing := total - rows.notable:
        sentence = f"{count(passing, 'test')} passed wherever {'their' if passing > 1 else 'its'} suite ran"
        if passing > _MOST_ROWS:
            yield f"\n*Left out: {sentence}.*"
        else:
            yield f"\n<details><summary>{sentence}</summary>\n"
            yield from _grid(digest, rows.passing(), passing)
            yield "\n</details>"


def _grid(digest: Digest, chosen: list[int], total: int) -> Iterator[str]:
    words = {look.letter: _badge(look, outcome) for outcome, look in OUTCOMES.items()}
    words |= {OUTCOMES[Outcome.PASSED].letter: "✅", OUTCOMES[Outcome.ABSENT].letter: "absent"}
    narrow = len(digest.headings) <= _MOST_COLUMNS
    headings = [
        "<br>".join(prose(value, 40) for value in heading[:4])
        for heading in digest.headings[:_MOST_COLUMNS]
    ]
    yield (
        table_head(["Test", *headings], len(headings)) if narrow else table_head(["Test", "Cells"])
    )

    def line(index: int) -> str:
        letters = digest.rows.letters[index]
        outcomes = (
            [words[x] for x in letters]
            if narrow
            else [tally(Counter(BY_LETTER[x] for x in letters).items())]
        )
        return row([code(digest.run.tests[index].id), *outcomes])

    yield from fitting(map(line, chosen), total, "test", _BUDGET)


def _cells(digest: Digest) -> Iterator[str]:
    yield "<details><summary>Cells and their environments</summary>\n"
    yield table_head(["Cell", "Suites", "Tests", "Environment", "Driver verdict"])
    yield from fitting(map(_cell, digest.standings), len(digest.standings), "cell", _BUDGET)
    yield "\n</details>"


def _cell(standing: Standing) -> str:
    cell, seen = standing.cell, standing.cell.environment
    suites = [
        f"{code(suite.name)} {_badge(standing.suite_looks[suite.name])}"
        + (f": {advice(suite.reason)}" if suite.reason else "")
        for suite in cell.suites
    ]
    facts = [
        seen.nvcc and f"nvcc {seen.nvcc}",
        seen.host_compiler,
        seen.os,
        seen.driver and f"driver {seen.driver}",
    ]
    facts += [seen.gpu, "no container" if seen.engine == "local" else seen.engine]
    verdict = ": ".join(filter(None, [cell.verdict.mode, cell.verdict.reason]))
    environment = ", ".join(filter(None, facts))
    return row(
        [code(cell.id), "<br>".join(suites), standing.tally, prose(environment), advice(verdict)]
    )
