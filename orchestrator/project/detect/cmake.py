"""Suites for a CMake project with CTest."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from orchestrator.project.detect.proposal import (
    Proposal,
    as_script,
    compiler_guard,
    googletest,
    read_text,
    suite_needs,
)
from orchestrator.support.text import safe_name

_ENABLES_TESTING = re.compile(r"enable_testing\s*\(|include\s*\(\s*CTest\s*\)", re.I)
_TEST_OPTION = re.compile(
    r"(^|_)(UNIT)?TEST(S|ING)?$|(USE|WITH|ENABLE|BUILD)_(CUDA|GPU)$|(^|_)CUDA$", re.I
)
_NEGATION = re.compile(r"(^|_)(NO|DISABLE|SKIP|WITHOUT|INSTALL)_", re.I)
_CMAKE_PACKAGES = {
    "benchmark": "benchmark",
    "boost": "libboost-devel",
    "catch2": "catch2",
    "doctest": "doctest",
    "eigen3": "eigen",
    "fmt": "fmt",
    "nlohmann_json": "nlohmann_json",
    "spdlog": "spdlog",
    "zlib": "zlib",
}


def propose_cmake(folder: Path, names: Sequence[str], proposal: Proposal) -> None:
    scripts = {
        name: read_text(folder, [name])
        for name in names
        if name.endswith(("CMakeLists.txt", ".cmake"))
    }
    roots = _ctest_folders(scripts)
    if not roots:
        proposal.notes.append(
            "CMakeLists.txt has no tests for CTest; add enable_testing() and add_test()"
        )
        return
    text = "\n".join(scripts.values())
    found = {name.lower() for name in re.findall(r"find_package\s*\(\s*(\w+)", text, re.I)}
    packages = ["cmake", *(package for name, package in _CMAKE_PACKAGES.items() if name in found)]
    packages += googletest(text) if "gtest" in found else []
    packages += ["git"] if re.search("GIT_REPOSITORY|CPMAddPackage", text) else []
    compiler = re.search(r"set\s*\(\s*CMAKE_CUDA_COMPILER\s[^)]*", text, re.I)
    yields = compiler and re.search(r"NOT\s+(DEFINED\s+)?CMAKE_CUDA_COMPILER\b", text)
    switches = _cmake_switches(text) + (["-DCMAKE_CUDA_COMPILER=nvcc"] if yields else [])
    guard = compiler_guard(compiler[0], proposal) if compiler and not yields else []
    if (
        re.search(r"CUDA_ARCHITECTURES\s+\"?native", text)
        and "DEFINED CMAKE_CUDA_ARCHITECTURES" not in text
    ):
        proposal.notes.append(
            "builds have no GPU, so the architecture `native` cannot be found; leave it unset"
        )
    build = as_script(
        [*guard, " ".join(["cmake -S . -B build", *switches]), 'cmake --build build -j "$JOBS"']
    )
    for root in roots:
        proposal.suites["ctest" if len(roots) == 1 else safe_name(root)] = {
            **suite_needs(text, packages),
            "build": build,
            "workdir": os.path.normpath(f"build/{root}"),
            "run": "ctest",
            "framework": "ctest",
        }


def _ctest_folders(scripts: dict[str, str]) -> list[str]:
    """CTest sees only the tests at and below a folder that enables testing."""
    enabling = [name for name, text in scripts.items() if _ENABLES_TESTING.search(text)]
    folders = {os.path.dirname(name) for name in enabling if name.endswith("CMakeLists.txt")}
    if "" in folders or (enabling and not folders):
        return [""]
    return sorted(
        each for each in folders if not any(each.startswith(f"{other}/") for other in folders)
    )


def _cmake_switches(text: str) -> list[str]:
    """Tests or CUDA that stayed switched off would make a pass mean nothing."""
    options = dict.fromkeys(re.findall(r"option\s*\(\s*(\w+)", text, re.I))
    switches = [
        f"-D{name}=ON"
        for name in options
        if _TEST_OPTION.search(name) and not _NEGATION.search(name)
    ]
    if "CMAKE_CUDA_ARCHITECTURES" in text:
        switches.append('-DCMAKE_CUDA_ARCHITECTURES="$CUDAARCHS"')
    if re.search(
        r"cmake_minimum_required\s*\(\s*VERSION\s+(2|3\.[0-4])\b|FetchContent", text, re.I
    ):
        switches.append(
            "-DCMAKE_POLICY_VERSION_MINIMUM=3.5"
        )  # CMake 4 refuses older projects without it
    return switches
