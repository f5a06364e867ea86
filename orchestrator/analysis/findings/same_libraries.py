"""Says, in findings, where several toolkit columns loaded the same bundled libraries."""

from collections.abc import Sequence

from orchestrator.analysis.bundled_libraries import SharedLibraries
from orchestrator.analysis.explain.phrases import cell_ids, listed
from orchestrator.analysis.findings.observation import Observation
from orchestrator.model.results import CellResult, Finding, FindingKind, Library

_ABOUT_LOADED_CODE = frozenset({FindingKind.FAILURE, FindingKind.FLAKY, FindingKind.TROUBLE})


def same_libraries_finding(shared: SharedLibraries, cells: Sequence[CellResult]) -> Finding:
    """A finding of its own, since green columns mislead as much as red ones."""
    return Finding(
        kind=FindingKind.COVERAGE,
        title="different toolkit columns loaded the same CUDA libraries",
        summary=f"suite {_describe(shared)}",
        cells=tuple(cell_ids(shared.cells, cells)),
        suites=(shared.suite,),
    )


def same_libraries_notes(
    observations: Sequence[Observation], all_shared: Sequence[SharedLibraries]
) -> list[str]:
    """A note for each set of libraries that the affected cells share with other toolkits."""
    if observations[0].kind not in _ABOUT_LOADED_CODE or observations[0].is_accident:
        return []
    notes = []
    for shared in all_shared:
        for observation in observations:
            if observation.suite == shared.suite and observation.affected & shared.cells:
                notes.append(f"Suite {_describe(shared)}.")
                break
    return notes


def _describe(shared: SharedLibraries) -> str:
    libraries = listed(list(map(_library_text, shared.libraries)))
    return (
        f"{shared.suite} loaded the same {libraries} on cuda {listed(shared.toolkits)}, "
        "so those columns do not compare the toolkits' own versions"
    )


def _library_text(library: Library) -> str:
    text = f"lib{library.name} {library.version}"
    if library.toolkits:
        text += f" (from CUDA {listed(library.toolkits, 'or')})"
    return text
