// Values come and go as float, so that the CPU reference needs nothing from the toolkit's own conversions.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "indexing.cuh"

__global__ void half_round_trip(const float* x, const float*, float* result) {
    result[thread_index()] = __half2float(__float2half_rn(x[thread_index()]));
}

__global__ void half_sum(const float* x, const float* y, float* result) {
    const int i = thread_index();
    result[i] = __half2float(__hadd(__float2half(x[i]), __float2half(y[i])));
}

__global__ void half_fused_multiply_add(const float* x, const float* y, float* result) {
    const int i = thread_index();
    result[i] = __half2float(__hfma(__float2half(x[i]), __float2half(y[i]), __float2half(x[i])));
}

// Even threads return the pair's low half, odd threads its high half.
__global__ void half_pair_product(const float* x, const float* y, float* result) {
    const int i = thread_index(), low = i & ~1;
    const __half2 product = __hmul2(__floats2half2_rn(x[low], x[low + 1]), __floats2half2_rn(y[low], y[low + 1]));
    result[i] = i == low ? __low2float(product) : __high2float(product);
}

__global__ void bfloat16_round_trip(const float* x, const float*, float* result) {
    result[thread_index()] = __bfloat162float(__float2bfloat16_rn(x[thread_index()]));
}

__global__ void bfloat16_sum(const float* x, const float* y, float* result) {
#if __CUDA_ARCH__ >= 800
    const int i = thread_index();
    result[i] = __bfloat162float(__hadd(__float2bfloat16(x[i]), __float2bfloat16(y[i])));
#endif
}

__global__ void bfloat16_fused_multiply_add(const float* x, const float* y, float* result) {
#if __CUDA_ARCH__ >= 800
    const int i = thread_index();
    result[i] = __bfloat162float(__hfma(__float2bfloat16(x[i]), __float2bfloat16(y[i]), __float2bfloat16(x[i])));
#endif
}

__global__ void bfloat16_pair_product(const float* x, const float* y, float* result) {
#if __CUDA_ARCH__ >= 800
    const int i = thread_index(), low = i & ~1;
    const __nv_bfloat162 product =
        __hmul2(__floats2bfloat162_rn(x[low], x[low + 1]), __floats2bfloat162_rn(y[low], y[low + 1]));
    result[i] = i == low ? __low2float(product) : __high2float(product);
#endif
}
