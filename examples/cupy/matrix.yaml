matrix:
  cuda: [12.4, 12.9, 13.0]

packages: [python=3.12, pip, pytest]

# CuPy has one wheel for each major version of CUDA. It loads the cell's own NVRTC and libraries.
setup:
  - pip install "cupy-cuda${MATRIX_CUDA_MAJOR}x>=13.6,<15"

suites:
  gpu: &pytest
    libraries: [nvrtc, cublas, cufft, curand, cusolver, cusparse]  # only `--toolkit conda` needs this list
    run: python -m pytest tests/test_signals.py
    framework: pytest
    test_timeout: 2m
  install:
    <<: *pytest
    run: python -m pytest tests/test_install.py
    gpu: false
