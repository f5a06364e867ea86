"""No report may show more green than there was."""

from dataclasses import replace
from xml.etree import ElementTree

import pytest

from orchestrator.analysis.conclude import conclude
from orchestrator.model.outcomes import Status
from orchestrator.model.results import Environment, KnownIssue, SuiteResult
from orchestrator.report.badge import render_badge
from orchestrator.report.digest import Digest
from tests.report.samples import NO_GPU, case, column, hostile, typical

PASS, FAIL = [case("A.a")], [case("A.a", "failed", "boom"), case("A.b")]
BROKEN_BUILD = SuiteResult(name="extra", status=Status.BUILD_FAILED, reason="error: no such header")
TOO_NEW = SuiteResult(
    name="unit", status=Status.INCOMPATIBLE, reason="needs driver 580", excused=True
)


def badge(run):
    return [
        text.text
        for text in ElementTree.fromstring(render_badge(Digest(run))).iterfind(".//{*}text")
    ]


def texts(folder, capsys):
    page = (
        (folder / "report.html")
        .read_text(encoding="utf-8")
        .partition("</style>")[2]
        .partition("<script")[0]
    )
    return [capsys.readouterr().out, (folder / "report.md").read_text(encoding="utf-8"), page]


@pytest.mark.parametrize(
    ("other", "issues", "verdict", "label", "segment"),
    [
        (column("13.0", FAIL), [], "failed", "failed", "1 failed"),
        (column("13.0", PASS, NO_GPU), [], "partial", "partial", "1 not fully tested"),
        (column("13.0", {}, TOO_NEW), [], "partial", "incompatible", "1 not fully tested"),
        (column("13.0", []), [], "incomplete", "error", "1 not fully tested"),
        (column("13.0", FAIL, allow_failure=True), [], "tolerated", "failed (allowed)", "1 failed"),
        (
            column("13.0", FAIL),
            [KnownIssue(reason="why", test="A.a", when={"cuda": ["13.0"]})],
            "tolerated",
            "known failures",
            "13.0 with known failures",
        ),
        (
            column("13.0", PASS, BROKEN_BUILD),
            [KnownIssue(reason="why", build="extra")],
            "tolerated",
            "known build failure",
            "1 failed",
        ),
        (
            column("13.0", FAIL, BROKEN_BUILD),
            [KnownIssue(reason="why", build="extra")],
            "failed",
            "failed",
            "1 failed",
        ),
    ],
)
def test_only_a_clean_pass_is_green(other, issues, verdict, label, segment):
    run = conclude([column("12.4", PASS), other], issues)
    digest = Digest(run)
    assert (digest.headline.verdict, digest.standings[1].label) == (verdict, label)
    assert "good" not in (digest.headline.tone, digest.standings[1].look.tone)
    assert badge(run) == ["CUDA", "12.4", segment]


def test_a_clean_run_is_green():
    run = conclude([column("12.10", PASS), column("12.9", PASS)])
    assert Digest(run).headline == ("passed", "good", "Passed", "2 cells: 2 passed")
    assert badge(run) == ["CUDA", "12.9 | 12.10"]


def test_an_allowed_flaky_test_shows():
    flaky = column("12.4", [case("A.a", "flaky", "once")])
    allowed = replace(
        flaky.cell, suites=(SuiteResult(name="unit", status=Status.PASSED, allow_flaky=True),)
    )
    run = conclude([replace(flaky, cell=allowed)])
    assert (run.exit_code, Digest(run).headline.title) == (0, "Passed, with flaky tests")
    assert badge(run) == ["CUDA", "12.4 with flaky tests"]


def test_a_toolkit_is_as_good_as_its_worst_cell():
    assert badge(typical()) == ["CUDA", "13.0", "11.8 with known failures", "3 failed"]


def test_the_badge_keeps_axis_values_as_text():
    assert badge(conclude([column('<a>&"\x00', PASS)])) == ["CUDA", '<a>&"']
    assert badge(hostile()) == ["CUDA", "2 failed"]


def test_every_report_states_its_limits(published, capsys):
    bundled = SuiteResult(name="torch", status=Status.PASSED, bundled_libraries=True)
    cases = {"unit": PASS}
    local = column(
        "12.4", cases, NO_GPU, bundled, environment=Environment(engine="local"), allow_failure=True
    )
    run = conclude([replace(local, cases=cases | {"torch": PASS})], interrupted=True)
    for text in texts(published(run, 130), capsys):
        assert (
            "Suite kernels did not run in cuda12.4: needs a GPU, and this machine has none." in text
        )
        assert "No container was used" in text
        assert "The toolkit is unverified in cuda12.4" in text
        assert "Bundled libraries in cuda12.4" in text
        assert "Failure is allowed in cuda12.4" in text
        assert "The run was interrupted" in text


def test_failures_that_the_baseline_has_are_not_called_a_pass(published, capsys):
    run = conclude([column("12.4", FAIL)], baseline=conclude([column("12.4", FAIL)]))
    for text in texts(published(run, 0), capsys):
        assert "No regressions, but not everything passes" in text


def test_every_report_has_findings_changes_and_stale_issues(published, capsys):
    baseline = conclude([column("12.4", [case("A.a"), case("A.b"), case("A.gone")])])
    issues = [KnownIssue(reason="old bug", test="A.b"), KnownIssue(reason="typo", test="*Nothing*")]
    for text in texts(published(conclude([column("12.4", FAIL)], issues, baseline)), capsys):
        assert (
            text.index("Findings")
            < text.index("Regressions")
            < text.index("Vanished")
            < text.index("*Nothing*")
        )
        assert "orchestrate run matrix.yaml --cell cuda12.4 --suite unit --test unit::A.a" in text
        assert "unit::A.gone" in text
        assert "remove the entry" in text


def test_a_run_without_cells_is_reported(published, capsys):
    for text in texts(published(conclude([])), capsys):
        assert "Incomplete" in text


def test_a_selection_is_not_a_full_pass(published, capsys):
    run = conclude([column("12.4", PASS)], selection="--suite unit")
    assert (run.exit_code, Digest(run).headline[:2], Digest(run).toolkits["passed"]) == (
        0,
        ("partial", "warn"),
        [],
    )
    assert badge(run) == ["CUDA", "1 not fully tested"]
    folder = published(run)
    for text in (*texts(folder, capsys), (folder / "junit.xml").read_text(encoding="utf-8")):
        assert "--suite unit" in text


def test_incomplete_is_true_of_a_result_that_cannot_be_used():
    run = conclude(
        [
            column(
                "12.4",
                PASS,
                SuiteResult(
                    name="extra", status=Status.ERROR, reason="the tests loaded a wrong library"
                ),
            )
        ]
    )
    assert Digest(run).headline.title == "Incomplete: a result is missing or unusable"
