"""A wheel that brought its own CUDA libraries would make every cell test the same toolkit."""

import os
from importlib import metadata

import pytest
from cupy.cuda import nvrtc


@pytest.fixture
def toolkit():
    if "MATRIX_CUDA" not in os.environ:
        pytest.skip("MATRIX_CUDA does not name a toolkit")
    return tuple(int(part) for part in os.environ["MATRIX_CUDA"].split(".")[:2])


def test_the_wheel_is_for_this_major_version(toolkit):
    assert set(metadata.packages_distributions()["cupy"]) == {f"cupy-cuda{toolkit[0]}x"}


def test_kernels_are_compiled_by_this_toolkit(toolkit):
    assert nvrtc.getVersion() == toolkit
