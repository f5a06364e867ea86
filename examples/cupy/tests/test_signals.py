import cupy
import numpy
import pytest
import signals

TOLERANCES = {"float32": 1e-4, "float64": 1e-10}
pytestmark = pytest.mark.parametrize("dtype", TOLERANCES)


def noise(shape, dtype):
    return numpy.random.default_rng(1).standard_normal(shape).astype(dtype)


def assert_close(found, expected, dtype):
    numpy.testing.assert_allclose(found.get(), expected, atol=TOLERANCES[dtype])


def test_soft_threshold(dtype):
    signal = cupy.asarray([-3, -1, 0, 0.5, 2], dtype)
    assert_close(signals.soft_threshold(signal, 1), [-2, 0, 0, 0, 1], dtype)


@pytest.mark.parametrize("size", [1, 1009, 4096])
def test_convolve(size, dtype):
    signal, taps = noise(size, dtype), noise(9, dtype)
    assert_close(
        signals.convolve(cupy.asarray(signal), cupy.asarray(taps)),
        numpy.convolve(signal, taps),
        dtype,
    )


def test_covariance(dtype):
    channels = noise((8, 500), dtype)
    assert_close(signals.covariance(cupy.asarray(channels)), numpy.cov(channels), dtype)
