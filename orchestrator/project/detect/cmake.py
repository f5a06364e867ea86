"""Suites for a CMake project with CTest."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from orchestrator.project.detect.build_files import (
    NvccGuard,
    dependency_settings,
    googletest_packages,
    nvcc_guard,
    read_without_comments,
)
from orchestrator.project.detect.proposal import Proposal, as_script
from orchestrator.support.text import safe_name

_ENABLES_TESTING = re.compile(r"enable_testing\s*\(|include\s*\(\s*CTest\s*\)", re.IGNORECASE)
_FIND_PACKAGE = re.compile(r"find_package\s*\(\s*(\w+)", re.IGNORECASE)
_FETCHES_WITH_GIT = re.compile("GIT_REPOSITORY|CPMAddPackage")
_SETS_COMPILER = re.compile(r"set\s*\(\s*CMAKE_CUDA_COMPILER\s[^)]*", re.IGNORECASE)
_KEEPS_A_GIVEN_COMPILER = re.compile(r"NOT\s+(DEFINED\s+)?CMAKE_CUDA_COMPILER\b")
_NATIVE_ARCHITECTURE = re.compile(r'CUDA_ARCHITECTURES\s+"?native')
_OPTION = re.compile(r"option\s*\(\s*(\w+)", re.IGNORECASE)
_TEST_OR_CUDA_OPTION = re.compile(
    r"(^|_)(UNIT)?TEST(S|ING)?$|(USE|WITH|ENABLE|BUILD)_(CUDA|GPU)$|(^|_)CUDA$", re.IGNORECASE
)
_OPTION_TO_LEAVE = re.compile(r"(^|_)(NO|DISABLE|SKIP|WITHOUT|INSTALL)_", re.IGNORECASE)
# CMake 4 refuses a project that asks for a version before 3.5, and a fetched one may do so.
_MAY_NEED_OLD_POLICIES = re.compile(
    r"cmake_minimum_required\s*\(\s*VERSION\s+(2|3\.[0-4])\b|FetchContent", re.IGNORECASE
)
# The conda-forge package for each name in `find_package`.
_CONDA_PACKAGES = {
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
_TOP_FOLDER = ""


def propose_cmake(folder: Path, names: Sequence[str]) -> Proposal:
    """A suite for each folder in which CTest finds tests. `names` are the project's files."""
    scripts = {}
    for name in names:
        if name.endswith(("CMakeLists.txt", ".cmake")):
            scripts[name] = read_without_comments(folder, name)
    test_folders = _ctest_folders(scripts)
    if not test_folders:
        note = "CMakeLists.txt has no tests for CTest; add enable_testing() and add_test()"
        return Proposal(notes=(note,))

    text = "\n".join(scripts.values())
    definitions = _definitions(text)
    guard = NvccGuard()
    if compiler_setting := _SETS_COMPILER.search(text):
        if _KEEPS_A_GIVEN_COMPILER.search(text):
            definitions.append("-DCMAKE_CUDA_COMPILER=nvcc")
        else:
            guard = nvcc_guard(compiler_setting[0])
    configure = " ".join(["cmake -S . -B build", *definitions])
    build = as_script([*guard.commands, configure, 'cmake --build build -j "$JOBS"'])

    dependencies = dependency_settings(text, _packages(text))
    suites = {}
    for test_folder in test_folders:
        name = "ctest" if len(test_folders) == 1 else safe_name(test_folder)
        suites[name] = {
            **dependencies,
            "build": build,
            "workdir": os.path.normpath(f"build/{test_folder}"),
            "run": "ctest",
            "framework": "ctest",
        }
    return Proposal(suites=suites, notes=guard.notes + _architecture_notes(text))


def _ctest_folders(scripts: Mapping[str, str]) -> list[str]:
    """The outermost folders that enable testing. CTest sees only the tests at and below one."""
    enabling = [name for name, text in scripts.items() if _ENABLES_TESTING.search(text)]
    if not enabling:
        return []
    folders = {os.path.dirname(name) for name in enabling if name.endswith("CMakeLists.txt")}
    if _TOP_FOLDER in folders or not folders:  # with none, an included script enables it
        return [_TOP_FOLDER]
    outermost: list[str] = []
    for folder in sorted(folders):
        if not any(map(Path(folder).is_relative_to, outermost)):
            outermost.append(folder)
    return outermost


def _packages(text: str) -> list[str]:
    wanted = set(map(str.lower, _FIND_PACKAGE.findall(text)))
    packages = ["cmake"]
    for name, package in _CONDA_PACKAGES.items():
        if name in wanted:
            packages.append(package)
    if "gtest" in wanted:
        packages += googletest_packages(text)
    if _FETCHES_WITH_GIT.search(text):
        packages.append("git")
    return packages


def _definitions(text: str) -> list[str]:
    """The -D flags. Tests or CUDA that stayed switched off would make a pass mean nothing."""
    definitions = []
    for option in dict.fromkeys(_OPTION.findall(text)):
        if _TEST_OR_CUDA_OPTION.search(option) and not _OPTION_TO_LEAVE.search(option):
            definitions.append(f"-D{option}=ON")
    if "CMAKE_CUDA_ARCHITECTURES" in text:
        definitions.append('-DCMAKE_CUDA_ARCHITECTURES="$CUDAARCHS"')
    if _MAY_NEED_OLD_POLICIES.search(text):
        definitions.append("-DCMAKE_POLICY_VERSION_MINIMUM=3.5")
    return definitions


def _architecture_notes(text: str) -> tuple[str, ...]:
    if _NATIVE_ARCHITECTURE.search(text) and "DEFINED CMAKE_CUDA_ARCHITECTURES" not in text:
        return ("builds have no GPU, so the architecture `native` cannot be found; leave it unset",)
    return ()
