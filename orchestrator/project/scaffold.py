"""Writes a project's first matrix, its schema and its workflow. Never replaces a file."""

import json
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from orchestrator.build.packages import OLDEST_TOOLKIT
from orchestrator.build.selection import select
from orchestrator.cuda import compatibility
from orchestrator.cuda.hardware import Hardware
from orchestrator.matrix.settings import json_schema
from orchestrator.model.results import DriverMode
from orchestrator.project.detect.proposal import Proposal
from orchestrator.support import files, versions
from orchestrator.support.errors import InputError

MATRIX = "matrix.yaml"
WORKFLOW = ".github/workflows/gpu.yml"
_SCHEMA = "matrix.schema.json"

# A first matrix gets the newest few of these that suit the project and the machine.
_CANDIDATE_TOOLKITS = ("11.8", "12.0", "12.4", "12.9", "13.0")
_TOOLKIT_COUNT = 3

_IMAGE_ADVICE = (
    "Each cell pulls an nvidia/cuda devel image. `toolkit: conda` fetches a tenth as much."
)
_LINE_WIDTH = 200  # so that commands are seldom folded


class _Toolkit(str):
    """A version that is written without quotes. The matrix reader keeps `13.10` as text."""


class _MatrixDumper(yaml.SafeDumper):
    """Writes YAML as people do: scripts as blocks, lists on one line, and no anchors."""

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_str(self, data: str) -> yaml.ScalarNode:
        style = "|" if "\n" in data else None
        return self.represent_scalar("tag:yaml.org,2002:str", data, style=style)

    def represent_list(self, data: Any) -> yaml.SequenceNode:
        return self.represent_sequence("tag:yaml.org,2002:seq", data, flow_style=True)

    def represent_toolkit(self, data: _Toolkit) -> yaml.ScalarNode:
        if data.count(".") != 1:
            return self.represent_str(str(data))
        return self.represent_scalar("tag:yaml.org,2002:float", str(data))


_MatrixDumper.add_representer(str, _MatrixDumper.represent_str)
_MatrixDumper.add_representer(list, _MatrixDumper.represent_list)
_MatrixDumper.add_representer(_Toolkit, _MatrixDumper.represent_toolkit)


def can_run(cuda: str, hardware: Hardware) -> bool:
    """Whether nothing is known to keep a toolkit from running on this hardware."""
    return compatibility.judge(cuda, hardware).mode is not DriverMode.INCOMPATIBLE


def toolkits_for(hardware: Hardware, major: str, containers: bool) -> list[str]:
    """The toolkits of a first matrix: of one `major` if that is given, and able to run here."""
    wanted = [cuda for cuda in _CANDIDATE_TOOLKITS if cuda.startswith(major)]
    wanted = wanted or list(_CANDIDATE_TOOLKITS)
    runnable = []
    for cuda in wanted:
        is_available = containers or versions.parse(cuda) >= OLDEST_TOOLKIT
        if is_available and can_run(cuda, hardware):
            runnable.append(cuda)
    return (runnable or wanted)[-_TOOLKIT_COUNT:]


def matrix_text(proposal: Proposal, toolkits: Sequence[str], gpu: bool) -> str:
    """The matrix file for a proposal. `gpu` says whether its suites need one."""
    suites = {}
    for name, suite in proposal.suites.items():
        suites[name] = suite if gpu else {**suite, "gpu": False}

    comments = _comment(_IMAGE_ADVICE)
    for note in proposal.notes:
        comments += _comment(f"Note: {note}.")

    axes = _dump({"matrix": {"cuda": list(map(_Toolkit, toolkits))}})
    settings = _dump({**proposal.settings, "suites": suites})
    return f"{axes}\n{comments}{settings}"


def _dump(data: Mapping[str, Any]) -> str:
    return yaml.dump(data, Dumper=_MatrixDumper, sort_keys=False, width=_LINE_WIDTH)


def _comment(text: str) -> str:
    return f"# {text}\n"


def shipped_matrix(folder: Path) -> str:
    """Copies the shipped suites into the folder, and returns their matrix with strict defaults."""
    suites_folder = folder / "suites"
    if suites_folder.exists():
        raise InputError(f"{suites_folder} exists already; run this in another folder")
    for name, source in select(files.SHIPPED / "suites", (), for_build=True).items():
        destination = suites_folder / name
        destination.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, destination)

    # The file's lenient settings all stand above `matrix`. The rest is kept with its comments.
    text = (files.SHIPPED / MATRIX).read_text(encoding="utf-8")
    return text[text.index("matrix:\n") :]


def write(folder: Path, matrix: str) -> list[Path]:
    """Writes those of the three files that the folder lacks, and returns their paths."""
    contents = {
        MATRIX: _comment(f"yaml-language-server: $schema={_SCHEMA}") + matrix,
        _SCHEMA: json.dumps(json_schema(), indent=1) + "\n",
        WORKFLOW: (files.SHIPPED / "examples/workflows/gpu.yml").read_text(encoding="utf-8"),
    }
    written = []
    for name, content in contents.items():
        path = folder / name
        if not path.exists():
            files.write_text(path, content)
            written.append(path)
    return written
