// One element for each thread.
#pragma once

#include "indexing.cuh"

constexpr int kHistogramBins = 64;

template <class T>
__global__ void atomic_sum(const T* values, T* sum) {
    atomicAdd(sum, values[thread_index()]);
}

// Instantiated here so that compiling the header alone generates code.
template __global__ void atomic_sum(const int*, int*);
template __global__ void atomic_sum(const unsigned long long*, unsigned long long*);
template __global__ void atomic_sum(const float*, float*);
template __global__ void atomic_sum(const double*, double*);

__global__ void atomic_min_max(const int* values, int* lowest, int* highest) {
    atomicMin(lowest, values[thread_index()]);
    atomicMax(highest, values[thread_index()]);
}

__global__ void atomic_and_or_xor(const unsigned* values, unsigned* results) {
    const unsigned value = values[thread_index()];
    atomicAnd(&results[0], value);
    atomicOr(&results[1], value);
    atomicXor(&results[2], value);
}

__global__ void product_by_compare_and_swap(const unsigned* values, unsigned* product) {
    unsigned seen = 1, assumed;
    do {
        assumed = seen;
        seen = atomicCAS(product, assumed, assumed * values[thread_index()]);
    } while (seen != assumed);
}

__global__ void exchange_with_slot(int* values, int* slot) {
    values[thread_index()] = atomicExch(slot, values[thread_index()]);
}

__global__ void draw_tickets(unsigned* counter, unsigned last_ticket, unsigned* tickets) {
    tickets[thread_index()] = atomicInc(counter, last_ticket);
}

__global__ void shared_histogram(const int* values, int* bins) {
    __shared__ int local[kHistogramBins];
    if (threadIdx.x < kHistogramBins) local[threadIdx.x] = 0;
    __syncthreads();
    atomicAdd_block(&local[values[thread_index()]], 1);
    __syncthreads();
    if (threadIdx.x < kHistogramBins) atomicAdd(&bins[threadIdx.x], local[threadIdx.x]);
}
