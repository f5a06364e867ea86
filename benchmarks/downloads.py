"""What a kernel-only cell fetches with `toolkit: conda`."""

import json
from collections.abc import Sequence
from pathlib import Path

from orchestrator.build import conda, packages
from orchestrator.matrix.load import load_matrix

DEVEL_IMAGE_MEGABYTES = (2920, 4200)  # as published for 11.8.0 on Ubuntu 20.04, and 12.9.1 on UBI 9


def run(work: Path, toolkits: Sequence[str]) -> None:
    matrix = {
        "matrix": {"cuda": list(toolkits)},
        "toolkit": "conda",
        "suites": {"s": {"run": "true", "packages": "gtest"}},
    }
    (work / "downloads.yaml").write_text(json.dumps(matrix))
    for cell in load_matrix(work / "downloads.yaml").cells:
        prefix = conda.install(
            packages.specs(cell, cell.suites.values(), False), "linux-64", cell.cuda
        )
        size = (
            sum(json.loads(path.read_bytes())["size"] for path in prefix.glob("conda-meta/*.json"))
            / 1e6
        )
        least, most = (each / size for each in DEVEL_IMAGE_MEGABYTES)
        print(
            f"cuda {cell.cuda}: {size:.0f} MB; a devel image is {least:.0f}x to {most:.0f}x that",
            flush=True,
        )
