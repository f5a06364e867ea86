"""Observations about whole suites: builds that fail or are fixed, and other problems."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from orchestrator.analysis.causes import signature
from orchestrator.analysis.cell_sets import CellSet
from orchestrator.analysis.failures import build_errors, text_of_error
from orchestrator.analysis.findings.observation import ACCIDENTS, Observation
from orchestrator.analysis.issue_states import BUILT, fixed_builds
from orchestrator.cuda.error_codes import errors_in
from orchestrator.model.outcomes import Status
from orchestrator.model.problems import Problem, ProblemKind
from orchestrator.model.results import Detail, FindingKind, Run, SuiteResult
from orchestrator.model.verdict import VOIDING
from orchestrator.support.frozen import frozen

# The errors that point at the GPU or its driver. Most are about an image, `setup` or a library.
_ABOUT_THE_GPU = frozenset(
    {
        ProblemKind.WRONG_DRIVER,
        ProblemKind.NO_GPU,
        ProblemKind.SKIPPED_FOR_NO_GPU,
        ProblemKind.ALL_SKIPPED,
    }
)
_ABOUT_A_BUILD = frozenset({FindingKind.BUILD, FindingKind.KNOWN})


@frozen
class _Cause:
    """What has to be equal for a suite's problems in two cells to be one observation."""

    kind: FindingKind
    text: str
    suite: str
    excused: bool
    is_accident: bool


def observe_suites(run: Run) -> list[Observation]:
    """The observations about every suite that has a problem, or that builds against expectation."""
    built: dict[str, CellSet] = defaultdict(int)
    untroubled: dict[str, CellSet] = defaultdict(int)
    by_cause: dict[_Cause, Observation] = {}
    for index, cell in enumerate(run.cells):
        for suite in cell.suites:
            in_cell = list(_observe_in_cell(run, suite, index))
            for observation in in_cell:
                _merge_into(by_cause, observation)
            if suite.status in BUILT:
                built[suite.name] |= 1 << index
                if all(observation.kind is FindingKind.SKIPPED for observation in in_cell):
                    untroubled[suite.name] |= 1 << index

    observations = []
    for observation in by_cause.values():
        without_it = built if observation.kind in _ABOUT_A_BUILD else untroubled
        unaffected = without_it[observation.suite] & ~observation.affected
        observations.append(replace(observation, unaffected=unaffected))
    observations += _observe_fixed_builds(run)
    return observations


def _merge_into(by_cause: dict[_Cause, Observation], observation: Observation) -> None:
    key = _Cause(
        kind=observation.kind,
        text=observation.cause,
        suite=observation.suite,
        excused=observation.excused,
        is_accident=observation.is_accident,
    )
    if earlier := by_cause.get(key):
        observation = replace(
            earlier,
            affected=earlier.affected | observation.affected,
            details=(*earlier.details, *observation.details),
            uses_gpu=earlier.uses_gpu or observation.uses_gpu,
        )
    by_cause[key] = observation


def _observe_in_cell(run: Run, suite: SuiteResult, index: int) -> Iterator[Observation]:
    """Keeps the build, accidents and other trouble apart, as each has its own explanation."""
    if suite.status is Status.NOT_RUN and suite.excused:
        return  # it was left out on purpose
    if errors := build_errors(suite):
        yield _observe_build(run, suite, index, errors)

    accidents = []
    troubles = []
    for problem in suite.problems:
        if problem.kind in ACCIDENTS:
            accidents.append(problem)
        elif problem.kind is ProblemKind.MOSTLY_SKIPPED:
            yield _observe(FindingKind.SKIPPED, suite, index, [problem], uses_gpu=suite.gpu)
        elif _is_trouble(problem, suite):
            troubles.append(problem)

    if accidents:
        yield replace(_observe(FindingKind.TROUBLE, suite, index, accidents), is_accident=True)
    if troubles:
        troubles.sort(key=lambda problem: problem.kind not in VOIDING)
        uses_gpu = _may_be_the_gpu(suite, troubles)
        yield _observe(FindingKind.TROUBLE, suite, index, troubles, uses_gpu=uses_gpu)


def _is_trouble(problem: Problem, suite: SuiteResult) -> bool:
    if problem.kind is ProblemKind.STOPPED_EARLY:
        return suite.status is not Status.FAILED  # the failed test is the news
    return problem.kind is not ProblemKind.BUILD_FAILED


def _may_be_the_gpu(suite: SuiteResult, problems: Sequence[Problem]) -> bool:
    if not suite.gpu:
        return False
    if suite.status in (Status.FAILED, Status.INCOMPATIBLE, Status.NOT_RUN):
        return True
    for problem in problems:
        if problem.kind in _ABOUT_THE_GPU or errors_in(f"{problem.message}\n{problem.output}"):
            return True
    return False


def _observe_build(
    run: Run, suite: SuiteResult, index: int, errors: Sequence[Problem]
) -> Observation:
    if suite.known_issue is None:
        new_errors = [error for error in errors if not error.excused]
        return _observe(FindingKind.BUILD, suite, index, new_errors or errors)
    observation = _observe(FindingKind.KNOWN, suite, index, errors)
    return replace(observation, cause=run.known_issues[suite.known_issue].reason)


def _observe(
    kind: FindingKind,
    suite: SuiteResult,
    index: int,
    problems: Sequence[Problem],
    *,
    uses_gpu: bool = False,
) -> Observation:
    """The problems as one observation, in which each is a failure and the first is the message."""
    messages = tuple(dict.fromkeys(map(text_of_error, problems)))
    outputs = [problem.output for problem in problems if problem.output]
    detail = Detail(
        message=messages[0] or suite.status.value,
        output=outputs[0] if outputs else "",
        failures=messages,
        known_issue=suite.known_issue if kind is FindingKind.KNOWN else None,
    )
    # A parallel build prints its errors in any order.
    signatures = sorted(set(map(signature, messages)))
    return Observation(
        kind=kind,
        cause="\n".join(signatures),
        suite=suite.name,
        affected=1 << index,
        unaffected=0,
        details=(detail,),
        excused=suite.excused,
        uses_gpu=uses_gpu,
    )


def _observe_fixed_builds(run: Run) -> Iterator[Observation]:
    fixed: dict[tuple[int, str], CellSet] = defaultdict(int)
    for build in fixed_builds(run.known_issues, run.cells):
        fixed[build.issue_number, build.suite] |= 1 << build.cell_index

    for (number, suite), cells in sorted(fixed.items()):
        reason = run.known_issues[number].reason
        yield Observation(
            kind=FindingKind.FIXED,
            cause=reason,
            suite=suite,
            affected=cells,
            unaffected=_still_failing(run, suite, reason),
            details=(Detail(known_issue=number),),
        )


def _still_failing(run: Run, name: str, reason: str) -> CellSet:
    """The cells where a suite fails to build for this known reason."""
    cells = 0
    for index, cell in enumerate(run.cells):
        for suite in cell.suites:
            if suite.name != name or suite.known_issue is None:
                continue
            if run.known_issues[suite.known_issue].reason == reason:
                cells |= 1 << index
    return cells
