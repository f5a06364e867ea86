#pragma once

#include "indexing.cuh"

constexpr int kScanThreads = 256;

template <class T, class Combine>
__device__ T scan_block(T value, Combine combine) {
    __shared__ T row[kScanThreads];
    for (int distance = 1; distance < kScanThreads; distance *= 2) {
        row[threadIdx.x] = value;
        __syncthreads();
        if (threadIdx.x >= distance) value = combine(row[threadIdx.x - distance], value);
        __syncthreads();
    }
    return value;
}

__device__ inline int prefix_sum_block(int value) {
    return scan_block(value, [](int a, int b) { return a + b; });
}

__global__ void scan_tiles(int* values, int count, int* tile_totals) {
    const int i = thread_index();
    const int sum = prefix_sum_block(i < count ? values[i] : 0);
    if (i < count) values[i] = sum;
    if (threadIdx.x == kScanThreads - 1) tile_totals[blockIdx.x] = sum;
}

__global__ void add_earlier_tiles(int* values, int count, const int* scanned_totals) {
    if (blockIdx.x > 0 && thread_index() < count) values[thread_index()] += scanned_totals[blockIdx.x - 1];
}

// The rest run as one block, with one element for each thread.
__global__ void exclusive_tree_scan(int* values) {
    __shared__ int tree[kScanThreads];
    const int t = threadIdx.x;
    tree[t] = values[t];
    for (int span = 1; span < kScanThreads; span *= 2) {
        __syncthreads();
        if ((t + 1) % (2 * span) == 0) tree[t] += tree[t - span];
    }
    if (t == kScanThreads - 1) tree[t] = 0;
    for (int span = kScanThreads / 2; span > 0; span /= 2) {
        __syncthreads();
        if ((t + 1) % (2 * span) == 0) {
            const int left = tree[t - span];
            tree[t - span] = tree[t];
            tree[t] += left;
        }
    }
    __syncthreads();
    values[t] = tree[t];
}

__global__ void running_maximum(float* values) {
    values[threadIdx.x] = scan_block(values[threadIdx.x], [](float a, float b) { return fmaxf(a, b); });
}

__global__ void segmented_scan(int* values, const int* starts_segment) {
    struct Run {
        int sum, has_start;
    };
    const auto join = [](Run a, Run b) { return b.has_start ? b : Run{a.sum + b.sum, a.has_start}; };
    values[threadIdx.x] = scan_block(Run{values[threadIdx.x], starts_segment[threadIdx.x]}, join).sum;
}

__global__ void keep_positive(const int* values, int* kept, int* kept_count) {
    const int value = values[threadIdx.x];
    const int position = prefix_sum_block(value > 0);
    if (value > 0) kept[position - 1] = value;
    if (threadIdx.x == kScanThreads - 1) *kept_count = position;
}
