import pytest

from orchestrator.analysis.conclude import conclude
from orchestrator.analysis.diff import gated_exit_code
from orchestrator.model.outcomes import Outcome, Status
from orchestrator.model.results import Case, Detail, Environment, Library
from tests.results.builders import case, column, grid

GOOD = column("12", case("t"))


def compared(old, new, **options):
    run = conclude(new, baseline=conclude(old), **options)
    return [(change.kind, change.cell, change.subject) for change in run.changes], gated_exit_code(
        run
    )


@pytest.mark.parametrize(
    ("old", "new", "kind", "code"),
    [
        ("P", "F", "regression", 1),
        ("P", "K", "regression", 1),
        ("K", "F", "regression", 1),
        ("S", "C", "regression", 1),
        ("-", "F", "regression", 1),
        ("F", "F", None, 0),
        ("F", "C", "regression", 1),
        ("F", "P", "fix", 0),
        ("-", "P", "added", 0),
        ("P", "S", "vanished", 3),
        ("P", "-", "vanished", 3),
        ("S", "-", "vanished", 0),
    ],
)
def test_one_test(old, new, kind, code):
    changes = [(kind, "cuda13", "s::C.t")] if kind else []
    assert compared(grid(["12", "13"], "P" + old), grid(["12", "13"], "P" + new)) == (changes, code)


def test_a_test_deleted_from_every_cell_is_listed_and_does_not_fail():
    assert compared(grid(["12"], "P"), grid(["12"], "-")) == ([("vanished", "cuda12", "s::C.t")], 0)


def test_a_test_missing_from_an_unfinished_suite_is_not_taken_for_deleted():
    def cut_off(*cases):
        return [column("12", *cases, status=Status.ERROR, reason="cut off", complete=False)]

    assert compared(cut_off(case("a"), case("b")), cut_off(case("a"))) == (
        [("vanished", "cuda12", "s::C.b")],
        3,
    )


@pytest.mark.parametrize(
    ("trouble", "kind", "code"),
    [
        ({"status": Status.BUILD_FAILED, "reason": "error"}, "regression", 1),
        ({"status": Status.FAILED, "reason": "SIGSEGV before the first test"}, "regression", 1),
        ({"status": Status.ERROR, "reason": "no GPU"}, "vanished", 3),
        ({"status": Status.INCOMPATIBLE, "reason": "driver", "excused": True}, "vanished", 0),
        (
            {"status": Status.BUILD_FAILED, "reason": "error", "allow_failure": True},
            "regression",
            0,
        ),
    ],
)
def test_a_suites_trouble_is_one_change_and_only_when_new(trouble, kind, code):
    broken = [GOOD, column("13", **trouble)]
    assert compared([GOOD, column("13", case("t"))], broken) == ([(kind, "cuda13", "s")], code)
    assert compared(broken, broken) == ([], 0)


def test_a_cell_that_is_gone():
    assert compared([GOOD, column("13", case("t"))], [GOOD]) == ([("vanished", "cuda13", "")], 3)


def test_a_new_cell():
    assert compared([GOOD], [GOOD, column("13", case("t"))]) == ([("added", "cuda13", "")], 0)


def test_a_new_cell_that_fails():
    assert compared([GOOD], [GOOD, column("13", case("t", "failed"))])[1] == 1


def test_a_new_cell_with_no_result():
    assert compared([GOOD], [GOOD, column("13", status=Status.ERROR, reason="no image")])[1] == 3


def test_a_renamed_suite():
    assert compared([GOOD], [column("12", case("t"), suite="renamed")])[1] == 3


def test_an_interrupted_or_empty_run_never_passes():
    nothing = [column("12", status=Status.ERROR, reason="no GPU")]
    assert compared([GOOD], [GOOD], interrupted=True) == compared(nothing, nothing) == ([], 3)


def test_without_a_baseline_every_failure_counts():
    assert gated_exit_code(conclude(grid(["12"], "F"))) == 1


def test_an_upgraded_host_is_the_same_cell():
    def host(driver, cublas):
        environment = Environment(
            driver=driver, libraries=(Library(name="cublas", path="", version=cublas),)
        )
        return [column({"cuda": "12", "driver": driver}, case("t"), environment=environment)]

    changes, code = compared(host("535", "12.1"), host("550", "12.2"))
    assert ([subject for _, _, subject in changes], code) == (["driver", "libcublas"], 0)


@pytest.mark.parametrize(
    ("old", "new", "kind"),
    [
        (("failed", "off by 0.1"), ("failed", "off by 0.25"), None),
        (("failed", "off by 0.1"), ("failed", "wrong shape"), "changed"),
        (
            ("failed", "off by 0.1"),
            ("failed", "an illegal memory access was encountered"),
            "regression",
        ),
        (("crashed", "SIGSEGV"), ("timeout", "still running"), "regression"),
        (("crashed", "SIGSEGV"), ("failed", "off by 0.1"), "changed"),
        (("crashed", "SIGSEGV at 0x10"), ("crashed", "SIGSEGV at 0x20"), None),
    ],
)
def test_a_failure_with_another_cause(old, new, kind):
    changes = [(kind, "cuda12", "s::C.t")] if kind else []
    assert compared([column("12", case("t", *old))], [column("12", case("t", *new))]) == (
        changes,
        kind == "regression",
    )


def test_a_test_left_out_by_a_selection_was_not_deleted():
    assert compared(grid(["12"], "P"), grid(["12"], "-"), selection="--test C.ok")[1] == 3


@pytest.mark.parametrize(
    ("second", "kind"), [("wrong shape", "changed"), ("cudaErrorIllegalAddress", "regression")]
)
def test_a_second_failure_in_a_failing_test(second, kind):
    detail = Detail(message="boom", failures=("boom", second))
    old = column("12", case("t", "failed", "boom"))
    new = column("12", Case("C", "t", Outcome.FAILED, 0.0, detail))
    assert compared([old], [new])[0] == [(kind, "cuda12", "s::C.t")]
