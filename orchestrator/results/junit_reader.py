"""Reads JUnit files. A bad file is a problem to report, never an exception."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from operator import itemgetter
from pathlib import Path
from xml.etree.ElementTree import Element

from orchestrator.model.outcomes import FAILING, Outcome
from orchestrator.model.results import Case
from orchestrator.results.junit_case import EXPECTED_FAILURE, read_case, readable, tally
from orchestrator.results.junit_names import fold_attempts, keep_apart
from orchestrator.results.xml_stream import CUT_OFF, BadFile, NotJUnit, batches
from orchestrator.support import limits
from orchestrator.support.text import count, one_line, shorten
from orchestrator.support.versions import natural_key

# In this order, they give pytest away even when `junit_suite_name` is set.
_PYTEST_ATTRIBUTES = [
    "name",
    "errors",
    "failures",
    "skipped",
    "tests",
    "time",
    "timestamp",
    "hostname",
]
_RETESTITEMS_ID = "properties/property[@name='dd_tags[test.id]']"


@dataclass(frozen=True, slots=True)
class JUnitReport:
    cases: list[Case]
    problems: list[str]  # any problem means that results may be missing


@dataclass(slots=True)
class JUnitFile:
    """One file's tests, before those that share a name are told apart."""

    path: Path
    cases: list[Case] = field(default_factory=list)
    groups: list[str] = field(default_factory=list)  # for each case, its <testsuite>'s name
    problems: list[str] = field(
        default_factory=list
    )  # each completes a sentence that starts with the file's name
    foreign_root: str = ""  # the root element of XML that is not JUnit


def read_junit(paths: Sequence[Path]) -> JUnitReport:
    """The files of one suite in one cell."""
    if len(paths) > limits.JUNIT_FILES:
        return JUnitReport(
            [], [f"{len(paths):,} JUnit files are over the limit of {limits.JUNIT_FILES:,}"]
        )
    return combine([read_file(path) for path in dict.fromkeys(paths)])


def combine(files: Sequence[JUnitFile]) -> JUnitReport:
    files = sorted(files, key=lambda file: natural_key(file.path.as_posix()))
    cases = list(chain.from_iterable(file.cases for file in files))
    groups = list(chain.from_iterable(file.groups for file in files))
    names_repeat = len({file.path.name for file in files}) < len(files)
    problems = [
        one_line(
            f"{Path(*file.path.parts[-2:]).as_posix() if names_repeat else file.path.name} {problem}"
        )
        for file in files
        for problem in file.problems
    ]
    return JUnitReport(keep_apart(cases, groups), problems)


def read_file(path: Path) -> JUnitFile:
    reading = _Reading(JUnitFile(path))
    try:
        if path.stat().st_size > limits.JUNIT_BYTES:
            raise BadFile(
                f"is over the limit of {limits.JUNIT_BYTES // limits.MIB} MiB for a JUnit file"
            )
        if not path.is_file():
            raise BadFile("is not a plain file")
        for suites, elements in batches(path):
            reading.add(suites, elements)
    except BadFile as problem:
        reading.file.problems.append(str(problem))
        reading.file.foreign_root = problem.root if isinstance(problem, NotJUnit) else ""
    except OSError as error:
        reading.file.problems.append(f"cannot be read: {error.strerror}")
    return reading.finish()


@dataclass(slots=True)
class _Reading:
    file: JUnitFile
    scopes: list[Hashable | None] = field(default_factory=list)
    failures_claimed: int = 0
    interrupted: bool = False

    def add(self, suites: tuple[Element, ...], elements: list[Element]) -> None:
        suite = suites[-1]
        group = readable(suite.get("name", ""))
        claimed = tally(suite.get("failures")) + tally(suite.get("errors"))
        self.failures_claimed = max(self.failures_claimed, claimed)
        from_pytest = (
            group == "pytest"
            or suites[0].get("name") == "pytest tests"
            or list(suite.attrib) == _PYTEST_ATTRIBUTES
        )
        scope = suite if from_pytest else None
        cases, scopes = self.file.cases, self.scopes
        last = elements[-1] if elements else suite
        if (
            last.tag == "testcase"
            and CUT_OFF in last.attrib
            and read_case(last).outcome not in FAILING
        ):
            elements = elements[:-1]  # its failure may be in the part that is missing
        for element in elements:
            if element.tag == "testcase":
                case = read_case(element)
            elif element.tag in ("error", "failure"):
                holder = Element("testcase")
                holder.append(element)
                case = read_case(holder)
            else:
                if (
                    element.tag != "properties"
                    and suite.get("tests") == "1"
                    and self.file.groups[-1:] == [group]
                ):
                    self._lend_output(element)
                continue
            if not (case.name or case.classname):
                if case.outcome not in FAILING:
                    self.interrupted |= case.outcome is Outcome.PASSED
                    continue
                # A class that did not load, or a failed SetUpTestSuite.
                case = case._replace(classname=group or "(no name)")
            cases.append(case)
            scopes.append(_item_id(element) if scope is None and len(element) else scope)
        self.file.groups += [group] * (len(cases) - len(self.file.groups))

    def _lend_output(self, element: Element) -> None:
        """Bazel puts a target's log beside its only test."""
        case = self.file.cases[-1]
        if case.outcome in FAILING and case.detail:
            output = shorten(
                readable(f"{case.detail.output}\n{element.text or ''}"), limits.OUTPUT_CHARS
            )
            self.file.cases[-1] = case._replace(detail=replace(case.detail, output=output))

    def finish(self) -> JUnitFile:
        file = self.file
        if self.interrupted:
            file.problems.append("is from an interrupted run: a test started and left no result")
        if self.failures_claimed and not file.problems and not any(map(_shows_failure, file.cases)):
            file.problems.append(
                f"counts {count(self.failures_claimed, 'failure')}, but none of its tests shows one"
            )
        has_attempts = self.scopes.count(None) < len(self.scopes)
        if has_attempts and len(set(map(itemgetter(0, 1), file.cases))) < len(file.cases):
            folded = fold_attempts(file.cases, self.scopes)
            file.cases, file.groups = (
                list(folded.values()),
                [file.groups[position] for position in folded],
            )
        return file


def _item_id(element: Element) -> str | None:
    if "tests" not in element.attrib:
        return None
    found = element.find(_RETESTITEMS_ID)
    return None if found is None else found.get("value")


def _shows_failure(case: Case) -> bool:
    if case.outcome is Outcome.SKIPPED:
        return case.detail is not None and case.detail.message == EXPECTED_FAILURE
    return case.outcome is not Outcome.PASSED
