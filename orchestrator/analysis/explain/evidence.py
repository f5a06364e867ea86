"""What the explainer is given, and what it gives back."""

from orchestrator.analysis.cell_sets import CellSet
from orchestrator.support.frozen import frozen


@frozen
class Wording:
    """How to say that something happens in a cell, and that it does not."""

    affected: str  # "fails"
    unaffected: str  # "passes"
    is_defect: bool = False  # if it happens on every toolkit, it is no matter of compatibility
    expects_unaffected: bool = True  # it is worth saying when no cell is unaffected


@frozen
class Evidence:
    """Where something happens and where it does not. Nothing is claimed about any other cell."""

    affected: CellSet
    unaffected: CellSet
    wording: Wording
    same_libraries: bool = False  # the suite loaded one version of a CUDA library in every cell

    @property
    def observed(self) -> CellSet:
        """The cells that show one or the other."""
        return self.affected | self.unaffected


@frozen
class Explanation:
    """Where something happens, in words."""

    summary: str
    axes: tuple[str, ...] = ()  # those that it blames
    notes: tuple[str, ...] = ()
    is_pattern: bool = True  # false if the summary is no simpler than a list of cells
