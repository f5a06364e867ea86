"""The test-by-cell table in brief: each row's outcomes as letters, and which rows deserve attention."""

from collections import Counter, defaultdict
from enum import IntEnum
from itertools import chain, islice, zip_longest

from orchestrator.model.outcomes import FAILING, Outcome
from orchestrator.model.results import Run
from orchestrator.report.words import BY_LETTER, OUTCOMES

_WRONG = FAILING | {Outcome.FLAKY, Outcome.LOST}
_NO_RESULT = {Outcome.ABSENT, Outcome.LOST}


class Rank(IntEnum):
    """Most pressing first."""

    FAILS_SOMEWHERE = 0
    FAILS_EVERYWHERE = 1
    DIFFERS = 2
    SET_ASIDE = 3  # known, fixed or skipped in every cell
    PASSES = 4


class Rows:
    """Rows with the same suite and outcomes are judged once, which keeps large runs cheap."""

    def __init__(self, run: Run) -> None:
        alike: defaultdict[tuple[str, tuple[Outcome, ...]], list[int]] = defaultdict(list)
        for index, row in enumerate(run.tests):
            alike[row.suite, tuple(row.outcomes)].append(index)

        letter_of = {outcome: look.letter for outcome, look in OUTCOMES.items()}.__getitem__
        self.letters = [""] * len(run.tests)
        by_suite: defaultdict[str, list[str]] = defaultdict(list)
        for (suite, outcomes), indexes in alike.items():
            letters = "".join(map(letter_of, outcomes))
            by_suite[suite].append(letters * len(indexes))
            for index in indexes:
                self.letters[index] = letters

        self.counts: list[dict[str, Counter[Outcome]]] = [{} for _ in run.cells]
        for suite, pieces in by_suite.items():
            table = "".join(pieces)
            for cell, counts in enumerate(self.counts):
                column = table[cell :: len(run.cells)]
                counts[suite] = Counter(
                    {BY_LETTER[letter]: column.count(letter) for letter in set(column)}
                )

        # A cell where a suite gave no result at all would make every one of its rows differ.
        reported = {
            suite: [not counts[suite].keys() <= _NO_RESULT for counts in self.counts]
            for suite in by_suite
        }
        self.ranks = [Rank.PASSES] * len(run.tests)
        self._groups: dict[Rank, list[list[int]]] = {rank: [] for rank in Rank}
        for (suite, outcomes), indexes in alike.items():
            rank = _rank(
                {
                    outcome
                    for outcome, counted in zip(outcomes, reported[suite], strict=True)
                    if counted
                }
            )
            self._groups[rank].append(indexes)
            for index in indexes:
                self.ranks[index] = rank

    @property
    def notable(self) -> int:
        return len(self.ranks) - self.ranks.count(Rank.PASSES)

    def most_notable(self, limit: int) -> list[int]:
        """Takes from each pattern of outcomes in turn, so that 500 alike do not crowd out one that is different."""
        chosen: list[int] = []
        for ranks in (
            (Rank.FAILS_SOMEWHERE, Rank.FAILS_EVERYWHERE),
            (Rank.DIFFERS, Rank.SET_ASIDE),
        ):
            turns = chain.from_iterable(
                zip_longest(*(rows for rank in ranks for rows in self._groups[rank][:limit]))
            )
            chosen += islice((index for index in turns if index is not None), limit - len(chosen))
        return sorted(chosen, key=lambda index: (self.ranks[index], index))

    def passing(self) -> list[int]:
        return sorted(chain.from_iterable(self._groups[Rank.PASSES]))


def _rank(seen: set[Outcome]) -> Rank:
    if seen == {Outcome.PASSED}:
        return Rank.PASSES
    if len(seen) > 1:
        return Rank.FAILS_SOMEWHERE if seen & _WRONG else Rank.DIFFERS
    return Rank.FAILS_EVERYWHERE if seen & FAILING else Rank.SET_ASIDE
