"""A suite for a Python project with pytest."""

import os
import re
import shlex
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from orchestrator.project.detect.proposal import (
    Proposal,
    as_script,
    read_text,
)
from orchestrator.support.errors import InputError

_TEST_EXTRAS = ("test", "tests", "testing", "dev")
_BRINGS_CUDA = re.compile(r"(?im)^(torch|jax|tensorflow|nvidia-|cupy\S*\[ctk)")
_CUPY = r"cupy-cuda1[0-9]x"
_CUPY_OF_THE_CELL = "cupy-cuda${MATRIX_CUDA_MAJOR}x"
_ONE_MAJOR = re.compile(r"cupy-cuda(1\d)x\S*?\s*(?:==|~=|.*<)|-cu(1\d)\b|\[cuda(1\d)")
_VENV = ".orchestrate-venv"


def propose_pytest(folder: Path, containers: bool, proposal: Proposal) -> None:
    pyproject = _pyproject(folder)
    project = pyproject.get("project", {})
    lists = [path.relative_to(folder).as_posix() for path in _requirement_lists(folder)]
    read = _with_included(folder, lists)
    wanted = _dependencies(pyproject)
    script = read_text(folder, ["setup.py", "setup.cfg"])
    everything = "\n".join(
        [*wanted, read_text(folder, read), *re.findall(r"[\w-]*cupy.*|torch", script)]
    )
    if pinned := _ONE_MAJOR.search(everything) or re.search(r"cupy-cuda(1\d)x", script):
        proposal.cuda_major = next(filter(None, pinned.groups()))
        proposal.notes.append(
            f"the project's dependencies are for CUDA {proposal.cuda_major}, so only that is tested"
        )

    arguments = [f"-r {shlex.quote(name)}" for name in lists] + [
        shlex.quote(each) for each in wanted
    ]
    install = [f"pip install {' '.join(arguments)}"] if arguments else []
    if install and not pinned:
        install = [
            re.sub(
                _CUPY, _CUPY_OF_THE_CELL, " ".join(["pip install", *map(_expandable, arguments)])
            )
        ]
        if naming_cupy := [name for name in read if re.search(_CUPY, read_text(folder, [name]))]:
            install.insert(0, f'sed -i "s/{_CUPY}/{_CUPY_OF_THE_CELL}/" {shlex.join(naming_cupy)}')

    packages = [f"python={_python(project.get('requires-python', ''))}", "pip", "pytest"]
    suite: dict[str, Any] = {"packages": packages}
    # setup is cached apart from the sources, but it needs containers and cannot see the project itself.
    if install and containers and not re.search(r"(?m)^(-e\s+|--editable\s+)?\.", everything):
        proposal.settings |= {"packages": suite.pop("packages"), "setup": as_script(install)}
        proposal.settings |= {"setup_files": read} if read else {}
        install = []
    if (folder / "setup.py").is_file() or "build-system" in pyproject:
        install += _install_project(pyproject, script)
    elif (folder / "src").is_dir():
        suite["env"] = {"PYTHONPATH": "src"}
    if install:
        venv = [f"python -m venv --system-site-packages {_VENV}", f". {_VENV}/bin/activate"]
        suite["build"] = as_script([*venv, *install])
    suite |= {"run": f"{f'{_VENV}/bin/' * bool(install)}python -m pytest", "framework": "pytest"}
    if _BRINGS_CUDA.search(everything):
        suite["cuda_libraries"] = "bundled"
        proposal.notes.append(
            "a dependency brings its own CUDA libraries, so only what nvcc compiles varies by cell"
        )
    elif "cupy" in everything:
        suite["libraries"] = ["nvrtc", "cublas", "cufft", "curand", "cusolver", "cusparse"]
    proposal.suites["pytest"] = suite


def _pyproject(folder: Path) -> dict[str, Any]:
    path = folder / "pyproject.toml"
    try:
        return (
            tomllib.loads(path.read_text(encoding="utf-8-sig", errors="replace"))
            if path.is_file()
            else {}
        )
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from error


def _requirement_lists(folder: Path) -> list[Path]:
    """Others, such as those for docs or for one CUDA version, are alternatives and may conflict."""
    usual = re.compile(r"([-_./]|requirements|base|common|dev|tests?|testing)+\.txt")
    found = (
        path
        for pattern in ("*.txt", "requirements/*.txt", "test*/*.txt")
        for path in folder.glob(pattern)
    )
    names = {path: path.relative_to(folder).as_posix() for path in found}
    return sorted(
        path for path, name in names.items() if "requirements" in name and usual.fullmatch(name)
    )


def _with_included(folder: Path, lists: Sequence[str]) -> list[str]:
    found = list(lists)
    for name in found:
        for other in re.findall(
            r"(?m)^(?:-[rc]|--requirement|--constraint)[ =]*(\S+)", read_text(folder, [name])
        ):
            path = os.path.normpath(os.path.join(os.path.dirname(name), other))
            found += [path] if path not in found and (folder / path).is_file() else []
    return found


def _dependencies(pyproject: dict[str, Any]) -> list[str]:
    project = pyproject.get("project", {})
    extras, groups = (
        project.get("optional-dependencies", {}),
        pyproject.get("dependency-groups", {}),
    )
    wanted = list(project.get("dependencies", []))
    for table in (extras, groups):
        wanted += next((table[name] for name in _TEST_EXTRAS if name in table), [])
    texts = []
    for each in wanted:
        if isinstance(each, dict):
            wanted += [
                other for other in groups.get(each.get("include-group"), []) if other not in wanted
            ]
        elif own := re.fullmatch(rf"{re.escape(project.get('name', ''))}\[(.*)\]", each):
            wanted += [
                other
                for name in own[1].split(",")
                for other in extras.get(name.strip(), [])
                if other not in wanted
            ]
        else:
            texts.append(each)
    if not any("cupy" in each for each in texts):
        # Projects offer one extra for each major version of CUDA.
        texts += [each for extra in extras.values() for each in extra if re.match(_CUPY, each)][-1:]
    return list(dict.fromkeys(texts))


def _expandable(argument: str) -> str:
    """In double quotes, where the shell is to fill in CuPy's major version."""
    if not re.match(f"'?{_CUPY}", argument):
        return argument
    return '"{}"'.format(shlex.split(argument)[0].replace('"', "'"))


def _python(required: str) -> str:
    oldest = [int(minor) for minor in re.findall(r"(?:>=|==|~=)\s*3\.(\d+)", required)]
    limits = re.findall(r"(<=|==|<)\s*3\.(\d+)", required)
    return f"3.{min([max([12, *oldest]), *(int(minor) - (sign == '<') for sign, minor in limits)])}"


def _install_project(pyproject: dict[str, Any], script: str) -> list[str]:
    needs = " ".join(pyproject.get("build-system", {}).get("requires", [])) + script
    # The image has no git history to take a version from.
    version = (
        "SETUPTOOLS_SCM_PRETEND_VERSION=0.0.0 "
        if re.search(r"setuptools.scm|hatch.vcs", needs)
        else ""
    )
    if "dependencies" in pyproject.get("project", {}):
        flags = "--no-deps -e ."
    else:
        extra = next(
            (name for name in _TEST_EXTRAS if re.search(rf"[\"']{name}[\"']\s*:", script)), ""
        )
        flags = f"-e '.[{extra}]'" if extra else "-e ."
    if (
        "torch.utils" in script
    ):  # an extension must be compiled against the PyTorch that will load it
        return [
            "pip install torch setuptools wheel",
            f"{version}pip install --no-build-isolation {flags}",
        ]
    return [f"{version}pip install {flags}"]
