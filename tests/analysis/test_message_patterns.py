import re

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from orchestrator.analysis.conclude import conclude
from orchestrator.analysis.message_patterns import pattern_for
from orchestrator.model.outcomes import Outcome
from orchestrator.model.results import Case, Detail, KnownIssue
from tests.results.builders import case, column

STICKY = "CUDA error: an illegal memory access was encountered"
COMPARED = "k.cu:{}\nExpected equality of these values:\n  cudaSuccess\n    Which is: 0\n  f()\n    Which is: {}"


def offered(*cases):
    [finding] = conclude([column("12", *cases)]).findings
    return yaml.safe_load(finding.known_issue_yaml)["known_issues"][0]["message"]


def excused(pattern, message, output="", outcome="failed"):
    failing = Case("C", "t", Outcome(outcome), 0, Detail(message=message, output=output))
    return (
        conclude(
            [column("12", failing)], [KnownIssue(reason="bug", test="*", message=pattern)]
        ).exit_code
        == 0
    )


@pytest.mark.parametrize(
    ("message", "same", "other"),
    [
        ("assert 1 == 2", "assert 1.5e-3 == -7", STICKY),
        ("assert 1 == 2", "assert 3 == 2", "assert None == 2"),
        ("3 != 4", "30 != 4", "ValueError: 3 != 4"),
        ("", "", "boom"),
        ("it's bad at 0x7f00 in /tmp/a/k.cu", "it's bad at 0xbeef in /src/k.cu", "it's bad"),
        ("exit status 3", "exit status 3", "exit status 139"),
        (COMPARED.format(7, 2), COMPARED.format(9, 2), COMPARED.format(7, 1)),
        (f"cudaFree: {STICKY}", f"cudaMemcpy: {STICKY}", "CUDA error: misaligned address"),
        (
            "long " * 99 + "CUBLAS_STATUS_NOT_SUPPORTED",
            "long " * 90 + "CUBLAS_STATUS_NOT_SUPPORTED",
            "long " * 99,
        ),
    ],
)
def test_the_offered_pattern_tells_kinds_of_failure_apart(message, same, other):
    pattern = offered(case("t", "failed", message))
    assert excused(pattern, message)
    assert excused(pattern, same)
    assert not excused(pattern, other)
    assert not excused(pattern, other, f"def test():\n>   {message}")


def test_messages_that_name_their_tests():
    names = [f"test_{letter}" for letter in "abcdefghijkl"]
    assert offered(*(case(name, "failed", f"{name} is wrong") for name in names)) == "^.+ is wrong$"


@pytest.mark.parametrize(
    ("outcome", "message", "output", "known"),
    [
        ("failed", "exit 1", "assert x", True),
        ("crashed", "SIGSEGV", "assert x", False),
        ("timeout", "still running", "assert x", False),
        ("failed", STICKY, "assert x", False),
        ("failed", "exit 1", f"assert x\n{STICKY}", False),
        ("crashed", "assert x", "", True),
    ],
)
def test_a_grave_failure_is_excused_only_by_its_message(outcome, message, output, known):
    assert excused("assert", message, output, outcome) == known


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(
    st.lists(
        st.sampled_from([*"1e-., \n\t(*\\/$'a", "0x1f", "k.cu:3", "error 7", "deadbeef01"]),
        max_size=200,
    )
)
def test_any_message_gets_a_pattern_that_matches_it(pieces):
    message = "".join(pieces)
    pattern = pattern_for([(message, "")])
    assert pattern
    assert re.search(pattern, message)
