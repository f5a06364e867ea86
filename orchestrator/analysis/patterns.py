"""The smallest true statement of where something happens, given where it does and where it does not."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise
from typing import NamedTuple

from orchestrator.analysis.caveats import (
    missing_cell_notes,
    no_evidence,
    one_sided_notes,
    range_notes,
)
from orchestrator.analysis.factors import NEWER_THAN_DRIVER, Cells, Factor, factors_of, members
from orchestrator.analysis.phrases import conditions, listed, named, share_of, span, spans
from orchestrator.model.results import CellResult

_MOST_IN_COMBINATIONS = 8


class Words(NamedTuple):
    hit: str
    clear: str
    is_fault: bool = False  # whether happening on every toolkit clears the toolkits
    says_never_clear: bool = True  # whether it matters that no cell is clear


@dataclass(frozen=True)
class Explanation:
    summary: str
    axes: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    is_pattern: bool = True


class Explainer:
    """Cells that are neither hit nor clear are no evidence, and nothing is claimed about them."""

    def __init__(self, cells: Sequence[CellResult], gpu: bool = True) -> None:
        self._cells = cells
        self._all = (1 << len(cells)) - 1
        self._factors = factors_of(cells, gpu)
        self._axes = [factor for factor in factors_of(cells) if factor.kind == "axis"]

    def explain(self, hit: Cells, clear: Cells, words: Words) -> Explanation:
        if not clear:
            return self._never_clear(hit, words)
        factors = [factor for factor in self._factors if not (hit | clear) & ~factor.known]
        separating = [factor for factor in factors if not factor.spread(hit) & clear]
        if telling := [factor for factor in separating if _is_pattern(factor, hit, clear)]:
            return self._by_one(telling[0], separating, hit, clear, words)
        combinable = [factor for factor in factors if factor.kind != "library"][
            :_MOST_IN_COMBINATIONS
        ]
        found = self._by_all_of(combinable, hit, clear, words) or self._by_either_of(
            combinable, hit, clear, words
        )
        if found:
            return found
        if separating:
            caveat = self._no_evidence(separating[0].spread(hit | clear), hit, clear)
            return Explanation(
                f"no pattern: {_contrast(separating[0], hit, clear, words)}{caveat}",
                is_pattern=False,
            )
        return Explanation(f"no pattern: {words.hit} in {share_of(hit, clear)}", is_pattern=False)

    def _no_evidence(self, claimed: Cells, hit: Cells, clear: Cells) -> str:
        return no_evidence(claimed & ~(hit | clear), self._axes, self._cells)

    def _everywhere(self, words: Words) -> str:
        if not words.is_fault:
            return f"{words.hit} everywhere"
        toolkits = {cell.axes.get("cuda") or cell.environment.toolkit for cell in self._cells}
        if len(toolkits - {""}) > 1:
            return f"{words.hit} everywhere: not a compatibility problem"
        what = [] if "" in toolkits else [f"on cuda {toolkits.pop()} only"]
        what += [f"with {named(axis, listed(list(axis.cells)))}" for axis in self._axes]
        return f"{words.hit} everywhere it ran: {', '.join(what) or f'in {self._ids(self._all)}'}"

    def _never_clear(self, hit: Cells, words: Words) -> Explanation:
        if len(self._cells) == 1:
            return Explanation(f"{words.hit} in the only cell")
        if hit.bit_count() == len(self._cells):
            return Explanation(self._everywhere(words))
        whole = (
            factor
            for factor in self._factors
            if factor.kind == "axis" and factor.spread(hit) == hit
        )
        factor = next(whole, None)
        where = (
            f"on {named(factor, listed(spans(factor, hit)))}" if factor else f"in {self._ids(hit)}"
        )
        notes = range_notes([factor] if factor else [], [hit], hit)
        simple = factor is not None and _is_pattern(factor, hit, factor.known & ~hit)
        caveat = f"; no other cell shows that it {words.clear}" if words.says_never_clear else ""
        return Explanation(f"{words.hit} {where}{caveat}", notes=tuple(notes), is_pattern=simple)

    def _ids(self, cells: Cells) -> str:
        return listed([self._cells[index].id for index in members(cells)])

    def _by_one(
        self, best: Factor, separating: list[Factor], hit: Cells, clear: Cells, words: Words
    ) -> Explanation:
        newer = any(
            factor.kind == "condition" and factor.cells["yes"] & hit for factor in separating
        )
        if best.kind == "condition":
            summary = f"{words.hit} only where {NEWER_THAN_DRIVER}"
        else:
            summary = _contrast(best, hit, clear, words) + (
                f": only where {NEWER_THAN_DRIVER}" if newer else ""
            )
        # "Only where" also speaks of every cell whose toolkit is not newer.
        not_newer = sum(
            factor.cells["no"] for factor in separating if newer and factor.kind == "condition"
        )
        summary += self._no_evidence(best.spread(hit | clear) | not_newer, hit, clear)
        rivals = [
            f
            for f in separating
            if f is not best and f.kind == "axis" and _is_pattern(f, hit, clear)
        ]
        if rivals:
            summary += f"; {listed([factor.name for factor in (best, *rivals)])} cannot be told apart in this run"
        notes = [
            f"The {factor.name} changes there too ({listed(factor.values_in(hit))} against "
            f"{listed(factor.values_in(clear))}), so this run cannot tell it apart from {best.name}."
            for factor in separating
            if factor.kind == "environment" and factor is not best and best.kind != "condition"
        ]
        notes += self._library_notes(best, hit, clear)
        notes += range_notes([best], [hit, clear], hit | clear)
        if best.kind == "axis":
            others = [
                factor
                for factor in self._factors
                if factor.kind == "axis" and factor not in separating
            ]
            notes += one_sided_notes(others, hit, hit | clear)
        return Explanation(summary, _axes_of([best, *rivals]), tuple(notes))

    def _by_all_of(
        self, factors: list[Factor], hit: Cells, clear: Cells, words: Words
    ) -> Explanation | None:
        usable = [
            (factor, factor.spread(hit))
            for factor in factors
            if _is_one_stretch(factor, hit, clear)
        ]
        for size in (2, 3):
            fitting = []
            for parts in combinations(usable, size):
                inside = clear
                for _, spread in parts:
                    inside &= spread
                if not inside:
                    fitting.append([factor for factor, _ in parts])
            if fitting:
                best, *others = fitting
                summary = f"{words.hit} only {conditions(best, hit)}{self._no_evidence(self._all, hit, clear)}"
                notes = [
                    f"It fits as well that it {words.hit} only {conditions(o, hit)}."
                    for o in others[:2]
                ]
                rivals = [factor for other in others for factor in other if factor.kind == "axis"]
                if differing := [factor.name for factor in rivals if factor not in best]:
                    replaced = [
                        factor.name
                        for factor in best
                        if any(factor not in other for other in others)
                    ]
                    summary += f"; {listed(list(dict.fromkeys(replaced + differing)))} cannot be told apart in this run"
                notes += self._library_notes(best[0], hit, clear)
                notes += range_notes(best, [hit], hit | clear) + missing_cell_notes(best)
                return Explanation(summary, _axes_of([*best, *rivals]), tuple(notes))
        return None

    def _by_either_of(
        self, factors: list[Factor], hit: Cells, clear: Cells, words: Words
    ) -> Explanation | None:
        never_clear = [(factor, hit & ~factor.spread(clear)) for factor in factors]
        usable = [
            (factor, cells)
            for factor, cells in never_clear
            if cells.bit_count() > 1 and _is_one_stretch(factor, cells, clear)
        ]
        for (first, its_cells), (second, other_cells) in combinations(usable, 2):
            if its_cells | other_cells == hit:
                summary = f"{words.hit} only {conditions([first], its_cells)}, or {conditions([second], other_cells)}"
                notes = range_notes([first], [its_cells], hit | clear) + range_notes(
                    [second], [other_cells], hit | clear
                )
                notes += missing_cell_notes([first, second])
                caveat = self._no_evidence(self._all, hit, clear)
                return Explanation(summary + caveat, _axes_of([first, second]), tuple(notes))
        return None

    def _library_notes(self, factor: Factor, hit: Cells, clear: Cells) -> list[str]:
        """What changes between the two most alike cells on either side of each boundary."""
        notes = []
        for lower, upper in pairwise(factor.values_in(hit | clear)):
            for before, after in ((hit, clear), (clear, hit)):
                olds, news = factor.cells[lower] & before, factor.cells[upper] & after
                if olds and news and (changes := self._library_changes(olds, news)):
                    notes.append(changes)
        return notes[:2]

    def _library_changes(self, olds: Cells, news: Cells) -> str:
        old = self._cells[next(members(olds))]
        new = max(
            (self._cells[index] for index in members(news)),
            key=lambda c: len(c.axes.items() & old.axes.items()),
        )
        before = {library.name: library.version for library in old.environment.libraries}
        changes = [
            f"lib{library.name} {before[library.name]} to {library.version}"
            for library in new.environment.libraries
            if library.version and before.get(library.name) not in (None, "", library.version)
        ]
        return f"From {old.id} to {new.id}, these change: {', '.join(changes)}." if changes else ""


def _is_pattern(factor: Factor, hit: Cells, clear: Cells) -> bool:
    """Any outcome at all can be put as a list of values, when each value has just one cell."""
    if factor.kind == "condition":
        return bool(factor.cells["yes"] & hit)
    seen = [cells & (hit | clear) for cells in factor.cells.values() if cells & (hit | clear)]
    if all(cells.bit_count() > 1 for cells in seen):
        return True
    if factor.ordered:
        return sum(bool(lower & hit) != bool(upper & hit) for lower, upper in pairwise(seen)) <= 2
    return len(seen) < (hit | clear).bit_count() or min(hit.bit_count(), clear.bit_count()) == 1


def _is_one_stretch(factor: Factor, hit: Cells, clear: Cells) -> bool:
    """Whether the values that were hit narrow things down, and are simple enough to be part of a rule."""
    if factor.kind == "condition":
        return not factor.cells["no"] & hit
    seen = factor.values_in(hit | clear)
    positions = [seen.index(value) for value in factor.values_in(hit)]
    together = positions[-1] - positions[0] < len(positions)
    return len(positions) < len(seen) and (together or not factor.ordered)


def _contrast(factor: Factor, hit: Cells, clear: Cells, words: Words) -> str:
    values, runs = factor.values_in(hit | clear), factor.stretches(clear)
    clears = [f"on {span(run)}" for run in runs]
    if factor.ordered:
        hits, every = factor.values_in(hit), list(factor.cells)
        # An open end claims every value beyond it, so none of those may be without a result.
        if (
            runs[0][0] == every[0]
            and len(runs[0]) > 1
            and values.index(runs[0][-1]) < values.index(hits[0])
        ):
            clears[0] = f"up to {runs[0][-1]}"
        if runs[-1][-1] == every[-1] and values.index(runs[-1][0]) > values.index(hits[-1]):
            clears[-1] = f"from {runs[-1][0]}"
    if all(part.startswith("on ") for part in clears):
        clears = [f"on {listed(spans(factor, clear))}"]
    return f"{words.hit} on {named(factor, listed(spans(factor, hit)))}, {words.clear} {listed(clears)}"


def _axes_of(factors: Sequence[Factor]) -> tuple[str, ...]:
    names = (
        name
        for f in factors
        for name in (("cuda", "driver") if f.kind == "condition" else (f.name,))
    )
    return tuple(dict.fromkeys(names))
