#pragma once

#include <cuda_pipeline_primitives.h>

#include "indexing.cuh"

constexpr int kTile = 16;
constexpr int kRowThreads = 256;
constexpr int kStencilRadius = 3;

__global__ void tiled_transpose(const float* input, int rows, int columns, float* output) {
    __shared__ float tile[kTile][kTile + 1];  // The padding avoids bank conflicts.
    const int top = blockIdx.y * kTile, left = blockIdx.x * kTile, y = threadIdx.y, x = threadIdx.x;
    if (top + y < rows && left + x < columns) tile[y][x] = input[(top + y) * columns + left + x];
    __syncthreads();
    if (left + y < columns && top + x < rows) output[(left + y) * rows + top + x] = tile[x][y];
}

__global__ void tiled_square_product(const float* a, const float* b, int size, float* product) {
    __shared__ float tile_a[kTile][kTile], tile_b[kTile][kTile];
    const int y = threadIdx.y, x = threadIdx.x, row = blockIdx.y * kTile + y, column = blockIdx.x * kTile + x;
    float sum = 0;
    for (int start = 0; start < size; start += kTile) {
        tile_a[y][x] = row < size && start + x < size ? a[row * size + start + x] : 0;
        tile_b[y][x] = column < size && start + y < size ? b[(start + y) * size + column] : 0;
        __syncthreads();
        for (int k = 0; k < kTile; ++k) sum += tile_a[y][k] * tile_b[k][x];
        __syncthreads();
    }
    if (row < size && column < size) product[row * size + column] = sum;
}

__global__ void window_sums(const int* values, int count, int* sums) {
    __shared__ int window[kRowThreads + 2 * kStencilRadius];
    const int first = static_cast<int>(blockIdx.x) * kRowThreads - kStencilRadius;
    for (int i = threadIdx.x; i < kRowThreads + 2 * kStencilRadius; i += kRowThreads)
        window[i] = first + i >= 0 && first + i < count ? values[first + i] : 0;
    __syncthreads();
    int sum = 0;
    for (int i = 0; i <= 2 * kStencilRadius; ++i) sum += window[threadIdx.x + i];
    if (thread_index() < count) sums[thread_index()] = sum;
}

// The rest run as one block.
__global__ void reverse_in_dynamic_memory(int* values, int count) {
    extern __shared__ int staged[];
    for (int i = threadIdx.x; i < count; i += blockDim.x) staged[i] = values[i];
    __syncthreads();
    for (int i = threadIdx.x; i < count; i += blockDim.x) values[i] = staged[count - 1 - i];
}

__global__ void bitonic_sort(int* values) {
    __shared__ int keys[kRowThreads];
    const int t = threadIdx.x;
    int key = values[t];
    for (int run = 2; run <= kRowThreads; run *= 2) {
        for (int distance = run / 2; distance > 0; distance /= 2) {
            keys[t] = key;
            __syncthreads();
            const bool keeps_lower = ((t & run) == 0) == ((t & distance) == 0);
            key = keeps_lower ? min(key, keys[t ^ distance]) : max(key, keys[t ^ distance]);
            __syncthreads();
        }
    }
    values[t] = key;
}

__global__ void reverse_by_async_copy(const int* values, int* reversed) {
#if __CUDA_ARCH__ >= 800
    __shared__ int copied[kRowThreads];
    __pipeline_memcpy_async(&copied[threadIdx.x], &values[threadIdx.x], sizeof(int));
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();
    reversed[threadIdx.x] = copied[kRowThreads - 1 - threadIdx.x];
#endif
}
