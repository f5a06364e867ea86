"""`exclude` removes just what its entries match, with work that does not grow with the product."""

import itertools
import json
from pathlib import Path
from unittest.mock import Mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orchestrator.matrix import exclude, hints
from orchestrator.matrix.document import MISTAKES_SHOWN, Document
from orchestrator.support import selectors


def matrix_file(entries, **axes):
    section = {"cuda": "12.4", **axes, "exclude": entries}
    return json.dumps({"matrix": section, "suites": {"s": {"run": "x"}}})


def numbers(count):
    return list(range(count))


@pytest.fixture
def comparisons(monkeypatch):
    """Counts how often a wanted value is compared with an actual one."""
    counter = Mock(wraps=selectors.value_matches)
    monkeypatch.setattr(selectors, "value_matches", counter)
    return counter


def test_1000_plain_entries_on_the_most_combinations_need_no_comparison(load, comparisons):
    entries = [{"a": value} for value in numbers(1000)]
    cells = load(matrix_file(entries, a=numbers(1001), b=numbers(99))).cells
    assert len(cells) == 99
    assert {cell.axes["a"] for cell in cells} == {"1000"}
    assert comparisons.call_count == 0


def test_a_range_is_compared_with_its_axis_and_not_with_every_combination(load, comparisons):
    entries = [{"a": ">=1", "b": value} for value in numbers(1000)]
    cells = load(matrix_file(entries, a=numbers(100), b=numbers(1000))).cells
    assert len(cells) == 1000
    assert comparisons.call_count == 1000 * 100


def test_patterns_over_a_long_axis_are_refused_at_the_limit(mistakes, comparisons, monkeypatch):
    monkeypatch.setattr(exclude, "MOST_COMPARISONS", 10_000)
    entries = [{"a": f">{value}"} for value in numbers(1000)]
    assert "limit of 10,000 comparisons" in mistakes(matrix_file(entries, a=numbers(5000)))
    assert comparisons.call_count <= 10_000 + 5000


def test_only_the_mistakes_that_are_shown_get_a_hint(mistakes, monkeypatch):
    searches = Mock(wraps=hints.closest)
    monkeypatch.setattr(hints, "closest", searches)
    entries = [{"a": f"no{value}"} for value in numbers(1000)]
    message = mistakes(matrix_file(entries, a=numbers(2000)))
    assert message.startswith("1000 mistakes")
    assert searches.call_count == MISTAKES_SHOWN


def test_too_many_entries_are_refused(mistakes):
    entries = [{"a": 0}] * (exclude.MOST_ENTRIES + 1)
    assert "limit of 10,000" in mistakes(matrix_file(entries, a=numbers(2)))


def test_too_many_remaining_cells_are_refused(mistakes):
    content = matrix_file([{"a": 0}], a=numbers(100), b=numbers(1000))
    assert "99,000 cells are over the limit" in mistakes(content)


AXIS_NAMES = st.sampled_from(["a", "b", "gpu"])
VALUES = ["1", "01", "1.2", "1.2.3", "12", "v1", "x", "[x]", "A10", "A100", "NVIDIA A10"]
PATTERNS = ["*", "1*", "?", ">=1.2", "<2", "a10", "v1.2"]
AXES = st.dictionaries(
    AXIS_NAMES, st.lists(st.sampled_from(VALUES), min_size=1, max_size=4, unique=True), min_size=1
)
SELECTORS = st.dictionaries(
    AXIS_NAMES, st.lists(st.sampled_from(VALUES + PATTERNS), max_size=3), min_size=1, max_size=2
)


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(AXES, st.lists(SELECTORS, max_size=3))
def test_the_result_is_that_of_matching_every_combination(axes, entries):
    expected = []
    for values in itertools.product(*axes.values()):
        combination = dict(zip(axes, values, strict=True))
        if not any(selectors.matches(entry, combination) for entry in entries):
            expected.append(combination)

    by_place = {("exclude", position): entry for position, entry in enumerate(entries)}
    remaining = exclude.remaining_combinations(axes, by_place, Document(Path("m.yaml")))
    assert [exclude.combination_at(axes, number) for number in remaining] == expected
