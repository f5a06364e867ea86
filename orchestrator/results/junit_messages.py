"""The words of a JUnit failure or skip: its message, its output and its place in the source."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from sys import intern
from xml.etree.ElementTree import Element

from orchestrator.model.results import Attempt, Detail
from orchestrator.results import junit_dialects as dialects
from orchestrator.results.xml_stream import ESCAPE_STAND_IN
from orchestrator.support import limits
from orchestrator.support.text import printable, shorten

# Messages that give no cause, in lower case.
_EMPTY_MESSAGES = frozenset(
    {"", "failed", "failure", "error", "exception", "unexpected exception", "skipped"}
)
_OUTPUT_CHARS_AS_MESSAGE = 1000
_LONGEST_PLACE = 300
_LONGEST_COUNT = 18

_FILE_AND_LINE = re.compile(
    r"^((?:[A-Za-z]:)?[^\s:]{1,300}\.\w{1,4}):([0-9]{1,9})(?::|$)", re.MULTILINE
)
_ENDS_WITH_PLACE = re.compile(r" at (\S+:[0-9]+)\Z")
_AFTER_THE_CAUSE = re.compile(r"^ *(?:note: |Stacktrace:|(?:No )?Captured [Ll]ogs)", re.MULTILINE)

_PYTEST_COLLECTION_FAILED = "collection failure"
_PYTEST_SUBTEST_COUNT = re.compile(r"contains [0-9]+ failed subtests?")
_PYTEST_STAGE = re.compile(r'failed on (?:setup|teardown) with "')
# pytest starts the lines of the error with `E`, and the failing line of source with `>`.
_PYTEST_ERROR_LINE = re.compile(r"^E {3,}(.*)", re.MULTILINE)
# A frame of a Python traceback, and the source that is indented below it.
_PYTHON_FRAME = re.compile(r'^( +)File ".*", line [0-9]+.*\n(?:\1 .*\n)*', re.MULTILINE)
_PYTHON_TRACEBACK = "Traceback (most recent call last):\n"
# An excerpt with numbered lines, as Jest, Vitest and compilers print: `> 12 | f(x)`, `   | ^`.
_NUMBERED_SOURCE = re.compile(r"^ *(?:> *)?[0-9]+ ?\|.*\n?(?: *\| *[\^~]+ *\n?)?", re.MULTILINE)
_POINTER_INTO_SOURCE = re.compile(r"^ *(?:> *[0-9]+ ?\||\| *\^)", re.MULTILINE)


@dataclass(frozen=True, slots=True, kw_only=True)
class ResultText:
    """What one <failure>, <error> or <skipped> element says."""

    attribute: str  # its `message`
    body: str


def readable(text: str) -> str:
    """The text without colour codes, which pytest spells out as `#x1B`."""
    text = text.replace(ESCAPE_STAND_IN, "\x1b").replace("#x1B[", "\x1b[")
    if not text.isprintable():
        text = printable(text)
    return text.strip()


def read_count(text: str | None) -> int:
    """An attribute that counts something. `true` counts as one, and anything else as none."""
    if text and text.isdecimal() and len(text) <= _LONGEST_COUNT:
        return int(text)
    return int(text == "true")


def message_of(text: ResultText) -> str:
    """The cause that an element gives, without the source that a traceback quotes."""
    message = readable(text.attribute)
    if message.lower() in _EMPTY_MESSAGES:
        message = _without_source(readable(text.body)) or message
    elif message == _PYTEST_COLLECTION_FAILED and text.body.strip():
        last_line = text.body.strip().rpartition("\n")[2]
        message += ": " + readable(last_line.removeprefix("E "))
    elif (stage := _PYTEST_STAGE.match(message)) and _PYTEST_ERROR_LINE.search(message):
        cause = _without_source(message[stage.end() :].removesuffix('"'))
        message = f'{stage[0]}{cause}"'
    else:
        message = _with_cause_from_body(_without_python_frames(message), text.body)
    return shorten(message, limits.MESSAGE_CHARS)


def _without_source(body: str) -> str:
    if error_lines := _PYTEST_ERROR_LINE.findall(body):
        return "\n".join(error_lines).strip()
    if _POINTER_INTO_SOURCE.search(body):
        body = _NUMBERED_SOURCE.sub("", body).strip()
    return _without_python_frames(body)


def _without_python_frames(text: str) -> str:
    if _PYTHON_TRACEBACK not in text:
        return text
    return _PYTHON_FRAME.sub("", text.replace(_PYTHON_TRACEBACK, "")).strip()


def _with_cause_from_body(message: str, body: str) -> str:
    """nextest and ReTestItems say only where. What went wrong follows that place in the body."""
    place = _ENDS_WITH_PLACE.search(message[-_LONGEST_PLACE:])
    if not place or place[1] not in body:
        return message
    after_place = body.partition(place[1])[2]
    following_lines = readable(after_place.partition("\n")[2])
    cause = _AFTER_THE_CAUSE.split(following_lines)[0]
    return f"{message}\n{cause}".strip()


@lru_cache(maxsize=1024)
def skip_detail(attribute: str, body: str = "") -> Detail | None:
    """A skip's reason. Many tests give the same one, and share one value."""
    message = message_of(ResultText(attribute=attribute, body=body))
    return Detail(message=message) if message else None


def failure_detail(
    case: Element, failures: Sequence[ResultText], attempts: tuple[Attempt, ...] = ()
) -> Detail:
    """All that a <testcase> says of its failures. The first one gives the message and place."""
    printed = []
    for child in case:
        if child.tag in dialects.OUTPUT_TAGS:
            printed.append(readable(child.text or ""))
    bodies = []
    for failure in failures:
        bodies.append(readable(failure.body) or readable(failure.attribute))
    output = shorten("\n\n".join(filter(None, bodies + printed)), limits.OUTPUT_CHARS)

    messages = _own_messages(failures, last_output="\n".join(printed).strip())
    file, line = _place(case, messages[0], bodies)
    detail = Detail(
        message=intern(messages[0]),
        output="" if output == messages[0] else intern(output),
        file=file,
        line=line,
        attempts=attempts,
    )
    attempt_messages = [attempt.message for attempt in attempts if attempt.message]
    return with_failures(detail, messages + attempt_messages)


def _own_messages(failures: Sequence[ResultText], last_output: str) -> list[str]:
    """A message for each failure, and at least one. Where there is none, the output serves."""
    last_output = last_output[-_OUTPUT_CHARS_AS_MESSAGE:]
    messages: list[str] = []
    for failure in failures:
        message = message_of(failure)
        if messages and _PYTEST_SUBTEST_COUNT.fullmatch(message):
            continue  # it only sums up the failures before it
        if message.lower() in _EMPTY_MESSAGES:
            message = last_output or message
        messages.append(message)
    return messages or [last_output]


def _place(case: Element, message: str, bodies: Sequence[str]) -> tuple[str, int]:
    place = _FILE_AND_LINE.match(message)
    if not place and bodies:
        place = _FILE_AND_LINE.search(bodies[0][: limits.OUTPUT_CHARS])
    if place:
        return readable(place[1]), int(place[2])
    return readable(case.get("file", "")), read_count(case.get("line"))


def with_failures(detail: Detail, messages: Iterable[str]) -> Detail:
    """The detail with each distinct message as a failure, if there are several."""
    distinct = tuple(dict.fromkeys(messages))
    if len(distinct) < 2:
        return detail
    over_the_limit = max(0, len(distinct) - limits.FAILURES_PER_TEST)
    return replace(
        detail,
        failures=distinct[: limits.FAILURES_PER_TEST],
        failures_left_out=detail.failures_left_out + over_the_limit,
    )
