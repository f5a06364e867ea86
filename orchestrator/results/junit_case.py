"""What one <testcase> says, in every producer's dialect."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache
from operator import attrgetter
from sys import intern
from xml.etree.ElementTree import Element

from junitparser import Error, Failure, Skipped, TestCase

from orchestrator.model.outcomes import FAILING, Outcome
from orchestrator.model.results import Attempt, Case, Detail
from orchestrator.results.xml_stream import ESCAPE
from orchestrator.support import limits
from orchestrator.support.text import printable, shorten

_BY_ATTRIBUTE = {
    **dict.fromkeys(("fail", "failed", "failure"), Outcome.FAILED),
    **dict.fromkeys(
        (
            "error",
            "errored",
            "broken",
            "aborted",
            "crashed",
            "timeout",
            "timedout",
            "interrupted",
            "cancelled",
        ),
        Outcome.ERROR,
    ),
    **dict.fromkeys(
        (
            "skip",
            "skipped",
            "notrun",
            "disabled",
            "suppressed",
            "ignored",
            "pending",
            "untested",
            "filtered",
        ),
        Outcome.SKIPPED,
    ),
}
_RETRIES = {
    "flakyFailure": Outcome.FAILED,
    "rerunFailure": Outcome.FAILED,
    "flakyError": Outcome.ERROR,
    "rerunError": Outcome.ERROR,
}
_OUTPUTS = ("system-out", "system-err")
_SILENT_CHILDREN = frozenset({"properties", *_OUTPUTS})
_TAG = attrgetter("tag")
_PASSED, _SKIPPED = Outcome.PASSED, Outcome.SKIPPED  # looking up an enum's member is slow
_CTEST_COULD_NOT_RUN = (
    "Unable to find executable",
    "Required Files Missing",
    "Fixture dependency failed",
)
_CTEST_SKIP_PATTERN = "SKIP_REGULAR_EXPRESSION_MATCHED"
_SAYS_NOTHING = frozenset(
    {"", "failed", "failure", "error", "exception", "unexpected exception", "skipped"}
)
_NEVER = (
    "1970-01-01T",
    "1969-12-31T",
)  # GoogleTest writes a test that never started as completed, at time zero
_LAST_WORDS = 1000
_PLACE = re.compile(r"^((?:[A-Za-z]:)?[^\s:]{1,300}\.\w{1,4}):([0-9]{1,9})(?::|$)", re.MULTILINE)
_ENDS_IN_PLACE = re.compile(r" at (\S+:[0-9]+)\Z")
_AFTERWORD = re.compile(r"^ *(?:note: |Stacktrace:|(?:No )?Captured [Ll]ogs)", re.MULTILINE)
EXPECTED_FAILURE = "TEST_CASE tagged with !mayfail"


def read_case(element: Element) -> Case:
    attributes = element.attrib
    get = attributes.get
    classname, name = get("classname", ""), get("name", "")
    if ESCAPE in name or ESCAPE in classname:
        classname, name = readable(classname), readable(name)
    if "skipped" in attributes or "failures" in attributes or "errors" in attributes:
        claimed = _counted(attributes) or _stated(get("status"), get("result"))
    else:
        claimed = (
            _stated(get("status"), get("result"))
            if "status" in attributes or "result" in attributes
            else None
        )
    detail: Detail | None
    if (
        "result" in attributes
        and get("timestamp", "").startswith(_NEVER)
        and claimed is None
        and not len(element)
    ):
        outcome, detail = (
            _SKIPPED,
            _skip_detail("its global test environment kept it from running", ""),
        )
    elif claimed is None and (not len(element) or _SILENT_CHILDREN.issuperset(map(_TAG, element))):
        outcome, detail = _PASSED, None
    elif claimed is None and len(element) == 1 and (skip := element[0]).tag == "skipped":
        outcome, detail = _SKIPPED, _skip_detail(skip.get("message", ""), skip.text or "")
    else:
        outcome, detail = _judge(element, claimed)
    # Every cell repeats the same names. Case() itself would add a third to the cost of this function.
    return tuple.__new__(
        Case, (intern(classname), intern(name), outcome, _seconds(get("time", "")), detail)
    )


def readable(text: str) -> str:
    """Without colour codes, which pytest spells out as `#x1B`."""
    text = text.replace(ESCAPE, "\x1b").replace("#x1B[", "\x1b[")
    return (text if text.isprintable() else printable(text)).strip()


@lru_cache(maxsize=1 << 14)
def _seconds(text: str) -> float:
    """The last separator is the decimal one: `1,25` and `2,503.1`."""
    decimal_comma = text.rfind(",") > text.rfind(".")
    try:
        seconds = float(
            text.replace(".", "").replace(",", ".") if decimal_comma else text.replace(",", "")
        )
    except ValueError:
        return 0.0
    return seconds if math.isfinite(seconds) and seconds > 0 else 0.0


def tally(text: str | None) -> int:
    return int(text) if text and text.isdecimal() and len(text) < 19 else int(text == "true")


@lru_cache(maxsize=64)
def _stated(status: str | None, result: str | None) -> Outcome | None:
    """GoogleTest, CTest and Bazel may give an outcome only in these attributes."""
    by_status, by_result = (
        _BY_ATTRIBUTE.get((status or "").lower()),
        _BY_ATTRIBUTE.get((result or "").lower()),
    )
    return by_result if by_result in FAILING else by_status or by_result


def _counted(attributes: dict[str, str]) -> Outcome | None:
    """ReTestItems counts a test's assertions in its attributes."""
    errors, failures, skipped, tests = (
        tally(attributes.get(key)) for key in ("errors", "failures", "skipped", "tests")
    )
    if errors or failures:
        return Outcome.ERROR if errors else Outcome.FAILED
    return Outcome.SKIPPED if skipped >= max(tests, 1) else None


def _judge(element: Element, claimed: Outcome | None) -> tuple[Outcome, Detail | None]:
    for skip in element.findall("skip"):
        skip.tag = "skipped"
    results = TestCase.fromelem(element).result
    faults = [result for result in results if isinstance(result, (Failure, Error))]
    skips = [result for result in results if isinstance(result, Skipped)]
    skip_reason = (skips[0].message or "") if skips else ""

    if skip_reason == EXPECTED_FAILURE:
        return Outcome.SKIPPED, Detail(message=skip_reason)
    if faults:
        failed = any(isinstance(fault, Failure) for fault in faults)
        # ReTestItems writes <error> for failed assertions too, and counts them apart in attributes.
        failed |= claimed is Outcome.FAILED and "failures" in element.attrib
        outcome = Outcome.FAILED if failed else Outcome.ERROR
    elif claimed is not None and claimed in FAILING:
        outcome = claimed
    elif skip_reason == _CTEST_SKIP_PATTERN and "[  FAILED  ]" in element.findtext(
        "system-out", ""
    ):
        outcome = Outcome.FAILED  # a GoogleTest fixture failed, and so skipped its test
    elif _ctest_could_not_run(element, skip_reason):
        outcome = Outcome.ERROR
    elif skips or claimed:
        unexplained = "disabled" if element.get("status") in ("disabled", "notrun") else ""
        return Outcome.SKIPPED, _skip_detail(
            skip_reason or unexplained, skips[0].text or "" if skips else ""
        )
    else:
        outcome = Outcome.PASSED

    told = [(result.message or "", result.text or "") for result in faults or skips]
    retries = [child for child in element if child.tag in _RETRIES]
    retold = [
        (retry.get("message", ""), retry.findtext("stackTrace") or retry.text or "")
        for retry in retries
    ]
    attempts = [
        Attempt(outcome=_RETRIES[retry.tag], message=_message(*words))
        for retry, words in zip(retries, retold, strict=True)
    ]
    if outcome is not Outcome.PASSED:
        first = (
            [Attempt(outcome=outcome, message=_message(*told[0]) if told else "")]
            if attempts
            else []
        )
        return outcome, _failure_detail(element, told, (*first, *attempts))
    if attempts:
        return Outcome.FLAKY, _failure_detail(
            element, retold, (*attempts, Attempt(outcome=Outcome.PASSED))
        )
    return outcome, None


def _ctest_could_not_run(element: Element, reason: str) -> bool:
    """CTest writes <skipped> both for a test that asked for it and for one that it lists as failed."""
    if (
        element.get("status") != "notrun"
        or not reason
        or reason.upper().startswith(("SKIP", "DISABLED"))
    ):
        return False
    return reason.startswith(_CTEST_COULD_NOT_RUN) or element.get("name") == element.get(
        "classname"
    )


@lru_cache(maxsize=1024)
def _skip_detail(attribute: str, body: str) -> Detail | None:
    message = _message(attribute, body)
    return Detail(message=message) if message else None


def _message(attribute: str, body: str) -> str:
    message = readable(attribute)
    if message.lower() in _SAYS_NOTHING:
        message = readable(body) or message
    elif message == "collection failure" and body.strip():
        message += ": " + readable(body.strip().rpartition("\n")[2].removeprefix("E "))
    elif (place := _ENDS_IN_PLACE.search(message[-300:])) and place[1] in body:
        # nextest and ReTestItems say only where; what went wrong follows that place in the body.
        following = readable(body.partition(place[1])[2].partition("\n")[2])
        message = f"{message}\n{_AFTERWORD.split(following)[0]}".strip()
    return shorten(message, limits.MESSAGE_CHARS)


def _failure_detail(
    element: Element, told: Sequence[tuple[str, str]], attempts: tuple[Attempt, ...]
) -> Detail:
    message = _message(*told[0]) if told else ""
    bodies = [readable(body if body.strip() else attribute) for attribute, body in told]
    printed = [readable(child.text or "") for child in element if child.tag in _OUTPUTS]
    if message.lower() in _SAYS_NOTHING:
        message = "\n".join(printed).strip()[-_LAST_WORDS:] or message
    output = shorten("\n\n".join(part for part in (*bodies, *printed) if part), limits.OUTPUT_CHARS)
    file, line = element.get("file", ""), tally(element.get("line"))
    if place := _PLACE.match(message) or _PLACE.search(
        bodies[0][: limits.OUTPUT_CHARS] if bodies else ""
    ):
        file, line = place[1], int(place[2])
    return Detail(
        message=intern(message),
        output="" if output == message else intern(output),
        file=readable(file),
        line=line,
        attempts=attempts,
    )
