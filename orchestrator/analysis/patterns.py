"""The smallest true statement of where something happens, given where it does and where it does not."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise
from typing import NamedTuple

from orchestrator.analysis.factors import NEWER_THAN_DRIVER, Cells, Factor, factors_of, members
from orchestrator.results.model import CellResult
from orchestrator.text import count

_MOST_LISTED = 8
_MOST_IN_COMBINATIONS = 8


class Words(NamedTuple):
    hit: str
    clear: str
    everywhere: str
    says_never_clear: bool = True  # whether it matters that no cell is clear


@dataclass(frozen=True)
class Explanation:
    summary: str
    axes: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    is_pattern: bool = True


class Explainer:
    """Cells that are neither hit nor clear are no evidence, and nothing is claimed about them."""

    def __init__(self, cells: Sequence[CellResult]) -> None:
        self._cells = cells
        self._factors = factors_of(cells)

    def explain(self, hit: Cells, clear: Cells, words: Words) -> Explanation:
        if not clear:
            return self._never_clear(hit, words)
        factors = [factor for factor in self._factors if not (hit | clear) & ~factor.known]
        separating = [factor for factor in factors if not factor.spread(hit) & clear]
        if telling := [factor for factor in separating if _is_pattern(factor, hit, clear)]:
            return self._by_one(telling[0], separating, hit, clear, words)
        combinable = [factor for factor in factors if factor.kind != "library"][:_MOST_IN_COMBINATIONS]
        found = self._by_all_of(combinable, hit, clear, words) or _by_either_of(combinable, hit, clear, words)
        if found:
            return found
        if separating:
            return Explanation(f"no pattern: {_contrast(separating[0], hit, clear, words)}", is_pattern=False)
        return Explanation(f"no pattern: {words.hit} in {self.share(hit, clear)}", is_pattern=False)

    def share(self, hit: Cells, clear: Cells) -> str:
        return f"{hit.bit_count()} of {count((hit | clear).bit_count(), 'cell')}"

    def _never_clear(self, hit: Cells, words: Words) -> Explanation:
        if len(self._cells) == 1:
            return Explanation(f"{words.hit} in the only cell")
        if hit.bit_count() == len(self._cells):
            return Explanation(f"{words.hit} {words.everywhere}")
        whole = (factor for factor in self._factors if factor.kind == "axis" and factor.spread(hit) == hit)
        factor = next(whole, None)
        where = f"on {_named(factor, _listed(_spans(factor, hit)))}" if factor else f"in {self._ids(hit)}"
        simple = factor is not None and _is_pattern(factor, hit, factor.known & ~hit)
        caveat = f"; no other cell shows that it {words.clear}" if words.says_never_clear else ""
        return Explanation(f"{words.hit} {where}{caveat}", is_pattern=simple)

    def _ids(self, cells: Cells) -> str:
        return _listed([self._cells[index].id for index in members(cells)])

    def _by_one(self, best: Factor, separating: list[Factor], hit: Cells, clear: Cells, words: Words) -> Explanation:
        newer = any(factor.kind == "condition" and factor.cells["yes"] & hit for factor in separating)
        if best.kind == "condition":
            summary = f"{words.hit} only where {NEWER_THAN_DRIVER}"
        else:
            summary = _contrast(best, hit, clear, words) + (f": only where {NEWER_THAN_DRIVER}" if newer else "")
        rivals = [f for f in separating if f is not best and f.kind == "axis" and _is_pattern(f, hit, clear)]
        if rivals:
            summary += f"; {_listed([factor.name for factor in (best, *rivals)])} cannot be told apart in this run"
        notes = [
            f"The {factor.name} changes there too ({_listed(factor.values_in(hit))} against "
            f"{_listed(factor.values_in(clear))}), so this run cannot tell it apart from {best.name}."
            for factor in separating
            if factor.kind == "environment" and factor is not best and best.kind != "condition"
        ]
        notes += self._library_notes(best, hit, clear)
        if best.ordered and any(len(run) > 1 for cells in (hit, clear) for run in best.stretches(cells)):
            notes.append(f"Ranges stand for the versions that ran: {', '.join(best.values_in(hit | clear))}.")
        return Explanation(summary, _axes_of([best, *rivals]), tuple(notes))

    def _by_all_of(self, factors: list[Factor], hit: Cells, clear: Cells, words: Words) -> Explanation | None:
        usable = [(factor, factor.spread(hit)) for factor in factors if _is_one_stretch(factor, hit, clear)]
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
                summary = f"{words.hit} only {_conditions(best, hit)}"
                notes = [f"It fits as well that it {words.hit} only {_conditions(o, hit)}." for o in others[:2]]
                rivals = [factor for other in others for factor in other if factor.kind == "axis"]
                if differing := [factor.name for factor in rivals if factor not in best]:
                    replaced = [factor.name for factor in best if any(factor not in other for other in others)]
                    summary += (
                        f"; {_listed(list(dict.fromkeys(replaced + differing)))} cannot be told apart in this run"
                    )
                notes += self._library_notes(best[0], hit, clear)
                return Explanation(summary, _axes_of([*best, *rivals]), tuple(notes))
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
        new = max((self._cells[index] for index in members(news)), key=lambda c: len(c.axes.items() & old.axes.items()))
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


def _by_either_of(factors: list[Factor], hit: Cells, clear: Cells, words: Words) -> Explanation | None:
    never_clear = [(factor, hit & ~factor.spread(clear)) for factor in factors]
    usable = [
        (factor, cells)
        for factor, cells in never_clear
        if cells.bit_count() > 1 and _is_one_stretch(factor, cells, clear)
    ]
    for (first, its_cells), (second, other_cells) in combinations(usable, 2):
        if its_cells | other_cells == hit:
            summary = f"{words.hit} only {_conditions([first], its_cells)}, or {_conditions([second], other_cells)}"
            return Explanation(summary, _axes_of([first, second]))
    return None


def _contrast(factor: Factor, hit: Cells, clear: Cells, words: Words) -> str:
    values, runs = factor.values_in(hit | clear), factor.stretches(clear)
    clears = [f"on {_span(run)}" for run in runs]
    if factor.ordered:
        hits, every = factor.values_in(hit), list(factor.cells)
        # An open end claims every value beyond it, so none of those may be without a result.
        if runs[0][0] == every[0] and len(runs[0]) > 1 and values.index(runs[0][-1]) < values.index(hits[0]):
            clears[0] = f"up to {runs[0][-1]}"
        if runs[-1][-1] == every[-1] and values.index(runs[-1][0]) > values.index(hits[-1]):
            clears[-1] = f"from {runs[-1][0]}"
    if all(part.startswith("on ") for part in clears):
        clears = [f"on {_listed(_spans(factor, clear))}"]
    return f"{words.hit} on {_named(factor, _listed(_spans(factor, hit)))}, {words.clear} {_listed(clears)}"


def _conditions(factors: Sequence[Factor], hit: Cells) -> str:
    values = " and ".join(_condition(factor, hit) for factor in factors if factor.kind != "condition")
    newer = f"where {NEWER_THAN_DRIVER}" if any(factor.kind == "condition" for factor in factors) else ""
    return f"with {values}, {newer}" if values and newer else newer or f"with {values}"


def _condition(factor: Factor, hit: Cells) -> str:
    runs, every = factor.stretches(hit), list(factor.cells)
    if len(runs) == 1 and len(runs[0]) > 1:
        if runs[0][-1] == every[-1]:
            return f"{factor.name} >= {runs[0][0]}"
        if runs[0][0] == every[0]:
            return f"{factor.name} <= {runs[0][-1]}"
    return _named(factor, _listed(_spans(factor, hit), "or"))


def _named(factor: Factor, values: str) -> str:
    speaks_for_itself = factor.name == "compiler" and factor.kind == "environment"
    return values if speaks_for_itself else f"{factor.name} {values}"


def _spans(factor: Factor, cells: Cells) -> list[str]:
    return [_span(run) for run in factor.stretches(cells)]


def _span(run: Sequence[str]) -> str:
    return run[0] if len(run) == 1 else f"{run[0]} to {run[-1]}"


def _listed(items: Sequence[str], joint: str = "and") -> str:
    if len(items) > _MOST_LISTED:
        items = [*items[: _MOST_LISTED - 1], f"{len(items) - _MOST_LISTED + 1} more"]
    return f"{', '.join(items[:-1])} {joint} {items[-1]}" if len(items) > 1 else items[0]


def _axes_of(factors: Sequence[Factor]) -> tuple[str, ...]:
    names = (name for f in factors for name in (("cuda", "driver") if f.kind == "condition" else (f.name,)))
    return tuple(dict.fromkeys(names))
