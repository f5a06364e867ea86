"""Each failure is excused alone."""

import pytest

from orchestrator.analysis.conclude import conclude
from orchestrator.model.outcomes import Outcome
from orchestrator.model.problems import Problem, ProblemKind
from orchestrator.model.results import Attempt, Case, Detail, KnownIssue
from orchestrator.results.table import columns_of
from tests.results.builders import case, column


def run_with(messages, outcome="failed", **detail):
    test = Case("C", "t", Outcome(outcome), 0.0, Detail(**detail))
    issues = [KnownIssue(reason="bug", test="C.t", message=message) for message in messages]
    return conclude([column("12", test)], issues)


def outcome_with(*arguments, **detail):
    return run_with(*arguments, **detail).tests[0].outcomes[0]


@pytest.mark.parametrize(
    ("messages", "outcome"),
    [
        (["old"], "failed"),
        (["teardown"], "failed"),
        (["old", "teardown"], "known"),
        (["old|teardown"], "known"),
        ([""], "known"),
    ],
)
def test_every_failure_of_a_test_needs_an_issue(messages, outcome):
    assert outcome_with(messages, message="old", failures=("old", "teardown")) == outcome


def test_two_issues_that_share_a_test_are_both_confirmed():
    run = run_with(["old", "teardown", "other"], message="old", failures=("old", "teardown"))
    assert [issue.state for issue in run.known_issues] == ["confirmed", "confirmed", "unmatched"]


def test_they_stay_confirmed_when_the_run_is_concluded_again():
    run = run_with(["old", "teardown"], message="old", failures=("old", "teardown"))
    assert conclude(columns_of(run), applied_issues=run.known_issues) == run


def test_an_issue_for_another_cell_does_not_help():
    test = Case("C", "t", Outcome.FAILED, 0.0, Detail(message="a", failures=("a", "b")))
    issues = [
        KnownIssue(reason="here", test="*", message="a"),
        KnownIssue(reason="elsewhere", test="*", message="b", when={"cuda": ["13"]}),
    ]
    assert conclude([column("12", test)], issues).exit_code == 1


def test_the_finding_is_about_the_failure_that_is_new():
    run = run_with(["old"], message="old", failures=("old", "teardown"))
    assert [finding.title for finding in run.findings] == ["teardown"]
    assert run.known_issues[0].state == "confirmed"


@pytest.mark.parametrize(("messages", "outcome"), [(["old"], "failed"), (["old", ""], "known")])
def test_failures_that_were_left_out_match_no_message(messages, outcome):
    assert outcome_with(messages, message="old", failures=("old",), failures_left_out=1) == outcome


def test_source_in_a_traceback_is_not_the_message():
    traceback = 'assert 64 >= 32, "workspace too small"\n> assert 1 + 1 == 3, "wrong numbers"'
    assert outcome_with(["workspace"], message="wrong numbers", output=traceback) == "failed"


def test_the_output_stands_in_for_a_missing_message():
    assert outcome_with(["workspace"], output="workspace too small") == "known"


@pytest.mark.parametrize("outcome", ["crashed", "timeout"])
def test_a_known_check_does_not_excuse_what_ended_the_test(outcome):
    assert outcome_with(["old"], outcome, message="killed", failures=("old",)) == outcome


@pytest.mark.parametrize(("messages", "outcome"), [(["old"], "flaky"), (["old", "new"], "known")])
def test_every_failed_attempt_of_a_flaky_test_needs_an_issue(messages, outcome):
    attempts = (
        Attempt(outcome=Outcome.FAILED, message="old"),
        Attempt(outcome=Outcome.CRASHED, message="new"),
        Attempt(outcome=Outcome.PASSED),
    )
    assert outcome_with(messages, "flaky", message="old", attempts=attempts) == outcome


def test_an_attempt_may_hold_the_message_on_one_line():
    attempts = (Attempt(outcome=Outcome.FAILED, message="a b"), Attempt(outcome=Outcome.PASSED))
    assert outcome_with([r"a\nb"], "flaky", message="a\nb", attempts=attempts) == "known"


def build_error(message, output="old error\nnew error"):
    return Problem(kind=ProblemKind.BUILD_FAILED, message=message, output=output)


def build_with(messages, problems, *cases):
    issues = [KnownIssue(reason="bug", build="s", message=message) for message in messages]
    return conclude([column("12", case("t")), column("13", *cases, problems=problems)], issues)


@pytest.mark.parametrize(("messages", "code"), [(["old"], 1), (["old", "new"], 0), ([""], 0)])
def test_every_build_error_needs_an_issue(messages, code):
    errors = (build_error("old error"), build_error("new error"))
    assert build_with(messages, errors).exit_code == code


def test_the_finding_is_about_the_build_error_that_is_new():
    run = build_with(["old"], (build_error("old error"), build_error("new error")))
    assert (run.findings[0].kind, run.findings[0].title) == ("build", "new error")
    assert run.cells[1].suites[0].known_issue is None


def test_the_output_stands_in_for_a_build_error_with_no_message():
    assert build_with(["old"], (build_error(""),)).exit_code == 0


def test_a_known_build_failure_excuses_no_other_problem():
    crash = Problem(kind=ProblemKind.CRASH, message="SIGSEGV at exit")
    run = build_with([""], (build_error("old error"), crash))
    assert run.exit_code == 1
    assert ("trouble", "SIGSEGV at exit") in [(found.kind, found.title) for found in run.findings]


@pytest.mark.parametrize(("outcome", "code"), [("passed", 0), ("failed", 1), ("flaky", 1)])
def test_a_known_build_failure_excuses_no_test_that_was_built(outcome, code):
    assert build_with([""], (build_error("old error"),), case("t", outcome)).exit_code == code
