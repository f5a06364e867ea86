"""Finds suites that pass only because they skipped most of what other cells ran."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from orchestrator.analysis.cell_sets import CellSet, first_index, indexes_in, sort_by_outcome
from orchestrator.analysis.tally import SuiteTally
from orchestrator.model.outcomes import Outcome, Status
from orchestrator.model.problems import Problem, ProblemKind
from orchestrator.model.results import CellResult, Row, SuiteResult
from orchestrator.model.verdict import judged
from orchestrator.support.text import count

# Skips change no other status.
_PASSED_OR_PARTIAL = (Status.PASSED, Status.PARTIAL)


def mark_mostly_skipped(
    cells: Sequence[CellResult], tallies: Mapping[str, SuiteTally]
) -> list[CellResult]:
    """The cells, with a MOSTLY_SKIPPED problem in just those suites that have earned one here.

    The problem depends on the other cells, so one from an earlier conclusion is dropped.
    """
    problems_by_suite = {}
    for name, tally in tallies.items():
        problems_by_suite[name] = _skip_problems(name, cells, tally)

    marked = []
    for index, cell in enumerate(cells):
        suites = []
        for suite in cell.suites:
            problem = problems_by_suite[suite.name].get(index)
            outcomes = tallies[suite.name].outcomes[index]
            suites.append(_with_skip_problem(suite, problem, outcomes))
        marked.append(replace(cell, suites=tuple(suites)))
    return marked


def _with_skip_problem(
    suite: SuiteResult, skip_problem: Problem | None, outcomes: set[Outcome]
) -> SuiteResult:
    problems = []
    for problem in suite.problems:
        if problem.kind is not ProblemKind.MOSTLY_SKIPPED:
            problems.append(problem)
    if skip_problem and suite.status in _PASSED_OR_PARTIAL:
        problems.append(skip_problem)
    if tuple(problems) == suite.problems:
        return suite
    return judged(replace(suite, problems=tuple(problems)), outcomes)


def _skip_problems(name: str, cells: Sequence[CellResult], tally: SuiteTally) -> dict[int, Problem]:
    """One suite's MOSTLY_SKIPPED problems, by cell index."""
    may_have_one = _cells_that_pass_with_skips(name, cells, tally)
    if not may_have_one:
        return {}

    row_counts = _row_counts_with_skipped_modules(tally)
    problems = {}
    for gpu, peers in _cells_by_gpu(name, cells).items():
        if peers.bit_count() > 1 and peers & may_have_one:
            problems.update(_problems_among(peers, gpu, row_counts))
    return problems


def _cells_that_pass_with_skips(
    name: str, cells: Sequence[CellResult], tally: SuiteTally
) -> CellSet:
    found = 0
    for index, cell in enumerate(cells):
        for suite in cell.suites:
            passes = suite.name == name and suite.status in _PASSED_OR_PARTIAL
            if passes and Outcome.SKIPPED in tally.outcomes[index]:
                found |= 1 << index
    return found


def _cells_by_gpu(name: str, cells: Sequence[CellResult]) -> dict[str, CellSet]:
    """The cells that have this suite, by the GPU model that it ran on. Empty stands for none."""
    by_gpu: dict[str, CellSet] = {}
    for index, cell in enumerate(cells):
        for suite in cell.suites:
            if suite.name == name:
                gpu = _gpu_model(suite, cell)
                by_gpu[gpu] = by_gpu.get(gpu, 0) | 1 << index
    return by_gpu


def _gpu_model(suite: SuiteResult, cell: CellResult) -> str:
    if not suite.gpu:
        return ""
    # Plain JUnit files have no environment, but `merge --cell gpu=A100` gives them an axis.
    return cell.environment.gpu or cell.axes.get("gpu", "")


def _problems_among(
    peers: CellSet, gpu: str, row_counts: Counter[tuple[Outcome, ...]]
) -> dict[int, Problem]:
    """Compares each of these cells, which share a GPU model, with the rest of them."""
    ran_somewhere = 0
    ran_only_in: Counter[int] = Counter()
    skipped_in: Counter[int] = Counter()
    for outcomes, tests in row_counts.items():
        cells = sort_by_outcome(outcomes)
        executed = cells.executed & peers
        if not executed:
            continue
        ran_somewhere += tests
        if executed.bit_count() == 1:
            ran_only_in[first_index(executed)] += tests
        for index in indexes_in(cells.skipped & peers):
            skipped_in[index] += tests

    problems = {}
    for index, skipped in skipped_in.items():
        ran_elsewhere = ran_somewhere - ran_only_in[index]
        if 2 * skipped > ran_elsewhere:
            problems[index] = _problem(skipped, ran_elsewhere, gpu)
    return problems


def _problem(skipped: int, ran_elsewhere: int, gpu: str) -> Problem:
    message = f"skipped {skipped:,} of the {count(ran_elsewhere, 'test')} that other cells ran"
    if gpu:
        message += f" on {gpu}"
    return Problem(kind=ProblemKind.MOSTLY_SKIPPED, message=message)


def _row_counts_with_skipped_modules(tally: SuiteTally) -> Counter[tuple[Outcome, ...]]:
    """The tally's counts, but with a test as skipped where its whole module was.

    pytest reports a skipped module as one row, named by the module alone, and omits its tests.
    """
    if not any(Outcome.ABSENT in outcomes for outcomes in tally.outcomes):
        return tally.row_counts

    modules = {}
    for row in tally.rows:
        if not (row.classname and row.name) and Outcome.SKIPPED in row.outcomes:
            modules[row.classname or row.name] = row
    if not modules:
        return tally.row_counts
    return Counter(_outcomes_with_module(row, modules) for row in tally.rows)


def _outcomes_with_module(row: Row, modules: Mapping[str, Row]) -> tuple[Outcome, ...]:
    outcomes = list(row.outcomes)
    scope = row.classname
    while scope and Outcome.ABSENT in outcomes:
        if module := modules.get(scope):
            for index, outcome in enumerate(module.outcomes):
                if outcome is Outcome.SKIPPED and outcomes[index] is Outcome.ABSENT:
                    outcomes[index] = Outcome.SKIPPED
        scope = scope.rpartition(".")[0]
    return tuple(outcomes)
