import pytest

from orchestrator.cuda.skip_reasons import says_no_gpu


@pytest.mark.parametrize(
    "reason",
    [
        "Skipped: no CUDA device found",
        "No GPU available.",
        "no usable GPU",
        "No CUDA GPUs are available",
        "Found no NVIDIA driver on this system",
        "Skipped: CUDA is not available",
        "CUDA not available, skipping",
        "Skipped: test requires a GPU",
        "requires CUDA",
        "Found no NVIDIA driver on your system. Please check that you have an NVIDIA GPU",
        "CUDA driver library cannot be found.",
        "CUDA not available - skipping",
        "Skipping test because CUDA is not available",
        "CUDA is required",
        "cudaGetDeviceCount returned 0",
        "cudaGetDeviceCount: no CUDA-capable device is detected",
        "CUDA driver version is insufficient for CUDA runtime version",
        "t.cc:3\nno device",
        "libcuda.so.1: cannot open shared object file",
    ],
)
def test_no_usable_device_or_driver(reason):
    assert says_no_gpu(reason)


@pytest.mark.parametrize(
    "reason",
    [
        "needs 2 GPUs",
        "a second GPU is required",
        "cudaGetDeviceCount returned 1",
        "requires CUDA 12.4",
        "requires a GPU with 80 GB",
        "no GPU with FP8 support",
        "no CUDA device found with compute capability 9.0",
        "no second GPU available",
        "not enough GPU memory",
        "cuDNN is not available",
        "multi-GPU not available",
        "CUDA is not available for this operator",
        "no device function for this type",
        "",
    ],
)
def test_an_ordinary_skip(reason):
    assert not says_no_gpu(reason)
