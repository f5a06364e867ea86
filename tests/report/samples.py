"""Runs to report on."""

import random
from dataclasses import replace

from orchestrator.analysis.conclude import conclude
from orchestrator.model.outcomes import Outcome, Status
from orchestrator.model.results import (
    Attempt,
    Case,
    CellResult,
    Column,
    Detail,
    DriverVerdict,
    Environment,
    KnownIssue,
    Library,
    SuiteResult,
)
from orchestrator.model.verdict import judged
from orchestrator.results.migrations import with_problems
from orchestrator.support.text import cell_id

HOSTILE = (
    "</script><script>window.hacked=1</script><img src=x onerror=window.hacked=1> | `a` \\| **b** [c](http://d) "
    "@e #1 $f$ :smile: <!-- '\"\n::error::one\n \u200b::warning::two ##[error]three \x1b[31m \u202e 漢字 %0A ```"
)
NO_GPU = SuiteResult(
    name="kernels",
    status=Status.NOT_RUN,
    reason="needs a GPU, and this machine has none",
    excused=True,
)


def case(name, outcome=Outcome.PASSED, message="", seconds=0.01, **detail):
    classname, _, name = name.rpartition(".")
    return Case(
        classname,
        name,
        Outcome(outcome),
        seconds,
        Detail(message=message, **detail) if message else None,
    )


def column(cuda, cases, *other_suites, os="", environment=None, **cell):
    """`cases` is a list, for a suite named `unit`, or lists by suite."""
    cases = cases if isinstance(cases, dict) else {"unit": cases}
    axes = {"cuda": cuda} | ({"os": os} if os else {})
    suites = [
        judged(
            SuiteResult(name=name, seconds=sum(c.seconds for c in found), build_seconds=9),
            (c.outcome for c in found),
        )
        for name, found in cases.items()
    ]
    result = CellResult(
        id=cell_id(axes),
        axes=axes,
        suites=(*suites, *map(with_problems, other_suites)),
        environment=environment or Environment(engine="docker", toolkit=cuda),
        **{"rerun": f"orchestrate run matrix.yaml --cell {cell_id(axes)}", **cell},
    )
    return Column(cell=result, cases=cases)


def _seen(cuda, os):
    return Environment(
        engine="docker",
        driver="580.95.05",
        driver_cuda="13.0",
        gpu="NVIDIA H100 80GB HBM3",
        compute_capability="9.0",
        gpu_memory_mib=81559,
        toolkit=cuda,
        nvcc=f"{cuda}.131",
        host_compiler="gcc 11.4.0" if os == "ubuntu22.04" else "gcc 13.3.0",
        os=os,
        base_image=f"nvidia/cuda:{cuda}.1-devel-{os}",
        image_digest=f"sha256:{random.Random(cuda + os).getrandbits(256):064x}",
        libraries=(
            Library(
                name="cusparse",
                path=f"/usr/local/cuda-{cuda}/lib64/libcusparse.so.12",
                version=f"{cuda}.3",
            ),
        ),
    )


def _typical_column(cuda, os):
    version = tuple(map(int, cuda.split(".")))
    kernels = [
        case(f"Reduce.{op}_{kind}") for op in ("sum", "max") for kind in ("f32", "f64", "half")
    ]
    kernels += [
        case("Scan.inclusive", seconds=4.2 if cuda == "12.6" else 0.3),
        case(
            "Module.load_ptx",
            "failed",
            "CUDA_ERROR_UNSUPPORTED_PTX_VERSION",
            output="boom",
            file="ptx.cu",
            line=41,
        )
        if version > (13, 0)
        else case("Module.load_ptx"),
        case("Tensor.fp8", "skipped", "needs CUDA 12") if version < (12, 0) else case("Tensor.fp8"),
    ]
    attempts = (
        Attempt(outcome=Outcome.FAILED, message="expected 3, got 2"),
        Attempt(outcome=Outcome.PASSED, note="alone"),
    )
    flaky = (cuda, os) == ("12.4", "ubuntu22.04")
    kernels.append(
        case("Graph.capture", "flaky", "expected 3, got 2", attempts=attempts)
        if flaky
        else case("Graph.capture")
    )
    libraries = [
        case("Spgemm.complex128", "crashed", "killed by SIGSEGV")
        if version < (12, 0)
        else case("Spgemm.complex128"),
        case("Csr2csc.empty_rows", "failed", "CUSPARSE_STATUS_INTERNAL_ERROR")
        if (12, 6) <= version < (13, 0)
        else case("Csr2csc.empty_rows"),
        case("Gemm.ex_100x100", seconds=1.5),
    ]
    mode = (
        DriverVerdict(mode="minor-version", reason="PTX will not load")
        if version > (13, 0)
        else DriverVerdict(mode="native")
    )
    cases = {"kernels": kernels, "libraries": libraries}
    return column(
        cuda,
        cases,
        os=os,
        environment=_seen(cuda, os),
        verdict=mode,
        prepare_seconds=20,
        wait_seconds=4,
    )


def typical(
    toolkits=("11.8", "12.4", "12.6", "13.0", "13.1"), systems=("ubuntu22.04", "ubuntu24.04")
):
    issues = [
        KnownIssue(
            reason="access violation in cuSPARSE",
            test="*Spgemm*",
            when={"cuda": ["<12"]},
            url="https://example.org/1",
        ),
        KnownIssue(reason="rounding in GemmEx", test="*Gemm.ex*"),
        KnownIssue(reason="a renamed test", test="*Gone*"),
    ]
    columns = [_typical_column(cuda, os) for cuda in toolkits for os in systems]
    return conclude(
        columns, issues, matrix="matrix.yaml", started="2026-03-01T09:30:00Z", seconds=312
    )


def wide():
    toolkits = ("11.7", "11.8", "12.0", "12.2", "12.4", "12.6", "12.8", "12.9", "13.0", "13.1")
    return typical(
        toolkits, ("rockylinux8", "rockylinux9", "ubuntu20.04", "ubuntu22.04", "ubuntu24.04")
    )


def huge(cells=20, tests=20_000):
    chance = random.Random(1)
    names = [
        (f"pkg.module{n // 400}.TestKind{n // 40}", f"test_case_{n}[complex128-{n % 7}]")
        for n in range(tests)
    ]

    def result(cell, n):
        if n % 50 == 0 and cell >= n % cells:
            detail = Detail(
                message=f"mismatch in {'abcdefg'[n % 7]} at {n}: {chance.random()}",
                output=f"trace {n} {cell}\n" * 60,
            )
            return Case(*names[n], Outcome.FAILED, chance.random(), detail)
        return Case(*names[n], Outcome.PASSED, 0.2 + n % 9 + chance.random() / 10)

    return conclude(
        [column(f"12.{cell}", [result(cell, n) for n in range(tests)]) for cell in range(cells)]
    )


def hostile():
    def broken(cuda, outcome):
        failure = Case(
            HOSTILE,
            HOSTILE,
            outcome,
            1.0,
            Detail(message=HOSTILE, output=HOSTILE, file=HOSTILE, line=3),
        )
        trouble = SuiteResult(
            name=HOSTILE, status=Status.BUILD_FAILED, reason=HOSTILE, output=HOSTILE
        )
        seen = Environment(engine="docker", toolkit=cuda, gpu=HOSTILE)
        return column(
            cuda,
            [failure],
            trouble,
            replace(NO_GPU, reason=HOSTILE),
            os=HOSTILE + cuda,
            environment=seen,
        )

    baseline = conclude([broken("12.4", Outcome.PASSED)])
    issue = KnownIssue(reason=HOSTILE, test="nothing" + HOSTILE, url="javascript:window.hacked=1")
    return conclude(
        [broken("12.4", Outcome.FAILED), broken("12.6", Outcome.PASSED)], [issue], baseline
    )


def assert_no_commands(log):
    """As the runner reads a log, which is blind to invisible characters."""
    assert "\x1b" not in log
    for line in log.replace("\u200b", "").splitlines():
        assert not line.lstrip().startswith("::")
        assert "##[" not in line
