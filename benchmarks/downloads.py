"""What a kernel-only cell fetches with `toolkit: conda`."""

import json
from collections.abc import Sequence
from pathlib import Path

from orchestrator.build import conda, packages
from orchestrator.matrix.cells import Cell
from orchestrator.matrix.load import load_matrix

# As published for 11.8.0 on Ubuntu 20.04, and for 12.9.1 on UBI 9.
SMALLEST_DEVEL_MEGABYTES = 2920
LARGEST_DEVEL_MEGABYTES = 4200


def run(work: Path, toolkits: Sequence[str]) -> None:
    matrix = {
        "matrix": {"cuda": list(toolkits)},
        "toolkit": "conda",
        "suites": {"kernels": {"run": "true", "packages": "gtest"}},
    }
    (work / "downloads.yaml").write_text(json.dumps(matrix))
    for cell in load_matrix(work / "downloads.yaml").cells:
        size = _megabytes_fetched(cell)
        ratios = f"{SMALLEST_DEVEL_MEGABYTES / size:.0f}x to {LARGEST_DEVEL_MEGABYTES / size:.0f}x"
        print(f"cuda {cell.cuda}: {size:.0f} MB; a devel image is {ratios} that", flush=True)


def _megabytes_fetched(cell: Cell) -> float:
    specs = packages.specs(cell, cell.suites["kernels"], sanitizer=False, compat=False)
    prefix = conda.install(specs, "linux-64", cell.cuda)
    size: int = 0
    for record in prefix.glob("conda-meta/*.json"):
        size += json.loads(record.read_bytes())["size"]
    return size / 1e6
