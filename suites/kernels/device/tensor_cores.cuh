// One warp computes A (M x kDepth, row-major) times B (kDepth x N, column-major). Values come and go as float.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <mma.h>

constexpr int kDepth = 64;

#if __CUDA_ARCH__ >= 700
template <int M, int N, int K, class Stored, class Sum, class Operand = Stored>
__device__ void warp_matrix_product(const float* a, const float* b, float* product) {
    namespace wmma = nvcuda::wmma;
    __shared__ __align__(32) Stored stored_a[M * kDepth];
    __shared__ __align__(32) Stored stored_b[N * kDepth];
    __shared__ __align__(32) Sum sums[M * N];
    // Stored one K-wide panel after another, which keeps each panel aligned.
#pragma unroll 1
    for (int i = threadIdx.x; i < M * kDepth; i += 32)
        stored_a[i % kDepth / K * M * K + i / kDepth * K + i % K] = static_cast<Stored>(a[i]);
#pragma unroll 1
    for (int i = threadIdx.x; i < N * kDepth; i += 32)
        stored_b[i % kDepth / K * N * K + i / kDepth * K + i % K] = static_cast<Stored>(b[i]);
    __syncwarp();

    wmma::fragment<wmma::matrix_a, M, N, K, Operand, wmma::row_major> panel_a;
    wmma::fragment<wmma::matrix_b, M, N, K, Operand, wmma::col_major> panel_b;
    wmma::fragment<wmma::accumulator, M, N, K, Sum> accumulator;
    wmma::fill_fragment(accumulator, static_cast<Sum>(0.0f));
    for (int k = 0; k < kDepth; k += K) {
        wmma::load_matrix_sync(panel_a, stored_a + k * M, K);
        wmma::load_matrix_sync(panel_b, stored_b + k * N, K);
        wmma::mma_sync(accumulator, panel_a, panel_b, accumulator);
    }
    wmma::store_matrix_sync(sums, accumulator, N, wmma::mem_row_major);
    __syncwarp();
#pragma unroll 1
    for (int i = threadIdx.x; i < M * N; i += 32) product[i] = static_cast<float>(sums[i]);
}
#endif

__global__ void mma_half_into_float(const float* a, const float* b, float* product) {
#if __CUDA_ARCH__ >= 700
    warp_matrix_product<16, 16, 16, __half, float>(a, b, product);
#endif
}

__global__ void mma_half_into_half_32x8(const float* a, const float* b, float* product) {
#if __CUDA_ARCH__ >= 700
    warp_matrix_product<32, 8, 16, __half, __half>(a, b, product);
#endif
}

__global__ void mma_int8(const float* a, const float* b, float* product) {
#if __CUDA_ARCH__ >= 720
    warp_matrix_product<16, 16, 16, signed char, int>(a, b, product);
#endif
}

__global__ void mma_bfloat16(const float* a, const float* b, float* product) {
#if __CUDA_ARCH__ >= 800
    warp_matrix_product<16, 16, 16, __nv_bfloat16, float>(a, b, product);
#endif
}

__global__ void mma_tf32(const float* a, const float* b, float* product) {
#if __CUDA_ARCH__ >= 800
    warp_matrix_product<16, 16, 8, float, float, nvcuda::wmma::precision::tf32>(a, b, product);
#endif
}

__global__ void mma_double_8x8(const float* a, const float* b, float* product) {
#if __CUDA_ARCH__ >= 800
    warp_matrix_product<8, 8, 4, double, double>(a, b, product);
#endif
}
