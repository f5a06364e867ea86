"""The outcome of one <testcase>, in every producer's dialect."""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from sys import intern
from xml.etree.ElementTree import Element

from junitparser import Error, Failure, Skipped, TestCase

from orchestrator.model.outcomes import FAILING, Outcome
from orchestrator.model.results import Attempt, Case, Detail
from orchestrator.results import junit_dialects as dialects
from orchestrator.results.junit_messages import (
    ResultText,
    failure_detail,
    message_of,
    read_count,
    readable,
    skip_detail,
)
from orchestrator.results.xml_stream import ESCAPE_STAND_IN

_Result = tuple[Outcome, Detail | None]

_PLAIN_PASS: _Result = (Outcome.PASSED, None)
_OUTCOME_ATTRIBUTES = frozenset({"status", "result", "skipped", "failures", "errors"})
_TAGS_OF_A_PASS = frozenset({"properties", *dialects.OUTPUT_TAGS})
_NEVER_STARTED = "its global test environment kept it from running"


def read_case(element: Element) -> Case:
    """The test that a <testcase> describes. A merge calls this millions of times."""
    attributes = element.attrib
    classname = attributes.get("classname", "")
    name = attributes.get("name", "")
    if ESCAPE_STAND_IN in name or ESCAPE_STAND_IN in classname:
        classname = readable(classname)
        name = readable(name)
    if len(element) == 0 and _OUTCOME_ATTRIBUTES.isdisjoint(attributes):
        outcome, detail = _PLAIN_PASS
    else:
        outcome, detail = _result(element)
    seconds = _seconds(attributes.get("time", ""))
    # Every cell repeats the same names. `Case(...)` would add a third to this function's cost.
    return tuple.__new__(Case, (intern(classname), intern(name), outcome, seconds, detail))


@lru_cache(maxsize=1 << 14)
def _seconds(text: str) -> float:
    """A duration. The last separator is the decimal one: `1,25` and `2,503.1`."""
    if text.rfind(",") > text.rfind("."):
        text = text.replace(".", "").replace(",", ".")
    try:
        seconds = float(text.replace(",", ""))
    except ValueError:
        return 0.0
    return seconds if math.isfinite(seconds) and seconds > 0 else 0.0


def _result(element: Element) -> _Result:
    """Settles the common passes and skips, and leaves the rest to `_result_in_full`."""
    if not _OUTCOME_ATTRIBUTES.isdisjoint(element.attrib):
        claimed = _outcome_in_attributes(element.attrib)
        if claimed is not None:
            return _result_in_full(element, claimed)
    if len(element) == 0 and _never_started(element):
        return Outcome.SKIPPED, skip_detail(_NEVER_STARTED)
    if len(element) == 1 and element[0].tag == "skipped":
        skip = element[0]
        return Outcome.SKIPPED, skip_detail(skip.get("message", ""), skip.text or "")
    for child in element:
        if child.tag not in _TAGS_OF_A_PASS:
            return _result_in_full(element, claimed=None)
    return _PLAIN_PASS


def _never_started(element: Element) -> bool:
    started = element.get("timestamp", "")
    return "result" in element.attrib and started.startswith(dialects.GTEST_NEVER_STARTED)


def _outcome_in_attributes(attributes: Mapping[str, str]) -> Outcome | None:
    if "skipped" in attributes or "failures" in attributes or "errors" in attributes:
        counted = _outcome_by_counts(attributes)
        if counted is not None:
            return counted
    return _outcome_by_status(attributes.get("status", ""), attributes.get("result", ""))


def _outcome_by_counts(attributes: Mapping[str, str]) -> Outcome | None:
    """ReTestItems counts a test's assertions in its attributes."""
    if read_count(attributes.get("errors")):
        return Outcome.ERROR
    if read_count(attributes.get("failures")):
        return Outcome.FAILED
    assertions = max(read_count(attributes.get("tests")), 1)
    if read_count(attributes.get("skipped")) >= assertions:
        return Outcome.SKIPPED
    return None


@lru_cache(maxsize=64)
def _outcome_by_status(status: str, result: str) -> Outcome | None:
    """GoogleTest, CTest and Bazel may give an outcome only in these two attributes."""
    by_status = dialects.OUTCOME_BY_STATUS.get(status.lower())
    by_result = dialects.OUTCOME_BY_STATUS.get(result.lower())
    if by_result in FAILING:
        return by_result
    return by_status or by_result


def _result_in_full(element: Element, claimed: Outcome | None) -> _Result:
    """`claimed` is the outcome that the element's attributes give, if any."""
    for skip in element.findall("skip"):  # TestReports.jl's spelling
        skip.tag = "skipped"
    failures: list[ResultText] = []
    skips: list[ResultText] = []
    outcomes: set[Outcome] = set()
    for result in TestCase.fromelem(element).result:
        text = ResultText(attribute=result.message or "", body=result.text or "")
        if isinstance(result, Skipped):
            skips.append(text)
        elif isinstance(result, Failure):
            failures.append(text)
            outcomes.add(Outcome.FAILED)
        elif isinstance(result, Error):
            failures.append(text)
            outcomes.add(Outcome.ERROR)

    skip_reason = skips[0].attribute if skips else ""
    if skip_reason == dialects.CATCH2_EXPECTED_FAILURE:
        return Outcome.SKIPPED, Detail(message=skip_reason)
    outcome = _failing_outcome(element, outcomes, claimed, skip_reason)
    if outcome is not None:
        return outcome, _failed_detail(element, outcome, failures or skips)
    if (skips or claimed) and (retries := _retries(element)):  # a skip undoes no failed attempt
        attempts = (*map(_attempt, retries), Attempt(outcome=Outcome.SKIPPED))
        return Outcome.FAILED, failure_detail(element, list(map(_retry_text, retries)), attempts)
    if skips or claimed:
        return Outcome.SKIPPED, _skipped_detail(element, skips)
    return _passed_or_flaky(element)


def _failing_outcome(
    element: Element, in_children: set[Outcome], claimed: Outcome | None, skip_reason: str
) -> Outcome | None:
    """How the test failed, or None if it did not. A failure outranks any skip."""
    if Outcome.FAILED in in_children:
        return Outcome.FAILED
    if Outcome.ERROR in in_children:
        # ReTestItems writes <error> for failed assertions too, and counts them apart.
        if claimed is Outcome.FAILED and "failures" in element.attrib:
            return Outcome.FAILED
        return Outcome.ERROR
    if claimed in FAILING:
        return claimed
    if _gtest_fixture_failed(element, skip_reason):
        return Outcome.FAILED
    if _ctest_could_not_run(element, skip_reason):
        return Outcome.ERROR
    return None


def _gtest_fixture_failed(element: Element, skip_reason: str) -> bool:
    """Such a fixture skips its test, and CTest sees only the skip."""
    if skip_reason != dialects.CTEST_SKIPPED_BY_PATTERN:
        return False
    return dialects.GTEST_FAILED in element.findtext("system-out", "")


def _ctest_could_not_run(element: Element, skip_reason: str) -> bool:
    """CTest writes <skipped> for a test that asked for it, and for one that could not start."""
    if element.get("status") != "notrun" or not skip_reason:
        return False
    if skip_reason.upper().startswith(dialects.CTEST_TRUE_SKIPS):
        return False
    written_by_ctest = element.get("name") == element.get("classname")
    return written_by_ctest or skip_reason.startswith(dialects.CTEST_COULD_NOT_RUN)


def _skipped_detail(element: Element, skips: Sequence[ResultText]) -> Detail | None:
    skip = skips[0] if skips else ResultText(attribute="", body="")
    if not skip.attribute and element.get("status") in ("disabled", "notrun"):
        return skip_detail("disabled", skip.body)
    return skip_detail(skip.attribute, skip.body)


def _failed_detail(element: Element, outcome: Outcome, failures: Sequence[ResultText]) -> Detail:
    retries = _retries(element)
    if not retries:
        return failure_detail(element, failures)
    first = Attempt(outcome=outcome, message=message_of(failures[0]) if failures else "")
    return failure_detail(element, failures, (first, *map(_attempt, retries)))


def _passed_or_flaky(element: Element) -> _Result:
    retries = _retries(element)
    if not retries:
        return _PLAIN_PASS
    attempts = (*map(_attempt, retries), Attempt(outcome=Outcome.PASSED))
    return Outcome.FLAKY, failure_detail(element, list(map(_retry_text, retries)), attempts)


def _retries(element: Element) -> list[Element]:
    return [child for child in element if child.tag in dialects.OUTCOME_BY_RETRY_TAG]


def _retry_text(retry: Element) -> ResultText:
    body = retry.findtext("stackTrace") or retry.text or ""
    return ResultText(attribute=retry.get("message", ""), body=body)


def _attempt(retry: Element) -> Attempt:
    outcome = dialects.OUTCOME_BY_RETRY_TAG[retry.tag]
    return Attempt(outcome=outcome, message=message_of(_retry_text(retry)))
