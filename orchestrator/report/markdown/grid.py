"""The test-by-cell tables of report.md."""

from collections import Counter
from collections.abc import Iterator, Sequence

from orchestrator.model.outcomes import Outcome
from orchestrator.model.results import Row
from orchestrator.report.markdown.parts import EMOJI, MAX_COLUMNS, labelled, within_budget
from orchestrator.report.markup import code, prose, row, table_head
from orchestrator.report.phrases import tally
from orchestrator.report.styles import OUTCOME_STYLES, Tone
from orchestrator.report.summary.run import RunSummary
from orchestrator.support.text import count

_MAX_ROWS = 300
_MAX_HEADING_LINES = 4

_WORDS = {outcome: labelled(style) for outcome, style in OUTCOME_STYLES.items()}
_WORDS[Outcome.PASSED] = EMOJI[Tone.GOOD]
_WORDS[Outcome.ABSENT] = OUTCOME_STYLES[Outcome.ABSENT].label


def tests(summary: RunSummary) -> Iterator[str]:
    """A table of the tests that did not simply pass, and a folded one of those that did."""
    notable = summary.rows.notable_count
    if notable:
        yield "### Tests that differ or do not pass\n"
        yield from _table(summary, summary.rows.most_notable(_MAX_ROWS), notable)

    passing = len(summary.run.tests) - notable
    pronoun = "their" if passing > 1 else "its"
    sentence = f"{count(passing, 'test')} passed wherever {pronoun} suite ran"
    if passing > _MAX_ROWS:
        yield f"\n*Left out: {sentence}.*"
    elif passing:
        yield f"\n<details><summary>{sentence}</summary>\n"
        yield from _table(summary, summary.rows.passing(), passing)
        yield "\n</details>"


def _table(summary: RunSummary, indexes: Sequence[int], total: int) -> Iterator[str]:
    shown = [summary.run.tests[index] for index in indexes]
    if len(summary.cells) <= MAX_COLUMNS:
        yield table_head(["Test"], centred=list(map(_heading, summary.axes.headings)))
        lines = map(_row_of_outcomes, shown)
    else:
        yield table_head(["Test", "Cells"])
        lines = map(_row_of_counts, shown)
    yield from within_budget(lines, total=total, noun="test")


def _heading(lines: Sequence[str]) -> str:
    return "<br>".join(prose(line, 40) for line in lines[:_MAX_HEADING_LINES])


def _row_of_outcomes(test: Row) -> str:
    words = [_WORDS[outcome] for outcome in test.outcomes]
    return row([code(test.id), *words])


def _row_of_counts(test: Row) -> str:
    return row([code(test.id), tally(Counter(test.outcomes))])
