"""A suite for a Python project with pytest."""

import re
import shlex
from pathlib import Path
from typing import Any

from orchestrator.project.detect.build_files import read_without_comments
from orchestrator.project.detect.proposal import Proposal, SuiteSettings, as_script
from orchestrator.project.detect.python_project import (
    CUPY_WHEEL,
    TEST_EXTRAS,
    PythonProject,
    read_python_project,
)

_VENV = ".orchestrate-venv"
_PREFERRED_PYTHON_MINOR = 12
_CUPY_OF_THE_CELL = "cupy-cuda${MATRIX_CUDA_MAJOR}x"
_CUPY_LIBRARIES = ("nvrtc", "cublas", "cufft", "curand", "cusolver", "cusparse")

_BRINGS_ITS_OWN_CUDA = re.compile(
    r"^(torch|jax|tensorflow|nvidia-|cupy\S*\[ctk)", re.IGNORECASE | re.MULTILINE
)
_FOR_ONE_CUDA_MAJOR = re.compile(
    r"cupy-cuda(1\d)x\S*?\s*(?:==|~=|.*<)"  # a release of CuPy that other majors may lack
    r"|-cu(1\d)\b"
    r"|\[cuda(1\d)"
)
_LOCAL_REQUIREMENT = re.compile(r"^(-e\s+|--editable\s+)?\.", re.MULTILINE)
_VERSION_FROM_GIT = re.compile(r"setuptools.scm|hatch.vcs")
_PYTHON_LOWER_BOUND = re.compile(r"(?:>=|==|~=)\s*3\.(\d+)")
_PYTHON_UPPER_BOUND = re.compile(r"(<=|==|<)\s*3\.(\d+)")


def propose_pytest(folder: Path, containers: bool) -> Proposal:
    """One suite that installs the project and its dependencies, and runs pytest."""
    project = read_python_project(folder)
    requirements = project.requirements_text()
    cuda_major = _only_cuda_major(project, requirements)
    notes = []
    if cuda_major:
        notes.append(
            f"the project's dependencies are for CUDA {cuda_major}, so only that is tested"
        )

    python = _python_version(project.metadata.get("requires-python", ""))
    packages = [f"python={python}", "pip", "pytest"]
    install_dependencies = _dependency_commands(project, cupy_varies=not cuda_major)

    settings: dict[str, Any] = {}
    suite: SuiteSettings = {}
    build = []
    # `setup` is cached apart from the sources, but it needs containers and cannot see them.
    if install_dependencies and containers and not _LOCAL_REQUIREMENT.search(requirements):
        settings = {"packages": packages, "setup": as_script(install_dependencies)}
        if project.all_requirements_files:
            settings["setup_files"] = list(project.all_requirements_files)
    else:
        suite["packages"] = packages
        build += install_dependencies

    if project.is_installable:
        build += _install_commands(project)
    elif (folder / "src").is_dir():
        suite["env"] = {"PYTHONPATH": "src"}
    suite |= _build_and_run(build)

    if _BRINGS_ITS_OWN_CUDA.search(requirements):
        suite["cuda_libraries"] = "bundled"
        notes.append(
            "a dependency brings its own CUDA libraries, so only what nvcc compiles varies by cell"
        )
    elif "cupy" in requirements:
        suite["libraries"] = list(_CUPY_LIBRARIES)

    return Proposal(
        suites={"pytest": suite}, settings=settings, notes=tuple(notes), cuda_major=cuda_major
    )


def _build_and_run(install_commands: list[str]) -> SuiteSettings:
    """What is installed goes into a virtual environment, since cells may share their packages."""
    if not install_commands:
        return {"run": "python -m pytest", "framework": "pytest"}
    enter_venv = [f"python -m venv --system-site-packages {_VENV}", f". {_VENV}/bin/activate"]
    return {
        "build": as_script([*enter_venv, *install_commands]),
        "run": f"{_VENV}/bin/python -m pytest",
        "framework": "pytest",
    }


def _only_cuda_major(project: PythonProject, requirements: str) -> str:
    """The major version of CUDA that the dependencies are tied to; empty if there is none."""
    if tied := _FOR_ONE_CUDA_MAJOR.search(requirements):
        return next(filter(None, tied.groups()))
    if tied := re.search(r"cupy-cuda(1\d)x", project.setup_text):
        return tied[1]  # a name in setup.py cannot be swapped for another
    return ""


def _python_version(requires_python: str) -> str:
    """The preferred Python, or the nearest one that the project allows."""
    minor = _PREFERRED_PYTHON_MINOR
    for lowest in _PYTHON_LOWER_BOUND.findall(requires_python):
        minor = max(minor, int(lowest))
    for sign, bound in _PYTHON_UPPER_BOUND.findall(requires_python):
        highest = int(bound) - 1 if sign == "<" else int(bound)
        minor = min(minor, highest)
    return f"3.{minor}"


def _dependency_commands(project: PythonProject, *, cupy_varies: bool) -> list[str]:
    """The commands that install the dependencies, with each cell's own CuPy if `cupy_varies`."""
    arguments = []
    for name in project.requirements_files:
        arguments += ["-r", shlex.quote(name)]
    for requirement in project.dependencies:
        if cupy_varies and CUPY_WHEEL.match(requirement):
            arguments.append(_cupy_argument(requirement))
        else:
            arguments.append(shlex.quote(requirement))
    if not arguments:
        return []
    install = " ".join(["pip install", *arguments])

    files_with_cupy = []
    for name in project.all_requirements_files:
        if CUPY_WHEEL.search(read_without_comments(project.folder, name)):
            files_with_cupy.append(name)
    if cupy_varies and files_with_cupy:
        substitution = f"s/{CUPY_WHEEL.pattern}/{_CUPY_OF_THE_CELL}/"
        return [f'sed -i "{substitution}" {shlex.join(files_with_cupy)}', install]
    return [install]


def _cupy_argument(requirement: str) -> str:
    """The requirement in double quotes, so that the shell fills in the cell's major version."""
    for_the_cell = CUPY_WHEEL.sub(_CUPY_OF_THE_CELL, requirement)
    return '"' + for_the_cell.replace('"', "'") + '"'


def _install_commands(project: PythonProject) -> list[str]:
    """The commands that install the project itself."""
    pip_install = "pip install"
    build_requirements = project.pyproject.get("build-system", {}).get("requires", [])
    if _VERSION_FROM_GIT.search(" ".join([*build_requirements, project.setup_text])):
        # The image has no git history to take a version from.
        pip_install = f"SETUPTOOLS_SCM_PRETEND_VERSION=0.0.0 {pip_install}"

    arguments = _editable_arguments(project)
    if "torch.utils" in project.setup_text:
        # An extension must be compiled against the PyTorch that will load it.
        return [
            "pip install torch setuptools wheel",
            f"{pip_install} --no-build-isolation {arguments}",
        ]
    return [f"{pip_install} {arguments}"]


def _editable_arguments(project: PythonProject) -> str:
    if "dependencies" in project.metadata:
        return "--no-deps -e ."  # they are installed already
    for extra in TEST_EXTRAS:
        if re.search(rf"[\"']{extra}[\"']\s*:", project.setup_text):
            return f"-e '.[{extra}]'"
    return "-e ."
