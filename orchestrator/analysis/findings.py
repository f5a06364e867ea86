"""Groups what was seen by cause and by where it happens, and puts each group into words."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cache, reduce
from operator import or_
from typing import TypeVar

from orchestrator.analysis.causes import headline
from orchestrator.analysis.factors import Cells, members
from orchestrator.analysis.message_patterns import pattern_for
from orchestrator.analysis.patterns import Explainer, Explanation, Words
from orchestrator.analysis.phrases import share_of
from orchestrator.analysis.sightings import Sighting, sightings, telling_name
from orchestrator.analysis.suggestions import Suggester
from orchestrator.cuda.error_codes import explanations
from orchestrator.model.outcomes import FAILING, Outcome
from orchestrator.model.results import Detail, Finding, Run
from orchestrator.support.text import count, one_line

_Key = TypeVar("_Key", bound=Hashable)
# In the order that findings are listed.
_WORDS = {
    "build": Words("fails to build", "builds", is_fault=True),
    "trouble": Words("happens", "does not happen", says_never_clear=False),
    "failure": Words("fails", "passes", is_fault=True),
    "flaky": Words("is flaky", "passes", is_fault=True),
    "fixed": Words("now passes", "still fails", says_never_clear=False),
    "known": Words("fails", "passes"),
    "skipped": Words("skipped", "runs"),
    "coverage": Words("exists", "is absent"),
}
_UNTITLED = {
    "skipped": "skipped with no reason given",
    "coverage": "tests that exist in only some cells",
}
# Past this many places for one cause, a place stands alone only with many of its tests or several cells.
_MOST_PATTERNS = 12
_LARGE_SHARE = 0.2
_TELLING_CELLS = 3
_MOST_NOTED_ERRORS = 3


def find(run: Run) -> tuple[Finding, ...]:
    explainers, suggester = (
        {gpu: Explainer(run.cells, gpu) for gpu in (False, True)},
        Suggester(run),
    )
    found = [
        (group[0].excused, _finding(run, group, explanation, suggester))
        for same_cause in _grouped(
            sightings(run), lambda seen: (seen.kind, seen.cause, seen.excused)
        ).values()
        for group, explanation in _by_pattern(same_cause, explainers)
    ]
    kinds = list(_WORDS)
    found.sort(
        key=lambda item: (
            kinds.index("known" if item[0] else item[1].kind),
            -len(item[1].tests) * len(item[1].cells),
        )
    )
    return tuple(finding for _, finding in found)


def _grouped(
    seen: Iterable[Sighting], key: Callable[[Sighting], _Key]
) -> dict[_Key, list[Sighting]]:
    groups: dict[_Key, list[Sighting]] = {}
    for sighting in seen:
        groups.setdefault(key(sighting), []).append(sighting)
    return groups


def _by_pattern(
    seen: Sequence[Sighting], explainers: Mapping[bool, Explainer]
) -> Iterator[tuple[list[Sighting], Explanation]]:
    """A summary has to be true of every test in its finding, so one cause can make several."""
    words = _WORDS[seen[0].kind]
    cached = cache(lambda hit, clear, gpu: explainers[gpu].explain(hit, clear, words))

    def explain(sighting: Sighting) -> Explanation:
        return cached(sighting.hit, sighting.clear, sighting.gpu)

    by_place = _grouped(seen, lambda sighting: sighting.hit)
    scattered: list[Sighting] = []
    for group in by_place.values():
        by_chance = (
            len(group) < _LARGE_SHARE * len(seen) and group[0].hit.bit_count() < _TELLING_CELLS
        )
        if len(by_place) > _MOST_PATTERNS and by_chance:
            scattered += group
            continue
        for alike in _grouped(group, lambda sighting: explain(sighting).summary).values():
            explanation = explain(min(alike, key=lambda sighting: sighting.gpu))
            if explanation.is_pattern:
                yield alike, explanation
            else:
                scattered += alike
    one_place = len({sighting.hit for sighting in scattered}) == 1
    if one_place and len({explain(sighting).summary for sighting in scattered}) == 1:
        yield scattered, explain(scattered[0])
    elif scattered:
        share = share_of(
            _all_hit(scattered), reduce(or_, (sighting.clear for sighting in scattered))
        )
        yield (
            scattered,
            Explanation(f"no pattern: {words.hit} in {share}, differently from test to test"),
        )


def _all_hit(group: Iterable[Sighting]) -> Cells:
    return reduce(or_, (sighting.hit for sighting in group))


def _finding(
    run: Run, group: Sequence[Sighting], explanation: Explanation, suggester: Suggester
) -> Finding:
    first, hit = group[0], _all_hit(group)
    rows = [sighting.row for sighting in group if sighting.row is not None]
    suites = tuple(dict.fromkeys(sighting.suite for sighting in group))
    detail = first.details[0] if first.details else Detail()
    title = _title(first, detail)
    notes = [*explanation.notes]
    if first.kind in ("build", "failure", "trouble", "flaky"):
        notes[:0] = (explanations(detail.message) or explanations(detail.output))[
            :_MOST_NOTED_ERRORS
        ]
    if first.kind == "failure" and len(rows) == 1:
        notes += _other_failures(rows[0].outcomes, hit)
    if detail.known_issue is not None and (url := run.known_issues[detail.known_issue].url):
        notes.append(url)
    if first.kind == "fixed":
        notes.append("A known issue says that this fails. Narrow or remove the entry.")
    entries = ""
    if first.kind in ("build", "failure", "flaky") and all(
        sighting.hit == hit for sighting in group
    ):
        failures = dict.fromkeys(
            (detail.message, telling_name(sighting.row) if len(rows) > 1 else "")
            for sighting in group
            for detail in sighting.details
        )
        # An entry without a message would excuse any failure, so none is offered.
        if message := pattern_for(failures):
            entries = (
                suggester.for_tests(rows, hit, message, title)
                if rows
                else suggester.for_build(suites, hit, message, title)
            )
    return Finding(
        kind=first.kind,
        title=title,
        summary=explanation.summary,
        tests=tuple(row.id for row in rows),
        axes=explanation.axes,
        cells=tuple(run.cells[index].id for index in members(hit)),
        suites=suites,
        notes=tuple(notes),
        known_issue_yaml=entries,
        file=detail.file,
        line=detail.line,
    )


def _title(sighting: Sighting, detail: Detail) -> str:
    if sighting.kind in ("known", "fixed"):
        return one_line(sighting.cause) or "a known issue"
    return (
        headline(detail.message)
        or _UNTITLED.get(sighting.kind)
        or f"{sighting.cause}, with no message"
    )


def _other_failures(outcomes: Sequence[Outcome], hit: Cells) -> list[str]:
    others = sum(outcome in FAILING for outcome in outcomes) - hit.bit_count()
    return (
        [f"The test also fails in {count(others, 'other cell')}, with another cause."]
        if others
        else []
    )
