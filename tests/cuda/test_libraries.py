"""Which loaded libraries, and which nvcc, belong in a cell."""

from dataclasses import replace

import pytest

from orchestrator.cuda import contents, libraries
from orchestrator.cuda.contents import Contents
from orchestrator.cuda.heading import Heading
from orchestrator.cuda.libraries import LoadedLibraries
from orchestrator.model.problems import ProblemKind

TOOLKIT = Contents(nvcc="11.8.89", nvcc_path="/usr/local/cuda-11.8/bin/nvcc")
HEADING = Heading(axes={"cuda": "11.8"}, driver="535.104.05")


def library(path, wheels=()):
    return libraries.identify(path, path, wheels)


def judge(*processes, heading=HEADING):
    by_process = frozenset(frozenset(map(library, paths)) for paths in processes)
    loaded = LoadedLibraries(all=frozenset().union(*by_process), by_process=by_process)
    return libraries.judge_libraries(loaded, heading, TOOLKIT, "/src")


@pytest.mark.parametrize(
    "path",
    [
        "/usr/local/cuda-11.8/lib64/libcublas.so.11.11.3.6",
        "/opt/libcudnn.so.9",
        "/usr/lib/libcuda.so.535.104.05",
        "/usr/lib/wsl/drivers/nv_dispi.inf_amd64_0/libcuda.so.1.1",
    ],
)
def test_a_library_that_belongs(path):
    assert judge([path]).problems == ()


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("/opt/old/libcublas.so.11.5.1.109", "from CUDA 11.3"),
        ("/usr/local/cuda-11.8/lib64/libcublasLt.so.11.5.1.109", "from CUDA 11.3"),
        ("/opt/wheel/libcublas.so.11", "outside the toolkit"),
        ("/opt/libcudart.so.12.4.127", "from CUDA 12.4"),
        ("/opt/libnvrtc.so.12", "from CUDA 12,"),
        ("/usr/lib/x86_64-linux-gnu/libcudart.so.11.0", "outside the toolkit"),
    ],
)
def test_a_library_of_another_toolkit(path, words):
    (problem,) = judge([path]).problems
    assert problem.kind is ProblemKind.WRONG_TOOLKIT
    assert words in problem.message
    assert path in problem.message


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("/usr/local/cuda/lib64/stubs/libcuda.so", "stub"),
        ("/usr/lib/libcuda.so.575.57.08", "compat driver"),
    ],
)
def test_another_driver_is_wrong_even_when_bundled(path, words):
    (problem,) = judge([path], heading=replace(HEADING, bundled=True)).problems
    assert problem.kind is ProblemKind.WRONG_DRIVER
    assert words in problem.message


def test_a_prebuilt_library_is_a_note():
    heading = replace(HEADING, prebuilt=("vendor/*",))
    judgement = judge(["/src/vendor/libcudart.so.12.4.127"], heading=heading)
    assert judgement.problems == ()
    assert judgement.notes == (
        "vendor/libcudart.so.12.4.127 is prebuilt: cudart 12.4.127 (CUDA 12.4)",
    )


def test_a_wheels_library_has_the_version_of_its_own_environment():
    wheels = [
        "/a/nvidia_cublas_cu12-12.1.3.1.dist-info",
        "/b/nvidia_cublas_cu12-12.8.4.1.dist-info",
    ]
    found = library("/b/nvidia/cublas/lib/libcublasLt.so.12", wheels)
    assert (found.version, found.toolkits) == ("12.8.4.1", ("12.8",))


def test_one_process_that_mixes_toolkits_is_a_note():
    judgement = judge(["/x/libcudart.so.12.4.127", "/x/libnvrtc.so.12.1.105"])
    assert judgement.notes == (
        "one process mixed toolkits: cudart 12.4.127 (CUDA 12.4), nvrtc 12.1.105 (CUDA 12.1)",
    )


def test_two_processes_with_a_toolkit_each_mix_nothing():
    assert judge(["/x/libcudart.so.12.4.127"], ["/x/libnvrtc.so.12.1.105"]).notes == ()


def test_an_update_whose_nvcc_is_shared_is_accepted():
    assert contents.toolkit_problem("12.9.2", Contents(nvcc="12.9.86")) is None


def test_an_update_is_checked_by_its_nvcc():
    problem = contents.toolkit_problem("12.4.1", Contents(nvcc="12.4.99"))
    assert "12.4.0, not 12.4.1" in problem.message
