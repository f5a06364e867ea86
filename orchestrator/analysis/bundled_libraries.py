"""Finds toolkit columns that differ less than their headings say, as they loaded one library.

A suite with `cuda_libraries: bundled` brings its own CUDA libraries, as wheels do, and those may
be the same under every toolkit.
"""

from collections.abc import Iterator, Sequence

from orchestrator.analysis.cell_sets import CellSet, indexes_in
from orchestrator.model.results import CellResult, Library, SuiteResult
from orchestrator.support import versions
from orchestrator.support.frozen import frozen

_DRIVER_LIBRARY = "cuda"


@frozen
class SharedLibraries:
    """Libraries that one suite loaded, in the same versions, under several toolkits."""

    suite: str
    libraries: tuple[Library, ...]
    cells: CellSet
    toolkits: tuple[str, ...]  # those of the cells, oldest first


def toolkit_of(cell: CellResult) -> str:
    """The toolkit in a column's heading, or else the one that was seen. It may be empty."""
    return cell.axes.get("cuda") or cell.environment.toolkit


def shared_libraries(cells: Sequence[CellResult]) -> list[SharedLibraries]:
    """An entry for each suite and each set of cells in which it loaded the same libraries."""
    libraries: dict[tuple[str, str, str], Library] = {}
    loaded_in: dict[tuple[str, str, str], CellSet] = {}
    for index, cell in enumerate(cells):
        for suite in cell.suites:
            for library in _bundled_libraries(suite, cell):
                key = (suite.name, library.name, library.version)
                libraries.setdefault(key, library)
                loaded_in[key] = loaded_in.get(key, 0) | 1 << index

    groups: dict[tuple[str, CellSet], list[Library]] = {}
    for key, library in libraries.items():
        suite_name, _, _ = key
        toolkits = _toolkits_in(loaded_in[key], cells)
        if len(toolkits) > 1 and not _ships_with_all(library, toolkits):
            groups.setdefault((suite_name, loaded_in[key]), []).append(library)

    shared = []
    for (suite_name, where), group in groups.items():
        toolkits = _toolkits_in(where, cells)
        shared.append(
            SharedLibraries(
                suite=suite_name, libraries=tuple(group), cells=where, toolkits=toolkits
            )
        )
    return shared


def _bundled_libraries(suite: SuiteResult, cell: CellResult) -> Iterator[Library]:
    if not suite.bundled_libraries:
        return
    loaded = suite.libraries
    if not any(other.libraries for other in cell.suites):
        loaded = cell.environment.libraries  # release 0.1.0 recorded them only for the cell
    for library in loaded:
        # `libcudart.so.12` may be any release of CUDA 12, so a bare major shows no sameness.
        if library.name != _DRIVER_LIBRARY and "." in library.version:
            yield library


def _toolkits_in(where: CellSet, cells: Sequence[CellResult]) -> tuple[str, ...]:
    toolkits = {toolkit_of(cells[index]) for index in indexes_in(where)}
    return tuple(sorted(toolkits - {""}, key=versions.natural_key))


def _ships_with_all(library: Library, toolkits: Sequence[str]) -> bool:
    """Whether this version is the toolkit's own in each column, as some last several releases."""
    ships_with = set(map(versions.minor_of, library.toolkits))
    return ships_with.issuperset(map(versions.minor_of, toolkits))
