"""With bundled libraries, the badge claims only the toolkits that were loaded."""

import pytest

from orchestrator.analysis.conclude import conclude
from orchestrator.model.results import Environment, Library, SuiteResult
from orchestrator.report.summary.run import summarize
from tests.report.reading import badge
from tests.report.samples import case, column

PASS = [case("A.a")]
FAIL = [case("A.a", "failed", "boom")]
ONE_NOT_TESTED = "1 not tested (bundled libraries)"


def library(name, version, *toolkits):
    return Library(name=name, path=f"/wheel/lib{name}.so", version=version, toolkits=toolkits)


RUNTIME = library("cudart", "12.9.79", "12.9")
DRIVER = library("cuda", "580.95.05")
CUDNN = library("cudnn", "9.1.0")


def bundled(cuda, *libraries, cases=PASS, **fields):
    suite = SuiteResult(name="unit", bundled_libraries=True, libraries=libraries)
    return column(cuda, cases, suite, **fields)


def test_columns_that_load_one_runtime_claim_one_toolkit():
    run = conclude([bundled(cuda, RUNTIME, DRIVER) for cuda in ("12.0", "12.4", "12.9")])
    assert badge(run) == ["CUDA", "12.9", "2 not tested (bundled libraries)"]


def test_every_report_says_why_a_column_is_not_claimed(report_text):
    run = conclude([bundled(cuda, RUNTIME, DRIVER) for cuda in ("12.0", "12.4", "12.9")])
    assert (
        "these columns all loaded the same libraries (cudart 12.9.79), from CUDA 12.9."
        " So the badge does not claim CUDA 12.0, 12.4 for these cells."
    ) in report_text(run)


def test_a_loaded_toolkit_needs_no_column_of_its_own():
    assert badge(conclude([bundled("12.4", RUNTIME)])) == ["CUDA", "12.9", ONE_NOT_TESTED]


@pytest.mark.parametrize(
    ("cuda", "libraries"),
    [
        pytest.param("12.9", [RUNTIME, CUDNN], id="beside-a-library-of-no-toolkit"),
        pytest.param("12.9.1", [RUNTIME], id="heading-with-an-update"),
        pytest.param("12.8", [library("curand", "10.3", "12.8", "12.9")], id="shipped-twice"),
    ],
)
def test_a_column_that_loads_its_own_toolkit_is_claimed(cuda, libraries):
    assert badge(conclude([bundled(cuda, *libraries)])) == ["CUDA", cuda]


@pytest.mark.parametrize(
    ("libraries", "why"),
    [
        ([], "none was seen to load"),
        ([DRIVER], "none was seen to load"),
        ([library("cudart", "99.0"), library("cublas", "12.9.1", "12.9")], "an unknown toolkit"),
        ([RUNTIME, library("nvrtc", "12.4.127", "12.4")], "a mix of toolkits"),
        ([library("curand", "10.3", "12.4", "12.5")], "CUDA 12.4 or 12.5"),
    ],
)
def test_libraries_that_show_no_one_toolkit_claim_nothing(libraries, why):
    run = conclude([bundled("12.9", *libraries)])
    assert badge(run) == ["CUDA", ONE_NOT_TESTED]
    assert why in summarize(run).notices[0]


def test_a_toolkit_must_have_been_tested_by_every_suite():
    wheel = SuiteResult(name="wheel", bundled_libraries=True, libraries=(RUNTIME,))
    run = conclude([column("12.4", {"unit": PASS, "wheel": PASS}, wheel)])
    assert badge(run) == ["CUDA", ONE_NOT_TESTED]


def test_a_loaded_toolkit_is_as_good_as_the_worst_cell_that_loaded_it():
    run = conclude([bundled("12.0", RUNTIME), bundled("12.4", RUNTIME, cases=FAIL)])
    assert badge(run) == ["CUDA", "1 failed", ONE_NOT_TESTED]


def test_another_column_does_not_clear_a_toolkit_that_failed_in_its_own():
    run = conclude([bundled("12.4", RUNTIME), column("12.9.1", FAIL)])
    assert badge(run) == ["CUDA", "1 failed", ONE_NOT_TESTED]


def test_an_older_run_is_judged_by_its_cells_libraries():
    environment = Environment(engine="docker", toolkit="12.4", libraries=(RUNTIME,))
    run = conclude([bundled("12.4", environment=environment)])
    assert badge(run) == ["CUDA", "12.9", ONE_NOT_TESTED]
