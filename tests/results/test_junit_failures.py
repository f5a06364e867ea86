"""Each failure of a test keeps its own message, so that a known issue can excuse each alone."""

import subprocess
import sys

import pytest

from orchestrator.results.junit_reader import read_junit
from orchestrator.support import limits

PYTEST_SUITE = """
import pytest

@pytest.fixture
def leaky():
    yield
    raise RuntimeError("leaked")

def test_subtests(subtests):
    with subtests.test("half"):
        raise ValueError("old")
    with subtests.test("fp8"):
        pytest.skip("no fp8")
    with subtests.test("float"):
        raise ValueError("new")

def test_teardown(leaky):
    raise ValueError("old")

def test_no_message():
    assert True, "quoted source"
    pytest.fail("")

def test_no_fixture(missing, note="quoted source"):
    pass
"""
PASSED = '<testcase name="t"/>'
SKIPPED = '<testcase name="t"><skipped/></testcase>'


def failed(*messages):
    failures = "".join(f'<failure message="{message}"/>' for message in messages)
    return f'<testcase name="t">{failures}</testcase>'


@pytest.fixture
def only_case(tmp_path):
    def only_case(entries, suite="s"):
        (tmp_path / "r.xml").write_text(f'<testsuite name="{suite}">{entries}</testsuite>')
        [case] = read_junit([tmp_path / "r.xml"]).cases
        return case

    return only_case


@pytest.fixture(scope="module")
def from_pytest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pytest")
    (folder / "test_it.py").write_text(PYTEST_SUITE)
    arguments = [sys.executable, "-m", "pytest", "--junitxml=r.xml"]
    subprocess.run(arguments, cwd=folder, capture_output=True, check=False)
    return {case.name: case.detail for case in read_junit([folder / "r.xml"]).cases}


def test_each_subtest_is_a_failure_and_their_count_is_none(from_pytest):
    assert from_pytest["test_subtests"].failures == ("ValueError: old", "ValueError: new")


def test_a_teardown_is_a_failure_of_its_own(from_pytest):
    assert from_pytest["test_teardown"].failures == (
        "ValueError: old",
        'failed on teardown with "RuntimeError: leaked"',
    )


@pytest.mark.parametrize("name", ["test_no_message", "test_no_fixture"])
def test_source_that_pytest_quotes_is_only_in_the_output(from_pytest, name):
    assert "quoted source" not in from_pytest[name].message
    assert "quoted source" in from_pytest[name].output


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (
            'Traceback (most recent call last):\n  File "a.py", line 3, in f\n'
            '    check("old")\n    ^^^^^\nValueError: new',
            "ValueError: new",
        ),
        ("Error: new\n  2 | check('old')\n&gt; 3 | check(x)\n    | ^\n", "Error: new"),
        ("sizes\n 1 | 2\n 3 | 4", "sizes\n 1 | 2\n 3 | 4"),
    ],
    ids=["python", "jest", "a table is no source"],
)
def test_a_message_from_a_traceback_has_no_source(only_case, body, message):
    case = only_case(f'<testcase name="t"><failure>{body}</failure></testcase>')
    assert case.detail.message == message


def test_each_distinct_check_is_kept_once(only_case):
    detail = only_case(failed("a", "b", "a")).detail
    assert (detail.message, detail.failures) == ("a", ("a", "b"))


def test_one_failure_is_only_the_message(only_case):
    assert only_case(failed("a", "a")).detail.failures == ()


def test_a_retry_that_fails_another_way_is_kept(only_case):
    entry = '<testcase name="t"><failure message="a"/><rerunError message="b"/></testcase>'
    assert only_case(entry).detail.failures == ("a", "b")


@pytest.mark.parametrize("entries", [1, 2])
def test_failures_past_the_limit_are_counted(only_case, entries):
    size = limits.FAILURES_PER_TEST + 5
    text = "".join(failed(*range(n * size, (n + 1) * size)) for n in range(entries))
    detail = only_case(text, suite="pytest").detail
    assert len(detail.failures) == limits.FAILURES_PER_TEST
    assert len(detail.failures) + detail.failures_left_out == entries * size


@pytest.mark.parametrize("later", [PASSED, SKIPPED])
def test_no_later_entry_replaces_a_failure(only_case, later):
    case = only_case(failed("a") + failed("b") + later, suite="pytest")
    assert (case.outcome, case.detail.failures) == ("failed", ("a", "b"))


def test_a_rerun_that_skips_does_not_clear_the_attempt_before_it(only_case):
    assert only_case(PASSED + SKIPPED, suite="pytest").outcome == "failed"
