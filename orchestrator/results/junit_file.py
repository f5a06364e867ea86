"""Reads one JUnit file. A bad file is a problem to report, never an exception."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from operator import itemgetter
from pathlib import Path
from xml.etree.ElementTree import Element

from orchestrator.model.outcomes import FAILING, Outcome
from orchestrator.model.results import Case
from orchestrator.results import junit_dialects as dialects
from orchestrator.results.junit_case import read_case
from orchestrator.results.junit_messages import read_count, readable
from orchestrator.results.junit_repeats import one_pytest_test, one_retried_test
from orchestrator.results.xml_stream import CUT_OFF, BadFile, Batch, NotJUnit, read_batches
from orchestrator.support import limits
from orchestrator.support.text import count, shorten

_RETESTITEMS_ID = f"properties/property[@name='{dialects.RETESTITEMS_ID_PROPERTY}']"
_CLASSNAME_AND_NAME = itemgetter(0, 1)  # of a `Case`, and faster than its attributes

# Entries of one name and one scope are the same test. The scope is pytest's <testsuite>, or the
# id that ReTestItems gives a test. Other producers have none: each of their entries is a test.
_Scope = Element | str | None


@dataclass(frozen=True, slots=True, kw_only=True)
class JUnitFile:
    """One file's tests, before those that share a name are told apart."""

    path: Path
    cases: Sequence[Case]
    groups: Sequence[str]  # for each case, its <testsuite>'s name
    problems: Sequence[str]  # each follows the file's name in a sentence
    foreign_root: str = ""  # the root element of XML that is not JUnit


def read_file(path: Path) -> JUnitFile:
    """All the tests that can be read from the file, and what is wrong with it."""
    entries = _Entries()
    problems = []
    foreign_root = ""
    try:
        _check_size(path)
        for batch in read_batches(path):
            entries.add(batch)
    except NotJUnit as error:
        problems.append(str(error))
        foreign_root = error.root_tag
    except BadFile as error:
        problems.append(str(error))
    except OSError as error:
        problems.append(f"cannot be read: {error.strerror}")

    if entries.interrupted:
        problems.append("is from an interrupted run: a test started and left no result")
    if entries.failures_claimed and not problems and not any(map(_shows_failure, entries.cases)):
        failures = count(entries.failures_claimed, "failure")
        problems.append(f"counts {failures}, but none of its tests shows one")
    entries.join_repeats()
    return JUnitFile(
        path=path,
        cases=entries.cases,
        groups=entries.groups,
        problems=problems,
        foreign_root=foreign_root,
    )


def _check_size(path: Path) -> None:
    if path.stat().st_size > limits.JUNIT_BYTES:
        mebibytes = limits.JUNIT_BYTES // limits.MIB
        raise BadFile(f"is over the limit of {mebibytes} MiB for a JUnit file")
    if not path.is_file():
        raise BadFile("is not a plain file")


def _shows_failure(case: Case) -> bool:
    if case.outcome is Outcome.SKIPPED and case.detail is not None:
        return case.detail.message == dialects.CATCH2_EXPECTED_FAILURE
    return case.outcome not in (Outcome.PASSED, Outcome.SKIPPED)


class _Entries:
    """The entries of a file so far, as three lists of one length, and what its suites claim."""

    def __init__(self) -> None:
        self.cases: list[Case] = []
        self.groups: list[str] = []
        self._scopes: list[_Scope] = []
        self.failures_claimed = 0
        self.interrupted = False

    def add(self, batch: Batch) -> None:
        suite = batch.suite
        group = readable(suite.get("name", ""))
        claimed = read_count(suite.get("failures")) + read_count(suite.get("errors"))
        self.failures_claimed = max(self.failures_claimed, claimed)
        pytest_suite = suite if _is_from_pytest(batch) else None

        for element in _without_cut_off_pass(batch.elements):
            if element.tag == "testcase":
                case = read_case(element)
            elif element.tag in ("error", "failure"):
                case = _case_for_stray_failure(element)
            else:
                if element.tag in dialects.OUTPUT_TAGS and suite.get("tests") == "1":
                    self._add_output_to_last(element, group)
                continue
            if not (case.name or case.classname):
                if not self._is_nameless_test(element, case, pytest_suite is not None):
                    continue
                case = case._replace(classname=group or "(no name)")
            scope: _Scope = pytest_suite
            if scope is None and len(element):
                scope = _retestitems_id(element)
            self.cases.append(case)
            self.groups.append(group)
            self._scopes.append(scope)

    def _is_nameless_test(self, element: Element, case: Case, from_pytest: bool) -> bool:
        """Whether an entry without a name deserves a row. It may instead mark an interrupt."""
        if case.outcome in FAILING:
            return True  # a class that did not load, or a failed SetUpTestSuite
        if from_pytest or "name" not in element.attrib:
            self.interrupted |= case.outcome is Outcome.PASSED
            return False
        is_gtest_fixture = "result" in element.attrib
        return not is_gtest_fixture  # else its author gave it an empty name, as Jest allows

    def _add_output_to_last(self, output: Element, group: str) -> None:
        """Bazel puts a target's log beside its only test."""
        if not self.cases or self.groups[-1] != group:
            return
        case = self.cases[-1]
        if case.outcome in FAILING and case.detail:
            joined = readable(f"{case.detail.output}\n{output.text or ''}")
            detail = replace(case.detail, output=shorten(joined, limits.OUTPUT_CHARS))
            self.cases[-1] = case._replace(detail=detail)

    def join_repeats(self) -> None:
        """Leaves one entry for each test, in the place of its first."""
        has_scopes = self._scopes.count(None) < len(self._scopes)
        if not has_scopes or len(set(map(_CLASSNAME_AND_NAME, self.cases))) == len(self.cases):
            return
        positions_by_test: dict[object, list[int]] = {}
        for position, (case, scope) in enumerate(zip(self.cases, self._scopes, strict=True)):
            test = position if scope is None else (scope, case.key)
            positions_by_test.setdefault(test, []).append(position)
        tests = list(positions_by_test.values())
        self.cases = list(map(self._joined, tests))
        self.groups = [self.groups[positions[0]] for positions in tests]
        self._scopes = [None] * len(tests)

    def _joined(self, positions: Sequence[int]) -> Case:
        entries = [self.cases[position] for position in positions]
        if len(entries) == 1:
            return entries[0]
        if isinstance(self._scopes[positions[0]], str):
            return one_retried_test(entries)
        return one_pytest_test(entries)


def _is_from_pytest(batch: Batch) -> bool:
    return (
        batch.suite.get("name") == dialects.PYTEST_SUITE_NAME
        or batch.root.get("name") == dialects.PYTEST_ROOT_NAME
        or tuple(batch.suite.attrib) == dialects.PYTEST_SUITE_ATTRIBUTES
    )


def _without_cut_off_pass(elements: list[Element]) -> list[Element]:
    """A test that the file ends inside counts only if it failed: its failure may be missing."""
    if not elements:
        return elements
    last = elements[-1]
    if last.tag == "testcase" and CUT_OFF in last.attrib and read_case(last).outcome not in FAILING:
        return elements[:-1]
    return elements


def _case_for_stray_failure(failure: Element) -> Case:
    """Ant writes an <error> directly in the suite whose class did not load."""
    case = Element("testcase")
    case.append(failure)
    return read_case(case)


def _retestitems_id(element: Element) -> str | None:
    if "tests" not in element.attrib:
        return None
    id_property = element.find(_RETESTITEMS_ID)
    if id_property is None:
        return None
    return id_property.get("value")
