"""A suite that skips most of what other cells ran is partial."""

import pytest

from orchestrator.analysis.conclude import conclude
from orchestrator.analysis.diff import gated_exit_code
from orchestrator.analysis.narrow import narrowed
from orchestrator.model.results import Environment
from orchestrator.results.table import columns_of
from tests.results.builders import LETTERS, case, column


def cell(cuda, letters, model="H100", **fields):
    """A column with a test for each letter."""
    cases = [case(f"t{number}", LETTERS[letter]) for number, letter in enumerate(letters)]
    return column(cuda, *cases, environment=Environment(gpu=model), **fields)


def statuses(*columns):
    return [result.status for result in conclude(columns).cells]


@pytest.mark.parametrize(
    ("other", "own", "status"),
    [
        ("PPPP", "PSSS", "partial"),
        ("PFPP", "PSSS", "partial"),
        ("PPPP", "PPSS", "passed"),
        ("PSSS", "PSSS", "passed"),
        ("PLLL", "PSSS", "passed"),
        ("PSSS", "SPPP", "partial"),
        ("PPPP", "FSSS", "failed"),
        ("PPPP", "SSSS", "error"),
    ],
)
def test_most_means_more_than_half_of_what_others_ran(other, own, status):
    assert statuses(cell("12", other), cell("13", own))[1] == status


def test_a_partial_suite_says_why_and_fails_no_run():
    run = conclude([cell("12", "PPPP"), cell("13", "PSSS")])
    reason = "skipped 3 of the 4 tests that other cells ran on H100"
    assert (run.cells[1].reason, run.exit_code) == (reason, 0)
    assert (run.findings[0].kind, run.findings[0].title) == ("skipped", reason)


@pytest.mark.parametrize(
    ("first", "second", "status"),
    [("H100", "T4", "passed"), ("H100", "", "passed"), ("", "", "partial")],
)
def test_only_cells_on_the_same_gpu_model_are_compared(first, second, status):
    assert statuses(cell("12", "PPP", first), cell("13", "PSS", second))[1] == status


def test_the_gpu_of_the_host_means_nothing_to_a_suite_without_one():
    columns = cell("12", "PPP", "H100", gpu=False), cell("13", "PSS", "T4", gpu=False)
    assert statuses(*columns) == ["passed", "partial"]


def test_allow_skips():
    assert statuses(cell("12", "PPP"), cell("13", "PSS", allow_skips=True))[1] == "passed"


def test_a_skipped_module_stands_for_its_tests():
    in_module = [case(name, classname="tests.test_gpu.TestGemm") for name in "abc"]
    module = case("tests.test_gpu", "skipped", classname="")
    columns = column("12", case("cpu"), *in_module), column("13", case("cpu"), module)
    assert statuses(*columns) == ["passed", "partial"]


def test_concluding_again_adds_no_second_problem():
    run = conclude([cell("12", "PPP"), cell("13", "PSS")])
    assert conclude(columns_of(run)) == run


def test_the_problem_goes_with_the_cells_that_showed_it():
    run = conclude([cell("12", "PPP"), cell("13", "PSS")])
    [suite] = conclude(columns_of(run)[1:]).cells[0].suites
    assert (suite.status, suite.problems, suite.excused) == ("passed", (), False)


def suite_changes_and_code(old, new):
    baseline = conclude([cell("12", old[0]), cell("13", old[1])])
    run = conclude([cell("12", new[0]), cell("13", new[1])], baseline=baseline)
    kinds = [change.kind for change in run.changes if change.subject == "s"]
    return kinds, gated_exit_code(run)


@pytest.mark.parametrize(
    ("old", "new", "kinds", "code"),
    [
        (("PPP", "PPP"), ("PPP", "PSS"), ["changed"], 3),
        (("PSS", "PSS"), ("PPP", "PSS"), ["changed"], 0),
        (("PPP", "PSS"), ("PPP", "PSS"), [], 0),
        (("PPP", "PSS"), ("PPP", "PPP"), ["fix"], 0),
        (("PPP", "PSS"), ("PPP", "FSS"), [], 1),
    ],
)
def test_against_a_baseline_new_skips_count_and_old_ones_do_not(old, new, kinds, code):
    assert suite_changes_and_code(old, new) == (kinds, code)


def test_running_a_partial_cell_by_itself_fixes_nothing():
    whole = conclude([cell("12", "PPP"), cell("13", "PSS")])
    baseline = narrowed(whole, lambda result: result.id == "cuda13", [], [])
    assert conclude([cell("13", "PSS")], baseline=baseline).changes == ()
