"""Loads a matrix file with the command line's choices, and reports every mistake at once."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from orchestrator.matrix.cell_factory import CellFactory
from orchestrator.matrix.cells import Cell
from orchestrator.matrix.choices import Choices, checked_flags, choose_cells, with_chosen_suites
from orchestrator.matrix.combinations import read_combinations
from orchestrator.matrix.document import Document
from orchestrator.matrix.include import Combination
from orchestrator.matrix.known_issues import read_known_issues
from orchestrator.matrix.settings import Settings, Suite
from orchestrator.matrix.suites import check_glob, read_suites
from orchestrator.matrix.validation import validated
from orchestrator.matrix.yaml_reader import read_document
from orchestrator.model.results import KnownIssue
from orchestrator.support import versions
from orchestrator.support.frozen import frozen

__all__ = ["Choices", "Matrix", "load_matrix"]

_SECTIONS = ("matrix", "suites", "known_issues")
_ANCHOR_KEY_PREFIXES = ("x-", ".")


@frozen
class Matrix:
    """A valid matrix file, narrowed by the command line."""

    path: Path
    settings: Settings  # of the whole run; each cell has its own copy, with its overrides
    cells: tuple[Cell, ...]  # the chosen ones, in the order of their axes' values
    suites: Mapping[str, Suite]  # all in the file, chosen or not
    known_issues: tuple[KnownIssue, ...]
    choices: Choices
    warnings: tuple[str, ...] = ()  # each starts with its file and line

    @property
    def folder(self) -> Path:
        """The folder from which the file's paths start."""
        return self.path.absolute().parent.resolve()

    @property
    def inputs(self) -> list[Path]:
        """The file and its suites' folders, which a run folder must not replace."""
        suite_folders = [self.folder / suite.path for suite in self.suites.values()]
        return [self.path, *suite_folders]


def load_matrix(path: Path, choices: Choices | None = None) -> Matrix:
    """Raises one InputError that lists all the mistakes in the file and in the choices."""
    choices = choices or Choices()
    document = read_document(path)

    flags = checked_flags(choices.flags, document)
    settings = _read_settings(document).model_copy(update=flags)
    combinations = read_combinations(document)
    cell_axes = [combination.axes for combination in combinations]
    suites = read_suites(document, cell_axes)
    known_issues = read_known_issues(document, cell_axes)

    factory = CellFactory(settings=settings, flags=flags, suites=suites, document=document)
    all_cells = factory.make_cells(combinations)
    _check_setup_files(all_cells, document)
    cells = choose_cells(all_cells, suites, choices, document)
    if choices.toolkits and cells:
        original = _combination_of(cells[-1], all_cells, combinations)
        cells = _on_chosen_toolkits(original, factory, choices)

    document.raise_mistakes()
    return Matrix(
        path=path,
        settings=settings,
        cells=tuple(sorted(cells, key=_natural_order)),
        suites=suites,
        known_issues=known_issues,
        choices=choices,
        warnings=document.warnings,
    )


def _read_settings(document: Document) -> Settings:
    written = {}
    for key, value in document.data.items():
        if not key.startswith(_ANCHOR_KEY_PREFIXES):
            written[key] = value
    return validated(Settings, written, (), document, other_keys=_SECTIONS)


def _check_setup_files(cells: Sequence[Cell], document: Document) -> None:
    patterns: set[str] = set()
    for cell in cells:
        patterns.update(cell.settings.setup_files)
    for pattern in patterns:
        check_glob(document.path.parent, pattern, ("setup_files",), document)


def _on_chosen_toolkits(
    original: Combination, factory: CellFactory, choices: Choices
) -> list[Cell]:
    """A cell for each of `choices.toolkits`, which is like the original in all else."""
    cells = []
    for cuda in choices.toolkits:
        combination = replace(original, axes={**original.axes, "cuda": cuda})
        cells.append(with_chosen_suites(factory.make_cell(combination), choices))
    return cells


def _combination_of(
    chosen: Cell, all_cells: Sequence[Cell], combinations: Sequence[Combination]
) -> Combination:
    """The combination that a cell was made from, with any host that `--only` picked for it."""
    flags_of_cells = [cell.chosen_by for cell in all_cells]
    combination = combinations[flags_of_cells.index(chosen.chosen_by)]
    return replace(combination, axes=chosen.axes)


def _natural_order(cell: Cell) -> list[tuple[tuple[str, int], ...]]:
    return list(map(versions.natural_key, cell.axes.values()))
