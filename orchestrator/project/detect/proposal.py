"""A proposed matrix, and what the kinds of project share in making one."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

VENDORED = re.compile(
    r"(^|/)(\.[^/]+|(third|3rd)[_-]?party|extern(als?)?|vendor|_?deps|submodules|googletest[^/]*|site-packages)/",
    re.I,
)
_LIBRARIES = {
    name: name for name in ("cublas", "cusparse", "cusolver", "cufft", "curand", "nvrtc", "nvjpeg")
}
_LIBRARIES |= {r"(::|-l)npp": "npp", r"cuda_driver|-lcuda\b": "driver"}
FIXED_TOOLKIT = r"/(?:usr/local|opt)/cuda[\w.-]*"


@dataclass
class Proposal:
    suites: dict[str, dict[str, Any]] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    cuda_major: str = ""  # set where the project's dependencies allow only one


def read_text(folder: Path, names: Iterable[str]) -> str:
    paths = (folder / name for name in names)
    text = "\n".join(
        path.read_text(encoding="utf-8-sig", errors="replace") for path in paths if path.is_file()
    )
    return re.sub(r"(?m)(^|[ \t]+)#.*", "", text)


def suite_needs(text: str, packages: list[str]) -> dict[str, list[str]]:
    libraries = [name for pattern, name in _LIBRARIES.items() if re.search(pattern, text, re.I)]
    return {
        key: value for key, value in {"packages": packages, "libraries": libraries}.items() if value
    }


def googletest(text: str) -> list[str]:
    """Its newer releases refuse older C++ standards."""
    standards = set(re.findall(r"(?:std[= ](?:c|gnu)\+\+|_STANDARD\s+)(\d\d)", text))
    limit = "<1.13" if "11" in standards else "<1.17" if "14" in standards else ""
    return [name + limit for name in ("gtest", "gmock") if name == "gtest" or name in text.lower()]


def compiler_guard(text: str, proposal: Proposal) -> list[str]:
    """Without containers, a fixed path is the host's toolkit, and every cell would test that one."""
    fixed = re.search(f"{FIXED_TOOLKIT}/bin/nvcc", text)
    if not fixed:
        return []
    proposal.notes.append(
        f"the project names {fixed[0]}, so its build fails in a cell whose nvcc is elsewhere"
    )
    complaint = f"error: the project names {fixed[0]}, which is not the nvcc of this cell"
    return [f'[ {fixed[0]} -ef "$(command -v nvcc)" ] || {{ echo "{complaint}"; exit 1; }}']


def as_script(commands: Sequence[str]) -> str:
    return commands[0] if len(commands) == 1 else "".join(f"{command}\n" for command in commands)
