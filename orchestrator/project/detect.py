"""Looks at a project, and proposes its suites."""

import re
import shlex
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from orchestrator.build.selection import select

_LIBRARIES = {name: name for name in ("cublas", "cusparse", "cusolver", "cufft", "curand", "nvrtc", "nvjpeg")}
_LIBRARIES["cuda_driver|-lcuda\\b"] = "driver"
_BRINGS_CUDA = re.compile(r"^(torch|jax|tensorflow|nvidia-)", re.IGNORECASE)
_ONE_TEST = """if {command}; then result=; else result='<failure message="it failed; see the log"/>'; fi
echo "<testsuite><testcase classname='make' name='{name}'>$result</testcase></testsuite>" >"$RESULTS_DIR/make.xml"
"""


@dataclass
class Proposal:
    suites: dict[str, dict[str, Any]] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def propose(folder: Path) -> Proposal:
    names = list(select(folder, (), for_build=True))
    proposal = Proposal()
    if (folder / "CMakeLists.txt").is_file():
        _cmake(_read(folder, [n for n in names if n.endswith(("CMakeLists.txt", ".cmake"))]), proposal)
    elif makefiles := [name for name in ("GNUmakefile", "Makefile", "makefile") if name in names]:
        _make(_read(folder, makefiles[:1]), proposal)
    if any(re.search(r"(^|/)(test_[^/]*|[^/]*_test)\.py$", name) for name in names):
        _pytest(folder, proposal)
    return proposal


def _read(folder: Path, names: Sequence[str]) -> str:
    text = "\n".join((folder / name).read_text(encoding="utf-8-sig", errors="replace") for name in names)
    return re.sub(r"(?m)^\s*#.*", "", text)


def _needs(text: str, packages: list[str]) -> dict[str, list[str]]:
    libraries = [name for pattern, name in _LIBRARIES.items() if re.search(pattern, text, re.IGNORECASE)]
    return {key: value for key, value in {"packages": packages, "libraries": libraries}.items() if value}


def _cmake(text: str, proposal: Proposal) -> None:
    if not re.search(r"enable_testing|include\s*\(\s*CTest", text, re.IGNORECASE):
        proposal.notes.append("CMakeLists.txt has no tests for CTest; add enable_testing() and add_test()")
        return
    found = {name.lower() for name in re.findall(r"find_package\s*\(\s*(\w+)", text, re.IGNORECASE)}
    packages = ["cmake", *sorted(found & {"gtest", "catch2", "doctest", "fmt"}), *["git"] * ("GIT_REPOSITORY" in text)]
    switches = "".join(f" -D{name}=ON" for name in re.findall(r"option\s*\(\s*(\w*(?:BUILD|ENABLE)_TEST\w*)", text))
    proposal.suites["ctest"] = {
        **_needs(text, packages),
        "build": f'cmake -S . -B build{switches} && cmake --build build -j "$JOBS"',
        "workdir": "build",
        "run": "ctest",
        "framework": "ctest",
    }


def _make(text: str, proposal: Proposal) -> None:
    rules = dict(re.findall(r"(?m)^([\w./-]+)\s*:(?!=)(.*(?:\n\t.*)*)", text))
    target = next((name for name in ("test", "check", "tests", "run") if name in rules), "")
    programs = [
        name
        for name, rule in rules.items()
        if re.search(r"-o\s*(\$@|" + re.escape(name) + ")", rule) and "." not in name
    ]
    uses_gtest = "gtest" in text
    suite: dict[str, Any] = {**_needs(text, ["gtest"] * uses_gtest), "build": 'make -j"$JOBS"'}
    linked = [name for name in programs if "gtest" in rules[name].lower()] or programs
    if uses_gtest and len(linked) == 1:
        suite |= {"build": f'make -j"$JOBS" {linked[0]}', "run": f"./{linked[0]}", "framework": "gtest"}
    elif target or len(programs) == 1:
        name = target or programs[0]
        suite["run"] = _ONE_TEST.format(command=f"./{name}" if name in programs else f"make {name}", name=name)
        proposal.notes.append(f"`{name}` counts as one test; with `framework: gtest` or ctest, each test gets a row")
    else:
        proposal.notes.append("the Makefile has no test or check target")
        return
    proposal.suites["make"] = suite


def _pytest(folder: Path, proposal: Proposal) -> None:
    project = tomllib.loads(_read(folder, ["pyproject.toml"])) if (folder / "pyproject.toml").is_file() else {}
    lists = sorted(path.name for path in folder.glob("requirements*.txt") if "doc" not in path.name)
    extras = project.get("project", {}).get("optional-dependencies", {})
    wanted = [*project.get("project", {}).get("dependencies", []), *extras.get("test", []), *extras.get("tests", [])]
    arguments = [f"-r {shlex.quote(name)}" for name in lists] + [shlex.quote(each) for each in wanted]
    if arguments:
        line = "pip install " + " ".join(arguments)
        # These wheels are named after the toolkit's major version.
        proposal.settings["setup"] = [re.sub(r"(?<= )cupy-cuda1\dx(?= |$)", "cupy-cuda${MATRIX_CUDA_MAJOR}x", line)]
    if lists:
        proposal.settings["setup_files"] = lists
    suite: dict[str, Any] = {
        "packages": ["python=3.12", "pip", "pytest"],
        "run": "python -m pytest",
        "framework": "pytest",
    }
    if (folder / "setup.py").is_file() or ("build-system" in project and (folder / "CMakeLists.txt").is_file()):
        suite["build"] = "python -m venv --system-site-packages .venv && .venv/bin/pip install --no-deps -e ."
        suite["run"] = ".venv/bin/python -m pytest"
    elif (folder / "src").is_dir():
        suite["env"] = {"PYTHONPATH": "src"}
    if any(_BRINGS_CUDA.match(each) for each in [*wanted, *_read(folder, lists).splitlines()]):
        suite["cuda_libraries"] = "bundled"
    proposal.suites["pytest"] = suite
