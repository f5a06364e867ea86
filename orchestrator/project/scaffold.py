"""Writes a project's first matrix, its schema and its workflow. Never replaces a file."""

import json
import shutil
from pathlib import Path
from typing import Any

import yaml

from orchestrator.build.packages import OLDEST_TOOLKIT
from orchestrator.build.selection import select
from orchestrator.cuda import compatibility
from orchestrator.cuda.hardware import Hardware
from orchestrator.matrix.settings import json_schema
from orchestrator.project.detect.proposal import Proposal
from orchestrator.support import files, versions
from orchestrator.support.errors import InputError

MATRIX = "matrix.yaml"
_SCHEMA = "matrix.schema.json"
WORKFLOW = ".github/workflows/gpu.yml"
_SPREAD = ("11.8", "12.0", "12.4", "12.9", "13.0")
_TOOLKITS = 3


class _Readable(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_str(self, data: str) -> yaml.ScalarNode:
        return self.represent_scalar(
            "tag:yaml.org,2002:str", data, style="|" if "\n" in data else None
        )

    def represent_list(self, data: Any) -> yaml.SequenceNode:
        return self.represent_sequence("tag:yaml.org,2002:seq", data, flow_style=True)


_Readable.add_representer(str, _Readable.represent_str)
_Readable.add_representer(list, _Readable.represent_list)


def can_run(cuda: str, hardware: Hardware) -> bool:
    return compatibility.judge(cuda, hardware).mode != compatibility.INCOMPATIBLE


def toolkits_for(hardware: Hardware, major: str, containers: bool) -> list[str]:
    wanted = [cuda for cuda in _SPREAD if cuda.startswith(major)] or list(_SPREAD)
    at_hand = [cuda for cuda in wanted if containers or versions.parse(cuda) >= OLDEST_TOOLKIT]
    return ([cuda for cuda in at_hand if can_run(cuda, hardware)] or wanted)[-_TOOLKITS:]


def matrix_text(proposal: Proposal, toolkits: list[str], gpu: bool) -> str:
    suites = {
        name: suite | ({} if gpu else {"gpu": False}) for name, suite in proposal.suites.items()
    }
    body = yaml.dump(
        {**proposal.settings, "suites": suites}, Dumper=_Readable, sort_keys=False, width=200
    )
    return (
        f"matrix:\n  cuda: [{', '.join(toolkits)}]\n\n"
        "# Each cell pulls an nvidia/cuda devel image. `toolkit: conda` fetches a tenth as much.\n"
        + "".join(f"# Note: {note}.\n" for note in proposal.notes)
        + body
    )


def shipped_matrix(folder: Path) -> str:
    """Copies the shipped suites, and gives their matrix with the strict defaults."""
    if (folder / "suites").exists():
        raise InputError(f"{folder / 'suites'} exists already; run this in another folder")
    for name, source in select(files.SHIPPED / "suites", (), for_build=True).items():
        (folder / "suites" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, folder / "suites" / name)
    text = (files.SHIPPED / MATRIX).read_text(encoding="utf-8")
    return text[text.index("matrix:\n") :]


def write(folder: Path, matrix: str) -> list[Path]:
    contents = {
        MATRIX: f"# yaml-language-server: $schema={_SCHEMA}\n{matrix}",
        _SCHEMA: json.dumps(json_schema(), indent=1) + "\n",
        WORKFLOW: (files.SHIPPED / "examples/workflows/gpu.yml").read_text(encoding="utf-8"),
    }
    new = [folder / name for name in contents if not (folder / name).exists()]
    for path in new:
        files.write_text(path, contents[path.relative_to(folder).as_posix()])
    return new
