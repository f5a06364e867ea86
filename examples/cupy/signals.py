"""Signal processing on the GPU, through NVRTC, cuFFT and cuBLAS."""

import cupy

_soft_threshold = cupy.ElementwiseKernel(
    "T value, T level",
    "T shrunk",
    "shrunk = value > level ? value - level : value < -level ? value + level : T(0)",
    "soft_threshold",
)


def soft_threshold(signal: cupy.ndarray, level: float) -> cupy.ndarray:
    """Moves each sample towards zero by `level`."""
    return _soft_threshold(signal, signal.dtype.type(level))


def convolve(signal: cupy.ndarray, taps: cupy.ndarray) -> cupy.ndarray:
    size = signal.size + taps.size - 1
    return cupy.fft.irfft(cupy.fft.rfft(signal, size) * cupy.fft.rfft(taps, size), size)


def covariance(channels: cupy.ndarray) -> cupy.ndarray:
    """Each row is one channel."""
    centred = channels - channels.mean(axis=1, keepdims=True)
    return centred @ centred.T / (channels.shape[1] - 1)
