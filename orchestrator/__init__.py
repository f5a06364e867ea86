"""Run CUDA test suites across toolkits, drivers and GPUs."""
