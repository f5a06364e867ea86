"""The `matrix` section: its axes multiplied out, less `exclude`, plus `include`."""

import math

from orchestrator.matrix.axes import read_axes, read_entries
from orchestrator.matrix.document import Document
from orchestrator.matrix.exclude import combination_at, remaining_combinations
from orchestrator.matrix.include import Combination, apply_includes
from orchestrator.support import limits


def read_combinations(document: Document) -> list[Combination]:
    """One combination for each cell. If there is none, the document holds the reason."""
    section = document.data.get("matrix")
    if not isinstance(section, dict) or not section.get("cuda"):
        document.add_mistake(("matrix", "cuda"), _cuda_is_required(section))
        return []
    axes = read_axes(section, document)
    if not axes.get("cuda"):
        return []

    total = math.prod(map(len, axes.values()))
    if total > limits.AXIS_COMBINATIONS:
        document.add_mistake(
            ("matrix",), f"{total:,} combinations are over the limit of {limits.CELLS:,} cells"
        )
        return []

    excludes = read_entries(section, "exclude", document)
    remaining = remaining_combinations(axes, excludes, document)
    if remaining is None or not _check_cell_count(len(remaining), document):
        return []
    combinations = [Combination(axes=combination_at(axes, number)) for number in remaining]

    includes = read_entries(section, "include", document)
    combinations = apply_includes(combinations, list(axes), includes, document)
    if not _check_cell_count(len(combinations), document):
        return []
    if not combinations:
        document.add_mistake(("matrix", "exclude"), "excludes every cell; narrow it")
    return combinations


def _cuda_is_required(section: object) -> str:
    example = "write `matrix: {cuda: [12.4, 13.0]}`"
    if isinstance(section, dict):
        for key in section:
            if key != "cuda" and key.lower().startswith("cu"):
                return f"is required; rename {key!r}, or {example}"
    return f"is required; {example}"


def _check_cell_count(count: int, document: Document) -> bool:
    """Whether so many cells are allowed. If not, the document gets the mistake."""
    if count <= limits.CELLS:
        return True
    document.add_mistake(
        ("matrix",), f"{count:,} cells are over the limit of {limits.CELLS:,}; split the matrix"
    )
    return False
