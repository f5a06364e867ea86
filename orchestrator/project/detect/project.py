"""Tells which kinds of project a folder holds."""

import re
from pathlib import Path

from orchestrator.build.selection import select
from orchestrator.project.detect.cmake import propose_cmake
from orchestrator.project.detect.make import propose_make
from orchestrator.project.detect.proposal import VENDORED, Proposal, read_text
from orchestrator.project.detect.pytest import propose_pytest


def propose(folder: Path, containers: bool = True) -> Proposal:
    names = [
        n
        for n in select(folder, (), for_build=True)
        if not VENDORED.search(n) and (folder / n).is_file()
    ]
    proposal = Proposal()
    if "CMakeLists.txt" in names:
        propose_cmake(folder, names, proposal)
    makefile = next((name for name in ("GNUmakefile", "makefile", "Makefile") if name in names), "")
    if makefile and not proposal.suites:
        propose_make(folder, makefile, proposal)
    candidates = [name for name in names if re.search(r"(^|/)(test_[^/]*|[^/]*_test)\.py$", name)]
    if any(re.search(r"def test", read_text(folder, [name])) for name in candidates):
        propose_pytest(folder, containers, proposal)
    return proposal
