"""Tells which kinds of project a folder holds, and joins their proposals."""

import re
from collections.abc import Sequence
from pathlib import Path

from orchestrator.build.selection import select
from orchestrator.project.detect.build_files import read_without_comments
from orchestrator.project.detect.cmake import propose_cmake
from orchestrator.project.detect.make import propose_make
from orchestrator.project.detect.proposal import Proposal
from orchestrator.project.detect.pytest import propose_pytest

_MAKEFILE_NAMES = ("GNUmakefile", "makefile", "Makefile")  # in the order in which Make looks
_PYTEST_FILE = re.compile(r"(^|/)(test_[^/]*|[^/]*_test)\.py$")
_HIDDEN_OR_VENDORED_FOLDER = re.compile(
    r"(^|/)(\.[^/]+|(third|3rd)[_-]?party|extern(als?)?|vendor|_?deps|submodules"
    r"|googletest[^/]*|site-packages)/",
    re.IGNORECASE,
)


def propose(folder: Path, containers: bool = True) -> Proposal:
    """Suites for the project's own tests. `containers` says whether its cells will run in them."""
    names = _own_files(folder)
    proposal = Proposal()
    if "CMakeLists.txt" in names:
        proposal = propose_cmake(folder, names)
    makefiles = [name for name in _MAKEFILE_NAMES if name in names]
    if makefiles and not proposal.suites:
        proposal = proposal.joined_with(propose_make(folder, makefiles[0]))
    if _has_pytest_tests(folder, names):
        proposal = proposal.joined_with(propose_pytest(folder, containers))
    return proposal


def _own_files(folder: Path) -> list[str]:
    """The relative paths of the project's files, without those of its dependencies."""
    names = []
    for name in select(folder, (), for_build=True):
        if not _HIDDEN_OR_VENDORED_FOLDER.search(name) and (folder / name).is_file():
            names.append(name)
    return names


def _has_pytest_tests(folder: Path, names: Sequence[str]) -> bool:
    for name in filter(_PYTEST_FILE.search, names):
        if "def test" in read_without_comments(folder, name):
            return True
    return False
