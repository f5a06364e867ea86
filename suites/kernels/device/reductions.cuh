#pragma once

#include "indexing.cuh"

constexpr int kReductionThreads = 256;

template <class T, class Combine>
__device__ T reduce_block(T value, Combine combine) {
    __shared__ T partial[kReductionThreads];
    partial[threadIdx.x] = value;
    __syncthreads();
    for (int width = kReductionThreads / 2; width > 0; width /= 2) {
        if (threadIdx.x < width) partial[threadIdx.x] = combine(partial[threadIdx.x], partial[threadIdx.x + width]);
        __syncthreads();
    }
    const T total = partial[0];
    __syncthreads();
    return total;
}

template <class T>
__device__ T sum_block(T value) {
    return reduce_block(value, [](T a, T b) { return a + b; });
}

template <class T>
__global__ void block_sums(const T* values, int count, T* sums) {
    T sum = 0;
    for (int i = thread_index(); i < count; i += thread_count()) sum += values[i];
    sum = sum_block(sum);
    if (threadIdx.x == 0) sums[blockIdx.x] = sum;
}

// Instantiated here so that compiling the header alone generates code.
template __global__ void block_sums(const int*, int, int*);
template __global__ void block_sums(const float*, int, float*);
template __global__ void block_sums(const double*, int, double*);

// Each of the next two runs as one block.
__global__ void dot_product(const float* x, const float* y, int count, double* result) {
    double sum = 0;
    for (int i = threadIdx.x; i < count; i += blockDim.x) sum += static_cast<double>(x[i]) * y[i];
    sum = sum_block(sum);
    if (threadIdx.x == 0) *result = sum;
}

__global__ void first_argmax(const int* values, int count, int* result) {
    const auto better = [=](int a, int b) {
        return values[a] > values[b] || (values[a] == values[b] && a < b) ? a : b;
    };
    int best = 0;
    for (int i = threadIdx.x; i < count; i += blockDim.x) best = better(best, i);
    best = reduce_block(best, better);
    if (threadIdx.x == 0) *result = best;
}

// The block that finishes last adds up the others' sums, which the fence has made visible.
__global__ void single_pass_sum(const int* values, int count, volatile int* sums, unsigned* finished, int* result) {
    __shared__ bool is_last;
    int sum = 0;
    for (int i = thread_index(); i < count; i += thread_count()) sum += values[i];
    sum = sum_block(sum);
    if (threadIdx.x == 0) {
        sums[blockIdx.x] = sum;
        __threadfence();
        is_last = atomicAdd(finished, 1u) == gridDim.x - 1;
    }
    __syncthreads();
    if (!is_last) return;
    sum = sum_block(threadIdx.x < gridDim.x ? sums[threadIdx.x] : 0);
    if (threadIdx.x == 0) *result = sum;
}
