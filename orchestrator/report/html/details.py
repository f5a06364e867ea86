"""The tests' messages and output for the page, within a budget that failures spend first."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from orchestrator.model.results import Detail, Row
from orchestrator.report.phrases import location
from orchestrator.report.styles import HARMLESS, OUTCOME_STYLES
from orchestrator.report.summary.run import RunSummary
from orchestrator.support.text import printable

_MESSAGE_CHARS = 1_000_000
_OUTPUT_CHARS = 1_500_000
_MAX_DETAILS = 30_000
_LEFT_OUT = -1  # the number of a text that did not fit

_HARMLESS_OUTCOMES = {name for name, style in OUTCOME_STYLES.items() if style.tone in HARMLESS}


class _TextPool:
    """Numbers each distinct text, until the budget of characters is spent."""

    def __init__(self, budget: int) -> None:
        self._budget = budget
        self._numbers = {"": 0}

    def add(self, text: str) -> int:
        if text not in self._numbers:
            if len(text) > self._budget:
                return _LEFT_OUT
            self._budget -= len(text)
            self._numbers[text] = len(self._numbers)
        return self._numbers[text]

    def texts(self) -> list[str]:
        return list(map(printable, self._numbers))


def pack_details(summary: RunSummary) -> dict[str, Any]:
    """Each detail as `[message, output, extras]`, with numbers in the place of texts.

    The key of a detail is its position in the table, counted row by row.
    """
    tests = summary.run.tests
    messages = _TextPool(_MESSAGE_CHARS)
    outputs = _TextPool(_OUTPUT_CHARS)

    # Every result gets its message before any gets its further failures, which can be hundreds.
    chosen = {}
    packed: dict[int, list[Any]] = {}
    for row, cell in islice(_most_pressing_first(summary), _MAX_DETAILS):
        position = row * len(summary.cells) + cell
        detail = chosen[position] = tests[row].details[cell]
        packed[position] = [messages.add(detail.message), outputs.add(detail.output)]
    for position, detail in chosen.items():
        if extras := _extras(detail, messages):
            packed[position].append(extras)

    total = sum(len(row.details) for row in tests)
    return {
        "details": packed,
        "detailsLeftOut": total - len(packed),
        "messages": messages.texts(),
        "outputs": outputs.texts(),
    }


def _extras(detail: Detail, messages: _TextPool) -> dict[str, Any]:
    """The parts that most details lack."""
    extras: dict[str, Any] = {}
    if detail.file:
        extras["location"] = messages.add(location(detail.file, detail.line))
    if detail.known_issue is not None:
        extras["issue"] = detail.known_issue
    if detail.failures:
        extras["failures"] = []
        for failure in detail.failures:
            number = messages.add(failure)
            if number != _LEFT_OUT:
                extras["failures"].append(number)
        extras["failureCount"] = len(detail.failures) + detail.failures_left_out
    for attempt in detail.attempts:
        packed = [attempt.outcome, messages.add(attempt.message), messages.add(attempt.note)]
        extras.setdefault("attempts", []).append(packed)
    return extras


def _most_pressing_first(summary: RunSummary) -> Iterator[tuple[int, int]]:
    """The row and cell of each detail: one failure of every test before a second of any.

    What is said of skipped and passing tests comes last.
    """
    tests = summary.run.tests
    rows = [index for index, test in enumerate(tests) if test.details]
    rows.sort(key=lambda row: summary.rows.ranks[row])
    for harmless in (False, True):
        for row in rows:
            for cell in islice(_cells_with_details(tests[row], harmless), 1):
                yield row, cell
        for row in rows:
            for cell in islice(_cells_with_details(tests[row], harmless), 1, None):
                yield row, cell


def _cells_with_details(test: Row, harmless: bool) -> Iterator[int]:
    for cell in test.details:
        if (test.outcomes[cell] in _HARMLESS_OUTCOMES) == harmless:
            yield cell
