"""Reading a project's build files, and what CMake's and Make's alike say that it needs."""

import re
from collections.abc import Sequence
from pathlib import Path

from orchestrator.project.detect.proposal import SuiteSettings
from orchestrator.support.frozen import frozen

# A toolkit that is named by its path, and so is the same in every cell.
FIXED_TOOLKIT = r"/(?:usr/local|opt)/cuda[\w.-]*"
FIXED_NVCC = f"{FIXED_TOOLKIT}/bin/nvcc"

_COMMENT = re.compile(r"(^|[ \t]+)#.*", re.MULTILINE)
_CXX_STANDARD = re.compile(r"(?:std[= ](?:c|gnu)\+\+|_STANDARD\s+)(\d\d)")
# For each value of a suite's `libraries`, what shows that a project links it.
_LIBRARY_PATTERNS = {
    "cublas": "cublas",
    "cusparse": "cusparse",
    "cusolver": "cusolver",
    "cufft": "cufft",
    "curand": "curand",
    "nvrtc": "nvrtc",
    "nvjpeg": "nvjpeg",
    "npp": r"(::|-l)npp",
    "driver": r"cuda_driver|-lcuda\b",
}


def read_without_comments(folder: Path, *names: str) -> str:
    """The text of those of the files that exist, joined, without their `#` comments."""
    texts = []
    for name in names:
        path = folder / name
        if path.is_file():
            texts.append(path.read_text(encoding="utf-8-sig", errors="replace"))
    return _COMMENT.sub("", "\n".join(texts))


def dependency_settings(build_text: str, packages: Sequence[str]) -> SuiteSettings:
    """A suite's `packages`, and the `libraries` that its build files name. Neither is empty."""
    settings: SuiteSettings = {}
    if packages:
        settings["packages"] = list(packages)
    for library, pattern in _LIBRARY_PATTERNS.items():
        if re.search(pattern, build_text, re.IGNORECASE):
            settings.setdefault("libraries", []).append(library)
    return settings


def googletest_packages(build_text: str) -> list[str]:
    """GoogleTest and, if it is used, gMock, in releases that accept the project's C++ standard."""
    standards = _CXX_STANDARD.findall(build_text)
    limit = ""
    if "11" in standards:
        limit = "<1.13"
    elif "14" in standards:
        limit = "<1.17"
    packages = [f"gtest{limit}"]
    if "gmock" in build_text.lower():
        packages.append(f"gmock{limit}")
    return packages


@frozen
class NvccGuard:
    """What fails a build that would use an nvcc other than the cell's. It may be empty."""

    commands: Sequence[str] = ()
    notes: tuple[str, ...] = ()


def nvcc_guard(build_text: str) -> NvccGuard:
    """The guard against an nvcc that the text names by its path.

    Without containers that path is the host's toolkit, and every cell would test that one.
    """
    match = re.search(FIXED_NVCC, build_text)
    if not match:
        return NvccGuard()
    nvcc = match[0]
    error = f"error: the project names {nvcc}, which is not the nvcc of this cell"
    command = f'[ {nvcc} -ef "$(command -v nvcc)" ] || {{ echo "{error}"; exit 1; }}'
    note = f"the project names {nvcc}, so its build fails in a cell whose nvcc is elsewhere"
    return NvccGuard(commands=[command], notes=(note,))
