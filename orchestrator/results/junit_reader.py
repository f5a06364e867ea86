"""Reads the JUnit files of one suite in one cell."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from orchestrator.model.results import Case
from orchestrator.results.junit_file import JUnitFile, read_file
from orchestrator.results.junit_names import keep_apart
from orchestrator.support import limits
from orchestrator.support.text import one_line
from orchestrator.support.versions import natural_key


@dataclass(frozen=True, slots=True, kw_only=True)
class JUnitReport:
    """The tests in some JUnit files, each with an id of its own."""

    cases: list[Case]
    problems: list[str]  # each names a file; with any, results may be missing


def read_junit(paths: Sequence[Path]) -> JUnitReport:
    """The tests in these files. A bad file is a problem in the report, never an exception."""
    if len(paths) > limits.JUNIT_FILES:
        problem = f"{len(paths):,} JUnit files are over the limit of {limits.JUNIT_FILES:,}"
        return JUnitReport(cases=[], problems=[problem])
    return combine([read_file(path) for path in dict.fromkeys(paths)])


def combine(files: Sequence[JUnitFile]) -> JUnitReport:
    """One report, which does not depend on the order in which the files were given."""
    names_repeat = len({file.path.name for file in files}) < len(files)
    cases: list[Case] = []
    groups: list[str] = []
    problems = []
    for file in sorted(files, key=lambda file: natural_key(file.path.as_posix())):
        cases += file.cases
        groups += file.groups
        name = file.path.name
        if names_repeat:
            name = Path(file.path.parent.name, name).as_posix()
        for problem in file.problems:
            problems.append(one_line(f"{name} {problem}"))
    return JUnitReport(cases=keep_apart(cases, groups), problems=problems)
