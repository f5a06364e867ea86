# The shipped suites on six toolkits. It runs on any Linux machine: in Docker if an engine answers,
# with the GPU suites if there is a GPU. Your own matrix should keep the strict defaults.
engine: auto
gpus: auto
incompatible: skip

matrix:
  cuda: [12.0, 12.4, 12.8, 12.9, 13.0, 13.2]

toolkit: conda  # about 200 MB for each cell; `--toolkit image` tests NVIDIA's devel images

suites:
  toolchain:
    path: suites
    files: [toolchain, kernels]
    workdir: toolchain
    run: sh run.sh
    gpu: false
  kernels:
    path: suites/kernels
    packages: [gtest]
    build: make -j"$JOBS"
    run: ./kernels
    framework: gtest
    test_timeout: 60s

known_issues:
  - test: "toolchain::arch.sm_50"
    when: {cuda: ">=13.0"}
    message: Unsupported gpu architecture
    reason: CUDA 13 dropped Maxwell, Pascal and Volta
  - test: "toolchain::arch.sm_60"
    when: {cuda: ">=13.0"}
    message: Unsupported gpu architecture
    reason: CUDA 13 dropped Maxwell, Pascal and Volta
  - test: "toolchain::arch.sm_70"
    when: {cuda: ">=13.0"}
    message: Unsupported gpu architecture
    reason: CUDA 13 dropped Maxwell, Pascal and Volta
  - test: "toolchain::arch.sm_90a"
    when: {cuda: "<12.0"}
    message: Unsupported gpu architecture
    reason: added in CUDA 12.0
  - test: "toolchain::arch.sm_100"
    when: {cuda: "<12.8"}
    message: Unsupported gpu architecture
    reason: added in CUDA 12.8
  - test: "toolchain::arch.sm_120"
    when: {cuda: "<12.8"}
    message: Unsupported gpu architecture
    reason: added in CUDA 12.8
  - test: "toolchain::arch.sm_100f"
    when: {cuda: "<12.9"}
    message: Unsupported gpu architecture
    reason: added in CUDA 12.9
  - test: "toolchain::arch.sm_103"
    when: {cuda: "<12.9"}
    message: Unsupported gpu architecture
    reason: added in CUDA 12.9
  - test: "toolchain::arch.sm_121"
    when: {cuda: "<12.9"}
    message: Unsupported gpu architecture
    reason: added in CUDA 12.9
  - test: "toolchain::arch.sm_110"
    when: {cuda: "<13.0"}
    message: Unsupported gpu architecture
    reason: added in CUDA 13.0
  - test: "toolchain::standard.c++20"
    when: {cuda: ">=11.8,<12.0"}
    message: not defined for option
    reason: added in CUDA 12.0
  - test: "toolchain::header.cuda/std/span"
    when: {cuda: ">=11.8,<12.2"}
    message: No such file
    reason: added in CUDA 12.2
  - test: "toolchain::header.cuda/ptx"
    when: {cuda: ">=11.8,<12.3"}
    message: No such file
    reason: added by CUDA 12.4
  - test: "toolchain::header.cuda_fp4.h"
    when: {cuda: ">=11.8,<12.8"}
    message: No such file
    reason: added in CUDA 12.8
  - test: "toolchain::header.cuda/std/numbers"
    when: {cuda: ">=11.8,<13.0"}
    message: No such file
    reason: added in CUDA 13.0
  - test: "toolchain::header.cuda/std/string_view"
    when: {cuda: ">=11.8,<13.1"}
    message: No such file
    reason: added in CUDA 13.1
  - test: "toolchain::header.texture_fetch_functions.h"
    when: {cuda: ">=13.0,<13.3"}
    message: No such file
    reason: removed in CUDA 13.0
  - test: "toolchain::api.cudaGraphConditionalHandleCreate"
    when: {cuda: ">=11.8,<12.3"}
    message: not declared
    reason: added by CUDA 12.4
  - test: "toolchain::api.cudaLibraryLoadData"
    when: {cuda: ">=11.8,<12.8"}
    message: not declared
    reason: added in CUDA 12.8
  - test: "toolchain::api.cudaMemcpyBatchAsync"
    when: {cuda: ">=11.8,<12.8"}
    message: not declared
    reason: added in CUDA 12.8
  - test: "toolchain::api.cudaLogsCurrent"
    when: {cuda: ">=11.8,<13.0"}
    message: not declared
    reason: added in CUDA 13.0
  - test: "toolchain::api.cudaGreenCtxCreate"
    when: {cuda: ">=11.8,<13.1"}
    message: not declared
    reason: added in CUDA 13.1
  - test: "toolchain::api.cudaThreadSynchronize"
    when: {cuda: ">=13.0,<13.3"}
    message: not declared
    reason: removed in CUDA 13.0
  - test: "toolchain::api.cudaDeviceProp_clockRate"
    when: {cuda: ">=13.0,<13.3"}
    message: no member named
    reason: removed in CUDA 13.0
  - test: "toolchain::api.cudaMemAdvise_with_device_number"
    when: {cuda: ">=13.0,<13.3"}
    message: cudaMemLocation
    reason: takes a cudaMemLocation from CUDA 13.0
