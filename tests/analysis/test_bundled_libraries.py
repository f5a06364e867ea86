"""Columns that loaded the same libraries do not pass for a comparison of toolkits."""

import pytest

from orchestrator.analysis.conclude import conclude
from orchestrator.model.results import Environment, Library
from tests.results.builders import case, column

SAME = (
    "s loaded the same libcudart 12.9.79 (from CUDA 12.9) on cuda 12.0 and 12.4, "
    "so those columns do not compare the toolkits' own versions"
)


def library(version="12.9.79", name="cudart", toolkits=("12.9",)):
    return Library(name=name, path="/site-packages/lib.so", version=version, toolkits=toolkits)


def bundled(axes, *libraries, outcome="passed", **fields):
    fields.setdefault("bundled_libraries", True)
    return column(axes, case("t", outcome), libraries=libraries, **fields)


def test_green_columns_get_a_finding():
    [finding] = conclude([bundled("12.0", library()), bundled("12.4", library())]).findings
    assert (finding.kind, finding.summary) == ("coverage", f"suite {SAME}")
    assert finding.cells == ("cuda12.0", "cuda12.4")


def test_an_older_run_has_libraries_only_for_the_cell():
    environment = Environment(libraries=(library(),))
    columns = [bundled(cuda, environment=environment) for cuda in ("12.0", "12.4")]
    assert conclude(columns).findings[0].summary == f"suite {SAME}"


def test_a_failure_everywhere_may_still_be_about_compatibility():
    columns = [bundled(cuda, library(), outcome="failed") for cuda in ("12.0", "12.4")]
    failure = conclude(columns).findings[0]
    assert failure.summary == "fails everywhere, but every toolkit loaded the same libraries"
    assert f"Suite {SAME}." in failure.notes


def test_only_the_libraries_that_are_the_same_are_named():
    columns = [
        bundled("12.0", library(), library("12.0.1", "cublas")),
        bundled("12.4", library(), library("12.4.5", "cublas")),
    ]
    assert [finding.summary for finding in conclude(columns).findings] == [f"suite {SAME}"]


@pytest.mark.parametrize(
    "loaded",
    [library("12"), library(""), library("550.54", "cuda"), library(toolkits=("12.0", "12.4.1"))],
    ids=["only a major", "no version", "the driver", "shipped with both"],
)
def test_libraries_that_show_nothing(loaded):
    assert conclude([bundled("12.0", loaded), bundled("12.4", loaded)]).findings == ()


def test_columns_with_one_toolkit_are_expected_to_share():
    columns = [bundled({"cuda": "12.4", "gcc": gcc}, library()) for gcc in ("12", "13")]
    assert conclude(columns).findings == ()


def test_only_bundled_suites_are_compared():
    columns = [bundled(cuda, library(), bundled_libraries=False) for cuda in ("12.0", "12.4")]
    assert conclude(columns).findings == ()
