import re
from pathlib import Path

import pytest

from orchestrator.analysis.causes import signature
from orchestrator.cuda.error_codes import explanations, is_sticky, known_errors

HEADER = Path("/usr/local/cuda/include/driver_types.h")


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("bad pointer 0x7f00aa10 at index 3", "bad pointer 0xDEAD at index 4096"),
        ("a.cu:12\nExpected 1.5e-3, got -2", "/src/deep/b.cu:900\nExpected 7, got 0.25"),
        ("cannot open /tmp/x1/data", r"cannot open C:\Users\me\data"),
        ("\x1b[31mshape [1, 2, 3]\x1b[0m", "shape  [4]"),
        ("max error 0.5", "max error 12.75"),
    ],
)
def test_one_cause(one, other):
    assert signature(one) == signature(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("CUDA error 700", "CUDA error 222"),
        ("signal 11", "signal 6"),
        ("a.cu:1\nwrong sum", "a.cu:1\nout of memory"),
    ],
)
def test_two_causes(one, other):
    assert signature(one) != signature(other)


@pytest.mark.parametrize(
    "text",
    [
        "RuntimeError: CUDA error: an illegal memory access was encountered",
        "RuntimeError: CUDA error: device-side assert triggered",
        "RuntimeError: cuda runtime error (710) : at THCGeneral.cpp",
        "cupy_backends.cuda.api.runtime.CUDARuntimeError: cudaErrorIllegalAddress",
        "cupy_backends.cuda.api.driver.CUDADriverError: CUDA_ERROR_LAUNCH_FAILED",
        "CUDA error: (code 715, ERROR_ILLEGAL_INSTRUCTION)",
        "CUDA error at k.cu:12 code=716",
        "cudaDeviceSynchronize() returned 719",
        "error 700",
        "CUDA error 214",
        "misaligned address",
        "the launch timed out and was terminated",
        "operation not supported on global/shared address space",
        "Expected equality of these values:\n"
        "  cudaSuccess\n    Which is: 0\n  cudaGetLastError()\n    Which is: 700",
    ],
)
def test_sticky(text):
    assert is_sticky(text)


@pytest.mark.parametrize(
    "text",
    [
        "CUDA error: out of memory",
        "cudaErrorLaunchOutOfResources",
        "CUDA error 701",
        "k.cu:700: expected 719 elements",
        "Expected equality of these values:\n  sum\n    Which is: 700",
        "max error 700.5 in the CUDA kernel",
        "CUDA error 7000",
        "exit code 214",
        "load of misaligned address 0x01 for type 'int'",
    ],
)
def test_not_sticky(text):
    assert not is_sticky(text)


@pytest.mark.parametrize(
    ("text", "start"),
    [
        ("cuModuleLoadData: error 222", "CUDA error 222 (cudaErrorUnsupportedPtxVersion)"),
        ("no kernel image is available for execution on the device", "CUDA error 209"),
        ("CUDA error: CUBLAS_STATUS_NOT_SUPPORTED when calling cublasGemmEx", "cuBLAS error 15"),
        (
            "cusparseSpMV(h, CUDA_R_32F) returned status 7",
            "cuSPARSE error 7 (CUSPARSE_STATUS_INTERNAL_ERROR)",
        ),
    ],
)
def test_explanations(text, start):
    assert [said.startswith(start) for said in explanations(text)] == [True]


@pytest.mark.parametrize(
    "text", ["open: invalid argument", "k.cu failed with exit code 1", "cufftPlan1d: error 2"]
)
def test_other_programs_errors_are_not_explained(text):
    assert explanations(text) == []


@pytest.mark.skipif(not HEADER.exists(), reason="no CUDA toolkit is installed")
def test_the_data_agrees_with_the_toolkits_header():
    entries = re.findall(
        r"/\*\*((?:(?!\*/).)*)\*/\s*(cudaError\w+)\s+=\s+(\d+)", HEADER.read_text(), re.DOTALL
    )
    ours = {error.names[0]: error for error in known_errors()}
    assert entries
    for comment, name, code in entries:
        assert name not in ours or ours[name].code == int(code)
        assert "relaunched" not in comment or is_sticky(name), name
