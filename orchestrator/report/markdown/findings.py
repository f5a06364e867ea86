"""The sections of report.md about what failed, what changed, and what was expected to fail."""

from collections.abc import Iterator

from orchestrator.model.results import Finding, FindingKind, KnownIssue
from orchestrator.report.markdown.parts import EMOJI, LIST_BYTES, within_budget
from orchestrator.report.markup import advice, code, fenced, link, prose, row, table_head
from orchestrator.report.phrases import issue_scope, location
from orchestrator.report.styles import FINDING_HEADINGS, ISSUE_ADVICE
from orchestrator.report.summary.changes import ChangeLine, group_changes
from orchestrator.report.summary.failures import SeveralFailures
from orchestrator.report.summary.rerun import rerun_finding
from orchestrator.report.summary.run import RunSummary
from orchestrator.support.text import count

_MAX_FINDINGS = 50
_MAX_TESTS_OF_A_FINDING = 5
_MAX_NOTES_OF_A_FINDING = 10
_MAX_YAML_CHARS = 10_000
_MAX_TESTS_WITH_FAILURES = 20
_MAX_FAILURES_OF_A_TEST = 5
_MAX_CHANGES_OF_A_KIND = 100

# The titles of the other kinds are a test's own message.
_TITLED_BY_THE_PRODUCT = (FindingKind.BUILD, FindingKind.TROUBLE)


def findings(summary: RunSummary) -> Iterator[str]:
    """Each finding, with its rerun command and its YAML."""
    found = summary.run.findings
    if not found:
        return
    yield "### Findings"
    blocks = []
    for finding in found[:_MAX_FINDINGS]:
        blocks.append("\n".join(_finding(summary, finding)))
    yield from within_budget(blocks, total=len(found), noun="finding", budget=2 * LIST_BYTES)


def _finding(summary: RunSummary, finding: Finding) -> Iterator[str]:
    heading = FINDING_HEADINGS[finding.kind]
    if finding.kind in _TITLED_BY_THE_PRODUCT:
        title = advice(finding.title)
    else:
        title = prose(finding.title)
    yield f"\n{EMOJI[heading.tone]} **{heading.label}:** {title}\n"

    if finding.summary:
        yield f"- {prose(finding.summary, 1000)}"
    if finding.tests:
        yield f"- {_test_list(finding.tests)}"
    if finding.file:
        yield f"- At {code(location(finding.file, finding.line))}"
    for note in finding.notes[:_MAX_NOTES_OF_A_FINDING]:
        yield f"- {advice(note, 1000)}"

    if command := rerun_finding(summary, finding):
        yield f"\n{fenced(command, 'sh')}"
    if 0 < len(finding.known_issue_yaml) < _MAX_YAML_CHARS:
        yield "\n<details><summary>Record it as a known issue</summary>\n"
        yield fenced(finding.known_issue_yaml, "yaml")
        yield "\n</details>"


def _test_list(tests: tuple[str, ...]) -> str:
    shown = tests[:_MAX_TESTS_OF_A_FINDING]
    text = f"{count(len(tests), 'test')}: {', '.join(map(code, shown))}"
    if len(tests) > len(shown):
        text += f" and {len(tests) - len(shown):,} more"
    return text


def several_failures(summary: RunSummary) -> Iterator[str]:
    """The first few failures of each test that has several."""
    tests = summary.several_failures
    if not tests:
        return
    yield "### Tests with several failures\n"
    blocks = map(_failure_list, tests[:_MAX_TESTS_WITH_FAILURES])
    yield from within_budget(blocks, total=len(tests), noun="test", budget=LIST_BYTES // 2)


def _failure_list(failures: SeveralFailures) -> str:
    lines = [f"- {code(failures.test)} in {code(failures.cell)}"]
    shown = failures.messages[:_MAX_FAILURES_OF_A_TEST]
    for message in shown:
        lines.append(f"  - {code(message) or '(no message)'}")
    if failures.total > len(shown):
        lines.append(f"  - and {failures.total - len(shown):,} more")
    return "\n".join(lines)


def changes(summary: RunSummary) -> Iterator[str]:
    """A table for each kind of change, if the run has a baseline."""
    if summary.run.changes is None:
        return
    yield "### Changes from the baseline"
    if not summary.run.changes:
        yield "\nNone."
    for group in group_changes(summary.run.changes, _MAX_CHANGES_OF_A_KIND):
        yield f"\n**{group.heading.label}** ({group.total:,})\n"
        yield table_head(["What", "Was", "Now", "Cells"])
        lines = map(_change_row, group.lines)
        yield from within_budget(lines, total=group.total, noun="change", budget=LIST_BYTES // 5)


def _change_row(line: ChangeLine) -> str:
    return row([code(line.subject), prose(line.old), prose(line.new), prose(line.cells)])


def known_issues(summary: RunSummary) -> Iterator[str]:
    """A table of the known issues, by state."""
    issues = summary.known_issues
    if not issues:
        return
    yield "### Known issues\n"
    yield table_head(["State", "Covers", "Reason"])
    yield from within_budget(map(_issue_row, issues), total=len(issues), noun="known issue")


def _issue_row(issue: KnownIssue) -> str:
    state = f"**{issue.state}**: {ISSUE_ADVICE[issue.state]}"
    reason = f"{prose(issue.reason)} {link('(link)', issue.url)}".rstrip()
    return row([state, code(issue_scope(issue)), reason])
