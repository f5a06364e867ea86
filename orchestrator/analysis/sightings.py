"""Collects what is worth explaining: for each test or suite and each cause, where it was seen and where it was not."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from orchestrator.analysis.causes import cause, signature
from orchestrator.analysis.factors import Cells, members
from orchestrator.analysis.known_issues import fixed_builds
from orchestrator.cuda.error_codes import errors_in
from orchestrator.model.outcomes import FAILING, PASSING, Outcome, Status
from orchestrator.model.results import Detail, Row, Run, SuiteResult

_NO_DETAIL = Detail()
_SHORTEST_NAME = 6  # a shorter test name may be in its message by chance
_ABOUT_THE_GPU = re.compile(
    r"(?<![\w/-])(?:driver|GPUs?|NVML|nvidia-smi)(?![\w/-])|libcuda\.so|tests were skipped"
)


class Sighting(NamedTuple):
    kind: str  # as Finding.kind
    cause: str
    suite: str
    row: Row | None  # None for a whole suite
    hit: Cells
    clear: Cells
    details: Sequence[Detail]  # one for each cell that was hit, where there is anything to say
    excused: bool = False
    gpu: bool = False  # whether the driver or the GPU can have had a part in it


def sightings(run: Run) -> Iterator[Sighting]:
    yield from _of_suites(run)
    cells_by_outcome = cache(_cells_by_outcome)
    has_suite: dict[str, Cells] = {}
    on_gpu: dict[str, Cells] = {}
    for index, cell in enumerate(run.cells):
        for suite in cell.suites:
            has_suite[suite.name] = has_suite.get(suite.name, 0) | 1 << index
            on_gpu[suite.name] = on_gpu.get(suite.name, 0) | suite.gpu << index
    for row in run.tests:
        if row.outcomes.count(Outcome.PASSED) < len(row.outcomes):
            cells = cells_by_outcome(tuple(row.outcomes))
            yield from _of_test(
                run, row, cells, has_suite.get(row.suite, 0), on_gpu.get(row.suite, 0)
            )


def _cells_by_outcome(outcomes: Sequence[Outcome]) -> dict[Outcome, Cells]:
    cells: dict[Outcome, Cells] = {}
    for index, outcome in enumerate(outcomes):
        cells[outcome] = cells.get(outcome, 0) | 1 << index
    return cells


def _of_test(
    run: Run, row: Row, cells: dict[Outcome, Cells], has_suite: Cells, on_gpu: Cells
) -> Iterator[Sighting]:
    passing = sum(its_cells for outcome, its_cells in cells.items() if outcome in PASSING)
    skipped, absent = cells.get(Outcome.SKIPPED, 0), cells.get(Outcome.ABSENT, 0)
    present = sum(cells.values()) - absent - cells.get(Outcome.LOST, 0)
    by_cause: dict[tuple[str, str], list[int]] = {}
    for index in members(present & ~skipped & ~cells.get(Outcome.PASSED, 0)):
        by_cause.setdefault(_kind_and_cause(run, row, index), []).append(index)
    for (kind, its_cause), indexes in by_cause.items():
        clear = cells.get(Outcome.KNOWN, 0) if kind == "fixed" else passing
        details = [row.details.get(index, _NO_DETAIL) for index in indexes]
        hit = sum(1 << index for index in indexes)
        yield Sighting(kind, its_cause, row.suite, row, hit, clear, details, gpu=bool(hit & on_gpu))
    if skipped:
        first = row.details.get(next(members(skipped)), _NO_DETAIL)
        why, gpu = signature(first.message), bool(skipped & on_gpu)
        yield Sighting(
            "skipped", why, row.suite, row, skipped, present - skipped, (first,), gpu=gpu
        )
    if absent & has_suite and present:
        yield Sighting(
            "coverage",
            "",
            row.suite,
            row,
            present,
            absent & has_suite,
            (),
            gpu=bool(present & on_gpu),
        )


def _kind_and_cause(run: Run, row: Row, index: int) -> tuple[str, str]:
    outcome, detail = row.outcomes[index], row.details.get(index, _NO_DETAIL)
    if outcome in (Outcome.KNOWN, Outcome.FIXED):
        return outcome.value, "" if detail.known_issue is None else run.known_issues[
            detail.known_issue
        ].reason
    message = (
        detail.message.replace(name, "TEST") if (name := telling_name(row)) else detail.message
    )
    return "failure" if outcome in FAILING else "flaky", cause(message) or outcome.value


def telling_name(row: Row | None) -> str:
    return row.name if row and len(row.name) >= _SHORTEST_NAME else ""


def _of_suites(run: Run) -> Iterator[Sighting]:
    built: dict[str, Cells] = {}
    sound: dict[str, Cells] = {}
    troubled: dict[tuple[str, str, str, bool], dict[int, Detail]] = {}
    for index, cell in enumerate(run.cells):
        for suite in cell.suites:
            if suite.status in (Status.PASSED, Status.FAILED):
                built[suite.name] = built.get(suite.name, 0) | 1 << index
            if kind := _kind_of_trouble(suite):
                detail = Detail(
                    message=suite.reason or suite.status.value,
                    output=suite.output,
                    known_issue=suite.known_issue,
                )
                known = (
                    "" if suite.known_issue is None else run.known_issues[suite.known_issue].reason
                )
                key = (kind, known or signature(detail.message), suite.name, suite.excused)
                troubled.setdefault(key, {})[index] = detail
            elif suite.status is not Status.NOT_RUN:
                sound[suite.name] = sound.get(suite.name, 0) | 1 << index
    for (kind, its_cause, name, excused), details in troubled.items():
        hit, clear = (
            sum(1 << index for index in details),
            (sound if kind == "trouble" else built).get(name, 0),
        )
        suites = (
            suite for index in details for suite in run.cells[index].suites if suite.name == name
        )
        gpu = kind == "trouble" and any(map(_may_be_the_gpu, suites))
        yield Sighting(
            kind, its_cause, name, None, hit, clear & ~hit, list(details.values()), excused, gpu
        )
    for number, issue in enumerate(run.known_issues):
        fixed: dict[str, Cells] = {}
        for index, name in fixed_builds(issue, run.cells):
            fixed[name] = fixed.get(name, 0) | 1 << index
        for name, hit in fixed.items():
            failing = sum(
                1 << index for index in troubled.get(("known", issue.reason, name, True), ())
            )
            yield Sighting(
                "fixed", issue.reason, name, None, hit, failing, (Detail(known_issue=number),)
            )


def _may_be_the_gpu(suite: SuiteResult) -> bool:
    """Most errors are about an image, `setup` or a wrong library, so an error has to point at the GPU itself."""
    if suite.status is not Status.ERROR:
        return suite.gpu
    return suite.gpu and bool(
        _ABOUT_THE_GPU.search(suite.reason) or errors_in(f"{suite.reason}\n{suite.output}")
    )


def _kind_of_trouble(suite: SuiteResult) -> str:
    if suite.status is Status.BUILD_FAILED:
        return "build" if suite.known_issue is None else "known"
    as_asked = suite.status is Status.PASSED or (suite.status is Status.NOT_RUN and suite.excused)
    return "" if as_asked or (suite.status is Status.FAILED and not suite.reason) else "trouble"
