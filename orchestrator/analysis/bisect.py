"""Finds where a test changes among toolkit releases, stepping over those that give no answer."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from orchestrator.cuda import facts
from orchestrator.model.outcomes import FAILING, Outcome
from orchestrator.model.results import Column, Environment
from orchestrator.support import versions


@dataclass(frozen=True)
class Trial:
    release: str
    passes: bool | None  # None: it could not be pulled, built or run
    note: str = ""
    environment: Environment | None = None

    @staticmethod
    def of(release: str, column: Column) -> "Trial":
        cases = [case for cases in column.cases.values() for case in cases]
        failed = [case for case in cases if case.outcome in (*FAILING, Outcome.FLAKY)]
        outcomes = {case.outcome for case in cases}
        # A suite in trouble may have crashed after this test passed, which proves nothing about the release.
        sound = not any(
            suite.reason and column.cases.get(suite.name) for suite in column.cell.suites
        )
        if failed:
            return Trial(
                release,
                False,
                failed[0].detail.message if failed[0].detail else "",
                column.cell.environment,
            )
        if Outcome.PASSED in outcomes and sound:
            return Trial(release, True, "", column.cell.environment)
        return Trial(release, None, column.cell.reason or "the test did not run")


@dataclass(frozen=True)
class Boundary:
    before: Trial
    after: Trial
    between: tuple[str, ...]  # releases that gave no answer

    def sentences(self) -> Iterator[str]:
        was, now = ("passes", "fails") if self.before.passes else ("fails", "passes")
        yield f"{was} up to cuda {self.before.release}, {now} from {self.after.release}"
        if self.between:
            yield (
                f"{', '.join(self.between)} could not be tested, so the change came with one of "
                f"{len(self.between) + 1} releases, from {self.between[0]} to {self.after.release}"
            )
        old, new = _components(self.before), _components(self.after)
        if not all(
            each.environment and each.environment.toolkit for each in (self.before, self.after)
        ):
            yield "unverified: nothing showed which toolkit those images hold"
        if changed := [
            f"{name} {old[name]} to {new[name]}"
            for name in old
            if new.get(name, old[name]) != old[name]
        ]:
            yield f"what changes there: {', '.join(changed)}"


def _components(trial: Trial) -> dict[str, str]:
    seen = trial.environment or Environment()
    found = {"nvcc": seen.nvcc, "host compiler": seen.host_compiler, "OS": seen.os}
    return {
        name: value
        for name, value in (found | {x.name: x.version for x in seen.libraries}).items()
        if value
    }


def releases(with_updates: bool, from_conda: bool, also: Sequence[str]) -> list[str]:
    """`also` holds the matrix's own toolkits, which may be newer than the data."""
    if with_updates:
        known = [
            each.version
            for each in facts.releases().values()
            if not from_conda or "nvcc" in each.components
        ]
    else:
        known = list(facts.toolkits())
    known = [each for each in known if not from_conda or versions.parse(each) >= (12,)]
    minors = set(map(versions.minor_of, known))
    extra = [each for each in also if each.count(".") > 1 or each not in minors]
    return sorted({*known, *extra}, key=versions.parse)


class Bisection:
    def __init__(self, candidates: Sequence[str], test: Callable[[str], Trial]) -> None:
        self.trials: dict[int, Trial] = {}
        self._candidates = candidates
        self._test = test

    def search(self, anchors: Sequence[str]) -> list[Boundary]:
        """Starts from the matrix's own toolkits, which are likely to build, and looks further only if they agree."""
        last = len(self._candidates) - 1
        known = sorted({index for index in map(self._index_of, anchors) if index is not None})
        for index in [*known[:1], *known[::-1], 0, last]:
            if not self._gaps():
                self._answer_near(index, *self._unexplored_around(index))
        while (gap := next((gap for gap in self._gaps() if self._untried(*gap)), None)) is not None:
            untried = self._untried(*gap)
            self._try(untried[len(untried) // 2])
        return [
            Boundary(self.trials[low], self.trials[high], tuple(self._candidates[low + 1 : high]))
            for low, high in self._gaps()
        ]

    def _index_of(self, cuda: str) -> int | None:
        wanted = versions.parse(facts.image_version(cuda))
        same = [
            i for i, each in enumerate(self._candidates) if versions.parse(each)[:2] == wanted[:2]
        ]
        return max(
            (i for i in same if versions.parse(self._candidates[i]) <= wanted),
            default=same[0] if same else None,
        )

    def _answered(self) -> list[int]:
        return sorted(index for index, trial in self.trials.items() if trial.passes is not None)

    def _gaps(self) -> list[tuple[int, int]]:
        return [
            (a, b)
            for a, b in pairwise(self._answered())
            if self.trials[a].passes != self.trials[b].passes
        ]

    def _untried(self, low: int, high: int) -> list[int]:
        return [index for index in range(low + 1, high) if index not in self.trials]

    def _unexplored_around(self, index: int) -> tuple[int, int]:
        answered = self._answered()
        low = max((each for each in answered if each <= index), default=-1)
        return low, min((each for each in answered if each >= index), default=len(self._candidates))

    def _answer_near(self, index: int, low: int, high: int) -> None:
        for each in sorted(self._untried(low, high), key=lambda each: abs(each - index)):
            if self._try(each).passes is not None:
                return

    def _try(self, index: int) -> Trial:
        self.trials[index] = self._test(self._candidates[index])
        return self.trials[index]
