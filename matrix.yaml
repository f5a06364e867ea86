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
  libraries:
    path: suites/libraries
    when: {cuda: ">=12.4"}
    packages: [gtest]
    libraries: [cublas, cusparse, cusolver, cufft, curand, nvrtc]
    build: make -j"$JOBS"
    run: ./libraries
    framework: gtest
    test_timeout: 5m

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

  - test: "kernels::Integer.mul24_by_constant_wraps"
    when: {cuda: ">=11.1,<13.3"}
    message: values are wrong
    reason: nvcc assumes that __mul24 by a constant cannot overflow (NVIDIA 5807344)
    url: https://docs.nvidia.com/cuda/archive/13.4.2/cuda-toolkit-release-notes/
  - test: "*PtxLoading.*"
    when: {cuda: ">=13.1", driver: ">=580,<590"}
    message: \(222\)
    reason: a driver cannot compile PTX from a newer toolkit

  - test: "libraries::CusparseEmpty.csr2csc_of_3x0"
    when: {cuda: "<13.0"}
    message: column pointers are wrong or unwritten
    reason: csr2csc of a matrix with no columns writes no column pointer (CUSPARSE-2319)
    url: https://docs.nvidia.com/cuda/archive/13.4.2/cuda-toolkit-release-notes/
  - test: "libraries::CusparseEmpty.spmv_of_3x0"
    when: {cuda: "<13.0"}
    message: values are wrong
    reason: SpMV with no columns does not scale y (CUSPARSE-1800)
    url: https://docs.nvidia.com/cuda/archive/13.4.2/cuda-toolkit-release-notes/
  - test: "libraries::CusparseWideSpmm.column_major_1048561"
    when: {cuda: ">=12.0,<13.1"}
    message: values are wrong
    reason: SpMM returns zeros past 1,048,560 columns
    url: https://github.com/cupy/cupy/issues/9850
  - test: "libraries::CusparseHuge.*/nnz_2pow31_minus_127"
    when: {cuda: ">=12.4,<13.1"}
    message: CUSPARSE_STATUS_INTERNAL_ERROR
    reason: products fail near 2^31 nonzeros
    url: https://github.com/JuliaGPU/CUDA.jl/issues/2555
  - test: "libraries::CusparseHuge.spmm/nnz_2pow31_minus_128"
    when: {cuda: [12.8, 13.0]}
    message: CUSPARSE_STATUS_INTERNAL_ERROR
    reason: products fail near 2^31 nonzeros
    url: https://github.com/JuliaGPU/CUDA.jl/issues/2555
  - test: "libraries::CusparseHuge.spmv/nnz_2pow31_minus_128"
    when: {cuda: 13.0}
    message: CUSPARSE_STATUS_INTERNAL_ERROR
    reason: products fail near 2^31 nonzeros
    url: https://github.com/JuliaGPU/CUDA.jl/issues/2555
  - test: "libraries::CusparseUnaligned.spmm_coo_row_indices/*"
    when: {cuda: ">=12.0,<13.1"}
    message: misaligned address
    reason: SpMM faults on COO row indices that are not 16-byte aligned
    url: https://github.com/pytorch/pytorch/pull/175347
  - test: "libraries::Cusolver.lu_keeps_nan/*"
    when: {cuda: ">=13.0,<13.4"}
    message: have none in their factors
    reason: cusolverDnXgetrf drops a NaN (NVIDIA 5849138)
    url: https://docs.nvidia.com/cuda/archive/13.4.2/cuda-toolkit-release-notes/
  - test: "libraries::CufftHalf.strided_real_to_complex_of_size_1"
    when: {cuda: 13.0}
    message: values are wrong
    reason: strided half-precision transforms of size 1 are wrong
    url: https://docs.nvidia.com/cuda/archive/13.4.2/cuda-toolkit-release-notes/
  - test: "libraries::CublasLt.int8_with_over_65536_columns"
    when: {cuda: 13.0}
    message: CUBLAS_STATUS_NOT_SUPPORTED
    reason: int8 products with over 65,536 columns are refused (NVIDIA 5541380)
    url: https://docs.nvidia.com/cuda/archive/13.4.2/cuda-toolkit-release-notes/
  - test: "libraries::CublasLt.float8_with_unaligned_scale"
    when: {cuda: ">=12.9,<13.1"}
    message: CUBLAS_STATUS_NOT_SUPPORTED
    reason: FP8 products demand a 16-byte aligned scale (NVIDIA 5728938)
    url: https://docs.nvidia.com/cuda/archive/13.4.2/cuda-toolkit-release-notes/
