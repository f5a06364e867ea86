"""A finding claims nothing that was not run, and blames nothing that had no part."""

from itertools import product

import pytest

from orchestrator.analysis.conclude import conclude
from orchestrator.model.outcomes import Status
from orchestrator.model.problems import Problem, ProblemKind
from orchestrator.model.results import Environment
from tests.results.builders import case, column, grid

CELLS = [
    {"cuda": cuda, "gcc": gcc}
    for cuda, gcc in product(["11.8", "12.4", "12.8", "13.0"], ["12", "13"])
]
OLD_DRIVER = Environment(driver="550", driver_cuda="12.4")
NEWER = "only where the toolkit is newer than the driver"


def failure(columns):
    return next(finding for finding in conclude(columns).findings if finding.kind == "failure")


@pytest.mark.parametrize(
    ("letters", "summary"),
    [
        (
            "PPPSPFPF",
            "fails only with cuda >= 12.8 and gcc 13; no evidence with cuda 12.4 and gcc 13",
        ),
        (
            "PPPPSFSF",
            "fails on cuda 12.8 to 13.0, passes up to 12.4; "
            "no evidence with cuda >= 12.8 and gcc 12",
        ),
        (
            "SPPPFFFS",
            "fails on cuda 12.8 to 13.0, passes up to 12.4; "
            "no evidence in cuda11.8-gcc12 and cuda13.0-gcc13",
        ),
        (
            "FFPFPSPF",
            "fails only with cuda 11.8, or with gcc 13; no evidence with cuda 12.8 and gcc 13",
        ),
    ],
)
def test_skipped_cells_are_named(letters, summary):
    assert failure(grid(CELLS, letters)).summary == summary


def test_an_open_range_lists_what_ran():
    notes = failure(grid(CELLS, "PPPPPFPF")).notes
    assert notes == ("Ranges stand for the versions that ran: cuda 11.8, 12.4, 12.8, 13.0.",)


def test_cells_that_the_matrix_leaves_out_are_noted():
    assert (
        "This run has no cell with cuda 12.4 and gcc 13."
        in failure(grid(CELLS[:3] + CELLS[4:], "PPPPFPF")).notes
    )


def test_an_axis_that_did_not_vary_where_it_fails_is_noted():
    assert (
        "There it ran only with gcc 13."
        in failure(grid([*CELLS[:4], CELLS[5], CELLS[7]], "PPPPFF")).notes
    )


@pytest.mark.parametrize(
    ("cells", "ran"),
    [
        (CELLS[:2], "on cuda 11.8 only, with gcc 12 and 13"),
        ([{"os": "a"}, {"os": "b"}], "with os a and b"),
    ],
)
def test_one_toolkit_does_not_clear_the_toolkits(cells, ran):
    assert failure(grid(cells, "FF")).summary == f"fails everywhere it ran: {ran}"


@pytest.mark.parametrize(
    ("outcome", "result", "blamed"),
    [
        ("failed", {}, True),
        ("failed", {"gpu": False}, False),
        ("lost", {"status": Status.BUILD_FAILED, "reason": "error: undefined"}, False),
        (
            "lost",
            {
                "status": Status.ERROR,
                "reason": "the tests loaded /driver/libcublas.so.11, which is old",
            },
            False,
        ),
        ("lost", {"status": Status.ERROR, "reason": "cannot pull nvidia/cuda"}, False),
        ("lost", {"status": Status.INCOMPATIBLE, "reason": "needs driver 580"}, True),
    ],
)
def test_the_driver_explains_only_what_uses_it(outcome, result, blamed):
    new = column("13.0", case("t", outcome, "boom"), environment=OLD_DRIVER, **result)
    [finding] = conclude([column("12.4", case("t"), environment=OLD_DRIVER), new]).findings
    assert (NEWER in finding.summary) == blamed


def test_nor_does_the_gpu_explain_a_build():
    hosts = [
        Environment(driver="535", gpu="A100", compute_capability="8.0"),
        Environment(driver="550", gpu="H100"),
    ]
    broken = column("13.0", status=Status.BUILD_FAILED, reason="error", environment=hosts[1])
    [finding] = conclude([column("12.4", case("t"), environment=hosts[0]), broken]).findings
    assert (finding.axes, finding.notes) == (("cuda",), ())


def test_a_wrong_library_comes_before_failures():
    void = column(
        "13.0",
        case("t", "lost", "unusable"),
        status=Status.ERROR,
        reason="the tests loaded /x/libcublas.so",
    )
    failing = column("12.4", case("t", "failed", "boom"), case("u", "failed", "boom"))
    kinds = [finding.kind for finding in conclude([failing, void]).findings]
    assert kinds[:2] == ["trouble", "failure"]


@pytest.mark.parametrize(
    ("kind", "message", "blamed"),
    [
        (ProblemKind.SKIPPED_FOR_NO_GPU, "why", True),
        (ProblemKind.WRONG_DRIVER, "why", True),
        (ProblemKind.COULD_NOT_RUN, "cudaErrorInsufficientDriver", True),
        (ProblemKind.COULD_NOT_RUN, "no space left for the GPU driver", False),
    ],
)
def test_an_error_points_at_the_driver_by_its_kind_or_its_code(kind, message, blamed):
    new = column("13.0", problems=(Problem(kind=kind, message=message),), environment=OLD_DRIVER)
    [finding] = conclude([column("12.4", case("t"), environment=OLD_DRIVER), new]).findings
    assert (NEWER in finding.summary) == blamed


@pytest.mark.parametrize("may_hide_tests", [False, True])
@pytest.mark.parametrize(
    "kind", [ProblemKind.INTERRUPTED, ProblemKind.HOST_LOST, ProblemKind.EVICTED]
)
def test_an_accident_is_blamed_on_no_axis(kind, may_hide_tests):
    accident = Problem(kind=kind, message="why", may_hide_tests=may_hide_tests)
    columns = [column("12.4", case("a"), case("b")), column("13", case("a"), problems=(accident,))]
    [finding] = conclude(columns).findings
    assert finding.summary == "cut short cuda13, which says nothing about compatibility"
    assert (finding.axes, finding.notes) == ((), ())


def test_a_crash_before_an_accident_is_still_explained():
    crash = Problem(kind=ProblemKind.CRASH, message="SIGSEGV")
    accident = Problem(kind=ProblemKind.INTERRUPTED, message="interrupted")
    columns = [column("12.4", case("t")), column("13", case("t"), problems=(crash, accident))]
    axes = {finding.title: finding.axes for finding in conclude(columns).findings}
    assert axes == {"SIGSEGV": ("cuda",), "interrupted": ()}
