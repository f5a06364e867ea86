"""The words and signs that all reports share."""

import shlex
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from orchestrator.model.outcomes import Outcome, Status
from orchestrator.model.results import CellResult, KnownIssue
from orchestrator.support.globs import literal
from orchestrator.support.text import one_line


class Look(NamedTuple):
    """Every outcome has its own sign, so that colour is never the only difference."""

    letter: str  # ASCII, for terminals and for the page's data
    sign: str
    tone: str  # good, bad, warn, known or quiet
    meaning: str


OUTCOMES = {
    Outcome.FAILED: Look("F", "✕", "bad", "an assertion failed"),
    Outcome.ERROR: Look("E", "E", "bad", "failed outside an assertion"),
    Outcome.CRASHED: Look("C", "C", "bad", "killed its process"),
    Outcome.TIMEOUT: Look("T", "T", "bad", "ran past its time limit"),
    Outcome.FLAKY: Look("~", "~", "warn", "failed, then passed"),
    Outcome.LOST: Look("?", "?", "warn", "should have run, and left no result"),
    Outcome.KNOWN: Look("k", "◆", "known", "failed as a known issue says"),
    Outcome.FIXED: Look("+", "+", "good", "passed where a known issue says it fails"),
    Outcome.PASSED: Look(".", "✓", "good", "passed"),
    Outcome.SKIPPED: Look("s", "S", "quiet", "skipped"),
    Outcome.ABSENT: Look("-", "·", "quiet", "this cell has no such test"),
}
BY_LETTER = {look.letter: outcome for outcome, look in OUTCOMES.items()}

STATUSES = {
    Status.BUILD_FAILED: Look("B", "✕", "bad", "build failed"),
    Status.FAILED: Look("F", "✕", "bad", "failed"),
    Status.ERROR: Look("E", "!", "bad", "error"),
    Status.INCOMPATIBLE: Look("I", "⊘", "warn", "incompatible"),
    Status.PARTIAL: Look("P", "◐", "warn", "partial"),
    Status.NOT_RUN: Look("N", "○", "quiet", "not run"),
    Status.PASSED: Look(".", "✓", "good", "passed"),
}

# Label and tone by Finding.kind.
FINDINGS = {
    "failure": ("Failure", "bad"),
    "build": ("Build failure", "bad"),
    "trouble": ("Trouble", "warn"),
    "flaky": ("Flaky", "warn"),
    "known": ("Known failure", "known"),
    "fixed": ("Fixed", "good"),
    "skipped": ("Skipped", "quiet"),
    "coverage": ("Coverage", "quiet"),
}

ISSUE_STATES = {
    "fixed": "passes now, so remove the entry",
    "partly fixed": "passes in some cells, so narrow the entry",
    "unmatched": "matched nothing in this run",
    "confirmed": "still fails",
}


def rerun_command(cell: CellResult, suite: str = "", test: str = "") -> str:
    narrowing = (["--suite", suite] if suite else []) + (["--test", literal(test)] if test else [])
    return f"{cell.rerun} {shlex.join(narrowing)}".rstrip() if cell.rerun else ""


def listed(names: Sequence[str], limit: int = 4) -> str:
    shown = ", ".join(one_line(name, 160) for name in names[:limit])
    return shown if len(names) <= limit else f"{shown} and {len(names) - limit:,} more"


def tally(counts: Iterable[tuple[Outcome, int]]) -> str:
    """`2 failed, 40 passed`, worst first."""
    numbers = dict(counts)
    return ", ".join(
        f"{numbers[o]:,} {o}" for o in OUTCOMES if numbers.get(o) and o is not Outcome.ABSENT
    )


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def issue_scope(issue: KnownIssue) -> str:
    subject = issue.test or (f"build of {issue.build}" if issue.build else "any test")
    when = "; ".join(f"{key} {' or '.join(values)}" for key, values in issue.when.items())
    return f"{subject} when {when}" if when else subject
