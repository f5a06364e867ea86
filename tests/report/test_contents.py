"""What the terminal, report.md and report.html all say."""

import pytest

from orchestrator.analysis.conclude import conclude
from orchestrator.model.results import Environment, KnownIssue, SuiteResult
from tests.report.samples import NO_GPU, case, column, detailed

PASS = [case("A.a")]
FAIL = [case("A.a", "failed", "boom"), case("A.b")]
BUNDLED = SuiteResult(name="unit", bundled_libraries=True)


@pytest.mark.parametrize(
    ("cell", "notice"),
    [
        (
            column("12.4", PASS, NO_GPU),
            "Suite kernels did not run in cuda12.4: needs a GPU, and this machine has none.",
        ),
        (
            column("12.4", PASS, environment=Environment(engine="local", toolkit="12.4")),
            "No container was used",
        ),
        (
            column("12.4", PASS, environment=Environment(engine="docker")),
            "The toolkit is unverified in cuda12.4",
        ),
        (column("12.4", PASS, BUNDLED), "Bundled libraries in cuda12.4"),
        (column("12.4", PASS, allow_failure=True), "Failure is allowed in cuda12.4"),
    ],
    ids=["not-run", "local", "unverified", "bundled", "allowed"],
)
def test_what_limits_the_result(report_text, cell, notice):
    assert notice in report_text(conclude([cell]))


def test_an_interrupt(report_text):
    run = conclude([column("12.4", PASS)], interrupted=True)
    assert "The run was interrupted" in report_text(run, 130)


def test_a_selection(report_text):
    assert "--suite unit" in report_text(conclude([column("12.4", PASS)], selection="--suite unit"))


def test_failures_that_the_baseline_has_are_not_called_a_pass(report_text):
    run = conclude([column("12.4", FAIL)], baseline=conclude([column("12.4", FAIL)]))
    assert "No regressions, but not everything passes" in report_text(run, 0)


def test_findings_then_changes_then_stale_issues(report_text):
    baseline = conclude([column("12.4", [case("A.a"), case("A.b"), case("A.gone")])])
    issues = [KnownIssue(reason="old bug", test="A.b"), KnownIssue(reason="typo", test="*Nothing*")]
    text = report_text(conclude([column("12.4", FAIL)], issues, baseline))
    parts = ["Findings", "Regressions", "Vanished", "unit::A.gone", "*Nothing*"]
    assert sorted(parts, key=text.index) == parts
    assert "remove the entry" in text


def test_a_findings_rerun_command(report_text):
    command = "orchestrate run matrix.yaml --cell cuda12.4 --suite unit --test unit::A.a"
    assert command in report_text(conclude([column("12.4", FAIL)]))


def test_a_run_without_cells(report_text):
    assert "Incomplete" in report_text(conclude([]))


def test_a_note_that_cells_share_is_said_once(report_text):
    text = report_text(detailed())
    assert text.count("split into 2 parts") == 1
    assert "in every cell" in text.partition("Notes")[2]


def test_notes_past_the_limit_are_counted(report_text):
    notes = tuple(f"left out file {number}" for number in range(250))
    suite = SuiteResult(name="unit", notes=notes)
    assert " more notes" in report_text(conclude([column("12.4", PASS, suite)]))
