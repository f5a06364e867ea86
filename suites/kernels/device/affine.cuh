// Work for the tests of streams, graphs and pools. Steps do not commute, so a wrong order shows in the result.
#pragma once

#include "indexing.cuh"

[[maybe_unused]] static __global__ void affine(int* values, int count, int factor, int offset) {
    for (int i = thread_index(); i < count; i += thread_count()) values[i] = values[i] * factor + offset;
}

[[maybe_unused]] static __global__ void accumulate_into(int* sums, const int* values, int count) {
    for (int i = thread_index(); i < count; i += thread_count()) sums[i] += values[i];
}

// Holds a stream back, so that work which fails to wait for it gets ahead.
[[maybe_unused]] static __global__ void delay() {
    const long long start = clock64();
    while (clock64() - start < 2000000) {
    }
}
