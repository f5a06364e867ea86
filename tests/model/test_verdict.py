"""A suite's status follows from its tests' outcomes and its problems, and from nothing else."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orchestrator.model.outcomes import FAILING, Outcome, Status
from orchestrator.model.problems import Problem, ProblemKind
from orchestrator.model.results import SuiteResult
from orchestrator.model.verdict import VOIDING, Policy, judged, verdict

seeded = settings(derandomize=True, database=None, deadline=None)
any_outcomes = st.sets(st.sampled_from(Outcome))
any_kinds = st.lists(st.sampled_from(ProblemKind), max_size=3)
any_policy = st.builds(Policy, allow_flaky=st.booleans(), allow_skips=st.booleans())

STATUS_WITH_PASSING_TESTS = {
    ProblemKind.NOT_SELECTED: Status.NOT_RUN,
    ProblemKind.GPU_NOT_WANTED: Status.NOT_RUN,
    ProblemKind.INTERRUPTED: Status.NOT_RUN,
    ProblemKind.INCOMPATIBLE: Status.INCOMPATIBLE,
    ProblemKind.WRONG_TOOLKIT: Status.ERROR,
    ProblemKind.WRONG_DRIVER: Status.ERROR,
    ProblemKind.WRONG_AXIS: Status.ERROR,
    ProblemKind.NO_GPU: Status.ERROR,
    ProblemKind.SKIPPED_FOR_NO_GPU: Status.ERROR,
    ProblemKind.NO_HOST: Status.ERROR,
    ProblemKind.HOST_LOST: Status.ERROR,
    ProblemKind.EVICTED: Status.ERROR,
    ProblemKind.COULD_NOT_RUN: Status.ERROR,
    ProblemKind.NO_RESULT: Status.ERROR,
    ProblemKind.STOPPED_EARLY: Status.ERROR,
    ProblemKind.BUILD_FAILED: Status.BUILD_FAILED,
    ProblemKind.CRASH: Status.FAILED,
    ProblemKind.TIMEOUT: Status.FAILED,
    ProblemKind.OUT_OF_MEMORY: Status.FAILED,
    ProblemKind.UNEXPLAINED_EXIT: Status.FAILED,
    ProblemKind.FAILURE_OUTSIDE_TESTS: Status.FAILED,
    ProblemKind.MOSTLY_SKIPPED: Status.PARTIAL,
}


def problem(kind, message="why", **fields):
    return Problem(kind=kind, message=message, **fields)


def suite(*problems, **fields):
    return SuiteResult(name="s", problems=problems, **fields)


@pytest.mark.parametrize(
    ("outcomes", "status"),
    [
        ("passed", Status.PASSED),
        ("known", Status.PASSED),
        ("fixed", Status.PASSED),
        ("passed skipped absent", Status.PASSED),
        ("passed failed", Status.FAILED),
        ("passed error", Status.FAILED),
        ("passed crashed", Status.FAILED),
        ("passed timeout", Status.FAILED),
        ("passed flaky", Status.FAILED),
        ("failed lost", Status.FAILED),
        ("passed lost", Status.ERROR),
        ("skipped", Status.ERROR),
        ("absent", Status.ERROR),
        ("", Status.ERROR),
    ],
)
def test_outcomes_alone(outcomes, status):
    assert verdict(set(map(Outcome, outcomes.split())), [], Policy()) is status


@pytest.mark.parametrize(("kind", "status"), STATUS_WITH_PASSING_TESTS.items())
def test_a_problem_beside_passing_tests(kind, status):
    assert verdict({Outcome.PASSED}, [problem(kind)], Policy()) is status


@pytest.mark.parametrize("kind", sorted(VOIDING))
def test_a_failure_in_the_wrong_column_proves_nothing(kind):
    assert verdict({Outcome.FAILED}, [problem(kind)], Policy()) is Status.ERROR


@pytest.mark.parametrize("kind", [ProblemKind.INTERRUPTED, ProblemKind.HOST_LOST])
def test_a_failure_outlasts_an_accident(kind):
    assert verdict({Outcome.FAILED, Outcome.LOST}, [problem(kind)], Policy()) is Status.FAILED


def test_allow_flaky():
    assert verdict({Outcome.FLAKY}, [], Policy(allow_flaky=True)) is Status.PASSED


@pytest.mark.parametrize("kind", [ProblemKind.SKIPPED_FOR_NO_GPU, ProblemKind.MOSTLY_SKIPPED])
def test_allow_skips(kind):
    assert verdict({Outcome.SKIPPED}, [problem(kind)], Policy(allow_skips=True)) is Status.PASSED


@seeded
@given(any_outcomes, any_kinds, any_policy, st.sampled_from([*sorted(FAILING), Outcome.LOST]))
def test_nothing_makes_a_failed_or_lost_test_green(outcomes, kinds, policy, bad):
    status = verdict({*outcomes, bad}, list(map(problem, kinds)), policy)
    assert status not in (Status.PASSED, Status.PARTIAL)


@seeded
@given(any_outcomes, any_kinds)
def test_judging_twice_changes_nothing(outcomes, kinds):
    once = judged(suite(*map(problem, kinds)), outcomes)
    assert judged(once, outcomes) == once


@pytest.mark.parametrize(
    ("outcomes", "kind"),
    [
        ([], ProblemKind.NO_TESTS),
        ([Outcome.SKIPPED], ProblemKind.ALL_SKIPPED),
        ([Outcome.PASSED, Outcome.LOST], ProblemKind.TESTS_LOST),
    ],
)
def test_a_lack_of_evidence_becomes_a_problem(outcomes, kind):
    result = judged(suite(), outcomes)
    [found] = result.problems
    assert (found.kind, found.message) == (kind, result.reason)


def test_a_lack_of_evidence_ends_when_the_outcomes_change():
    result = judged(judged(suite(), []), [Outcome.PASSED])
    assert (result.status, result.problems, result.reason) == (Status.PASSED, (), "")


def test_the_wrong_toolkit_leads_the_reason_and_the_output():
    crash = problem(ProblemKind.CRASH, "SIGSEGV", output="core dumped")
    toolkit = problem(ProblemKind.WRONG_TOOLKIT, "built by 12.4", output="cubin")
    result = judged(suite(crash, toolkit))
    assert (result.reason, result.output) == ("built by 12.4; SIGSEGV", "cubin")


def test_a_long_reason_is_cut():
    crashes = [problem(ProblemKind.CRASH, letter) for letter in "aabcdefg"]
    assert judged(suite(*crashes)).reason == "a; b; c; d; e; and 2 more"


@pytest.mark.parametrize(
    ("outcome", "status", "reason"),
    [(Outcome.FAILED, Status.FAILED, ""), (Outcome.KNOWN, Status.ERROR, "why")],
)
def test_stopping_early_is_news_only_once_the_failure_is_known(outcome, status, reason):
    result = judged(suite(problem(ProblemKind.STOPPED_EARLY)), [outcome])
    assert (result.status, result.reason) == (status, reason)


@pytest.mark.parametrize(
    ("kind", "excused"),
    [
        (ProblemKind.NOT_SELECTED, True),
        (ProblemKind.INCOMPATIBLE, True),
        (ProblemKind.BUILD_FAILED, True),
        (ProblemKind.CRASH, False),
        (ProblemKind.COULD_NOT_RUN, False),
    ],
)
def test_which_problems_can_excuse_a_suite(kind, excused):
    assert judged(suite(problem(kind, excused=True))).excused is excused


def test_one_excused_problem_does_not_excuse_another():
    error = problem(ProblemKind.BUILD_FAILED)
    assert not judged(suite(replace(error, excused=True), error)).excused


def test_a_partial_suite_fails_no_run():
    assert judged(suite(problem(ProblemKind.MOSTLY_SKIPPED)), [Outcome.PASSED]).excused


@pytest.mark.parametrize("may_hide_tests", [False, True])
def test_a_suite_is_complete_unless_a_problem_may_hide_tests(may_hide_tests):
    result = judged(suite(problem(ProblemKind.CRASH, may_hide_tests=may_hide_tests)))
    assert result.complete is not may_hide_tests
