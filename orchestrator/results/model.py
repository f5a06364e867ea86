"""What a run found, as frozen values. docs/results.md describes their stored form."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple


class Outcome(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    ERROR = "error"
    CRASHED = "crashed"
    TIMEOUT = "timeout"
    FLAKY = "flaky"
    SKIPPED = "skipped"
    KNOWN = "known"
    FIXED = "fixed"
    ABSENT = "absent"
    LOST = "lost"


FAILING = frozenset({Outcome.FAILED, Outcome.ERROR, Outcome.CRASHED, Outcome.TIMEOUT})
PASSING = frozenset({Outcome.PASSED, Outcome.FIXED})
NOT_EXECUTED = frozenset({Outcome.SKIPPED, Outcome.ABSENT, Outcome.LOST})


class Status(StrEnum):
    """Worst first. Only a cell can be partial."""

    BUILD_FAILED = "build_failed"
    FAILED = "failed"
    ERROR = "error"
    INCOMPATIBLE = "incompatible"
    PARTIAL = "partial"
    NOT_RUN = "not_run"
    PASSED = "passed"


@dataclass(frozen=True, slots=True)
class Attempt:
    outcome: Outcome
    message: str = ""
    note: str = ""  # how it ran: "alone", "after Gemm.f32 failed in the same process"


@dataclass(frozen=True, slots=True)
class Detail:
    """What there is to say about one test in one cell. A plain pass has none."""

    message: str = ""
    output: str = ""
    file: str = ""  # relative to the matrix file's folder where that is known
    line: int = 0
    attempts: tuple[Attempt, ...] = ()  # every attempt in order, when there was more than one
    known_issue: int | None = None  # index into Run.known_issues


class Case(NamedTuple):
    """One test in one cell."""

    classname: str
    name: str
    outcome: Outcome
    seconds: float = 0.0
    detail: Detail | None = None


@dataclass(frozen=True, slots=True)
class Library:
    name: str  # "cublas", "cudart"; the driver's is "cuda"
    path: str
    version: str = ""


@dataclass(frozen=True, slots=True)
class Environment:
    """What was really there. An empty value was not seen."""

    engine: str = ""  # docker, podman, kubernetes; local means that no container was used
    host: str = ""
    driver: str = ""
    driver_cuda: str = ""
    gpu: str = ""
    compute_capability: str = ""  # "9.0"
    gpu_memory_mib: int = 0
    arch: str = ""  # CUDAARCHS
    toolkit: str = ""  # "12.4"; empty in a cell that ran means unverified
    nvcc: str = ""
    host_compiler: str = ""  # "gcc 12.4.0"
    os: str = ""
    base_image: str = ""
    base_digest: str = ""
    image: str = ""
    image_digest: str = ""
    libraries: tuple[Library, ...] = ()


@dataclass(frozen=True, slots=True)
class SuiteResult:
    """A suite in one cell. `reason` is empty when its tests' outcomes say it all."""

    name: str
    status: Status
    reason: str = ""
    output: str = ""  # the compiler's or the process's last words, when `reason` is set
    excused: bool = False  # shown, but left out of the exit code: `gpus: none`, `incompatible: skip`, a known issue
    complete: bool = True  # false when tests may be missing, which makes them lost and not absent
    allow_flaky: bool = False
    bundled_libraries: bool = False
    gpu: bool = True  # false where the suite ran without one, so that neither it nor the driver can be a cause
    known_issue: int | None = None
    seconds: float = 0.0
    build_seconds: float = 0.0
    log: str = ""  # relative to the run folder


@dataclass(frozen=True, slots=True)
class Verdict:
    mode: str = "unknown"  # native, minor-version, forward-compatible, incompatible, unknown
    reason: str = ""


@dataclass(frozen=True, slots=True)
class CellResult:
    """A cell has at least one suite: trouble with the whole cell is repeated in each."""

    id: str
    axes: Mapping[str, str]
    suites: tuple[SuiteResult, ...]
    environment: Environment = Environment()
    verdict: Verdict = Verdict()
    allow_failure: bool = False
    rerun: str = ""  # the command that reruns this cell; `--suite NAME --test ID` narrows it to one test
    prepare_seconds: float = 0.0  # pull, toolkit and setup
    wait_seconds: float = 0.0  # queueing for a GPU

    @property
    def status(self) -> Status:
        statuses = {suite.status for suite in self.suites}
        worst = min(statuses, key=list(Status).index, default=Status.NOT_RUN)
        return Status.PARTIAL if worst is Status.NOT_RUN and Status.PASSED in statuses else worst

    @property
    def reason(self) -> str:
        suites_by_reason: dict[str, list[str]] = {}
        for suite in self.suites:
            if suite.reason:
                suites_by_reason.setdefault(suite.reason, []).append(suite.name)
        return "; ".join(
            reason if len(names) == len(self.suites) else f"{', '.join(names)}: {reason}"
            for reason, names in suites_by_reason.items()
        )

    @property
    def unverified(self) -> bool:
        """It ran here, but nothing showed which toolkit it held."""
        ran = any(suite.status in (Status.PASSED, Status.FAILED) for suite in self.suites)
        return ran and bool(self.environment.engine) and not self.environment.toolkit


@dataclass(frozen=True, slots=True)
class Column:
    """A cell and its tests by suite, before they are lined up with the other cells'."""

    cell: CellResult
    cases: Mapping[str, Sequence[Case]] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Row:
    """One test across all cells. `details` is keyed by cell index."""

    suite: str
    classname: str
    name: str
    outcomes: Sequence[Outcome]
    seconds: Sequence[float]
    details: Mapping[int, Detail]

    @property
    def id(self) -> str:
        return test_id(self.suite, self.classname, self.name)


@dataclass(frozen=True, slots=True)
class KnownIssue:
    reason: str
    test: str = ""  # a glob over test ids, with or without `SUITE::`
    build: str = ""  # or a glob over the names of suites that fail to build
    when: Mapping[str, Sequence[str]] = field(default_factory=dict)
    message: str = ""  # a regular expression that the failure must contain
    url: str = ""
    state: str = ""  # after a run: confirmed, fixed, partly fixed, unmatched


@dataclass(frozen=True, slots=True)
class Finding:
    """Failures with one cause, and the smallest explanation of where they happen."""

    kind: str  # failure, flaky, build, trouble (a whole suite or cell), known, fixed, skipped, coverage
    title: str  # the cause, in one line
    summary: str  # "fails on cuda 12.0 to 12.4, passes from 12.6"
    tests: tuple[str, ...] = ()
    axes: tuple[str, ...] = ()
    cells: tuple[str, ...] = ()
    suites: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()  # library versions that change at the boundary, what an error code means
    known_issue_yaml: str = ""
    file: str = ""
    line: int = 0


@dataclass(frozen=True, slots=True)
class Change:
    """A difference from a baseline, in one cell. For the environment, `subject` is the fact's name."""

    kind: str  # regression, changed, fix, vanished, added, environment
    cell: str
    subject: str  # a test id, a suite name, or empty for the whole cell
    old: str
    new: str


@dataclass(frozen=True, slots=True)
class Run:
    cells: tuple[CellResult, ...]
    tests: tuple[Row, ...]
    findings: tuple[Finding, ...] = ()
    known_issues: tuple[KnownIssue, ...] = ()
    changes: tuple[Change, ...] | None = None  # None without a baseline
    matrix: str = ""  # the matrix file as it was named on the command line
    started: str = ""  # ISO 8601
    seconds: float = 0.0
    interrupted: bool = False
    selection: str = ""  # the `--suite` and `--test` flags that narrowed the run

    @property
    def exit_code(self) -> int:
        counted = counted_statuses(self.cells)
        if counted & {Status.FAILED, Status.BUILD_FAILED}:
            return 1
        anything_ran = any(outcome not in NOT_EXECUTED for row in self.tests for outcome in row.outcomes)
        return 0 if counted <= {Status.PASSED} and anything_ran and not self.interrupted else 3


def counted_statuses(cells: Iterable[CellResult]) -> set[Status]:
    """Those that decide the exit code."""
    return {suite.status for cell in cells if not cell.allow_failure for suite in cell.suites if not suite.excused}


def test_id(suite: str, classname: str, name: str) -> str:
    return f"{suite}::{classname}.{name}" if classname and name else f"{suite}::{classname or name}"


def status_of(outcomes: Iterable[Outcome], allow_flaky: bool = False) -> tuple[Status, str]:
    """What a suite's tests alone say about it. Nothing absent is green."""
    seen = set(outcomes) - {Outcome.ABSENT}
    if seen & FAILING or (Outcome.FLAKY in seen and not allow_flaky):
        return Status.FAILED, ""
    if Outcome.LOST in seen:
        return Status.ERROR, "some tests left no result"
    if not seen:
        return Status.ERROR, "no tests ran"
    if seen == {Outcome.SKIPPED}:
        return Status.ERROR, "all tests were skipped"
    return Status.PASSED, ""
