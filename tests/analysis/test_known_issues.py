import pytest

from orchestrator.analysis.conclude import conclude
from orchestrator.model.outcomes import Status
from orchestrator.model.results import Environment, KnownIssue
from tests.results.builders import case, column, grid

H100 = Environment(
    driver="550.54.15", gpu="NVIDIA H100 80GB HBM3", compute_capability="9.0", arch="80"
)


def test_columns_are_in_version_order_and_gaps_say_why():
    run = conclude(
        [
            column("12.10", case("a"), case("b")),
            column("12.9", case("a")),
            column("13.0", case("a"), status=Status.ERROR, reason="timed out", complete=False),
            column("11.8", status=Status.BUILD_FAILED, reason="no"),
            column("13.1", case("c"), suite="other"),
        ]
    )
    assert [cell.axes["cuda"] for cell in run.cells] == ["11.8", "12.9", "12.10", "13.0", "13.1"]
    assert run.tests[1].outcomes == ("lost", "absent", "passed", "lost", "absent")


@pytest.mark.parametrize(
    "cases", [[], [case("t", "failed")], [case("t", "skipped")], [case("t"), case("t", "failed")]]
)
def test_a_suite_cannot_pass_against_its_tests(cases):
    assert conclude([column("12", *cases, status=Status.PASSED, reason="")]).exit_code != 0


@pytest.mark.parametrize(
    ("letters", "outcomes", "state", "code"),
    [
        ("FFP", ("known", "known", "passed"), "confirmed", 0),
        ("CPP", ("known", "fixed", "passed"), "partly fixed", 0),
        ("PPP", ("fixed", "fixed", "passed"), "fixed", 0),
        ("S-P", ("skipped", "absent", "passed"), "unmatched", 0),
        ("KFF", ("known", "known", "failed"), "confirmed", 1),
        ("LFP", ("lost", "known", "passed"), "confirmed", 3),
    ],
)
def test_outcomes_and_states(letters, outcomes, state, code):
    run = conclude(
        grid(["11.0", "11.2", "11.3"], letters),
        [KnownIssue(reason="bug", test="C.t", when={"cuda": [">=11.0,<11.3"]})],
    )
    assert (run.tests[1].outcomes, run.known_issues[0].state, run.exit_code) == (
        outcomes,
        state,
        code,
    )


@pytest.mark.parametrize(
    ("glob", "matches"),
    [
        ("s::C.t[a-1*]", True),
        ("C.t[a-1*]", True),
        ("*[?-1\\*]", True),
        ("C.t[a-\\*]", False),
        ("x::*", False),
    ],
)
def test_globs_take_brackets_literally(glob, matches):
    run = conclude([column("12", case("t[a-1*]", "failed"))], [KnownIssue(reason="bug", test=glob)])
    assert (run.exit_code == 0) == matches


@pytest.mark.parametrize(
    ("when", "matches"),
    [
        ({"driver": ["<560"]}, True),
        ({"driver": ["535"]}, False),
        ({"gpu": ["H100"]}, True),
        ({"gpu": ["A100"]}, False),
        ({"arch": ["90"]}, True),
        ({"arch": ["9.0"]}, True),
        ({"arch": ["sm_90"]}, True),
        ({"arch": [">=86,<100"]}, True),
        ({"arch": [">=10.0"]}, False),
        ({"arch": ["80"]}, False),
        ({"os": ["*"]}, False),
    ],
)
def test_when_sees_the_environment(when, matches):
    run = conclude(
        [column("12", case("t", "failed"), environment=H100)],
        [KnownIssue(reason="bug", test="*", when=when)],
    )
    assert (run.exit_code == 0) == matches


def test_arch_is_the_one_built_for_where_no_gpu_was_seen():
    failing = column("12", case("t", "failed"), environment=Environment(arch="75-real;80-virtual"))
    assert (
        conclude([failing], [KnownIssue(reason="bug", test="*", when={"arch": ["8.0"]})]).exit_code
        == 0
    )


def test_a_new_kind_of_failure_is_not_hidden():
    columns = [
        column("12", case("t", "failed", "status 7")),
        column("13", case("t", "failed", "SIGSEGV")),
    ]
    assert conclude(columns, [KnownIssue(reason="bug", test="*", message=r"status \d")]).tests[
        0
    ].outcomes == ("known", "failed")


@pytest.mark.parametrize(
    ("trouble", "code"),
    [({"reason": "SIGSEGV after the last test"}, 1), ({"complete": False}, 3)],
)
def test_a_suites_own_trouble_is_not_hidden(trouble, code):
    assert (
        conclude(
            [column("12", case("t", "failed"), **trouble)], [KnownIssue(reason="bug", test="*")]
        ).exit_code
        == code
    )


@pytest.mark.parametrize(
    ("issue", "state", "code"),
    [
        (
            KnownIssue(reason="bug", build="s", when={"cuda": ["13"]}, message="undefined"),
            "confirmed",
            0,
        ),
        (KnownIssue(reason="bug", build="*"), "partly fixed", 0),
        (
            KnownIssue(reason="bug", build="s", when={"cuda": ["13"]}, message="other"),
            "unmatched",
            1,
        ),
        (KnownIssue(reason="bug", build="s", when={"cuda": ["12"]}), "fixed", 1),
        (KnownIssue(reason="bug", test="nothing"), "unmatched", 1),
    ],
)
def test_builds(issue, state, code):
    run = conclude(
        [column("12", case("t")), column("13", status=Status.BUILD_FAILED, reason="x undefined")],
        [issue],
    )
    assert (run.known_issues[0].state, run.exit_code, run.cells[1].status) == (
        state,
        code,
        "build_failed",
    )
