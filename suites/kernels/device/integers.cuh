// Each kernel replaces each thread's value. Several have the shape of code that a CUDA compiler once got wrong.
#pragma once

#include "indexing.cuh"

constexpr int kLargest24BitFactor = 0x7fffff;

__global__ void count_bits(int* values) {
    const int value = values[thread_index()];
    values[thread_index()] = __popc(value) + 100 * __clz(value) + 10000 * __ffs(value);
}

__global__ void high_half_of_square(int* values) {
    values[thread_index()] = __mulhi(values[thread_index()], values[thread_index()]);
}

__global__ void swap_bytes(int* values) { values[thread_index()] = __byte_perm(values[thread_index()], 0, 0x0123); }

// Two packed additions that share one constant (triton-lang/triton#11581).
__global__ void increment_packed_halves_twice(int* values) {
    const unsigned value = values[thread_index()];
    values[thread_index()] = __vadd2(value, 0x00010001) ^ __vadd2(value * 9, 0x00010001);
}

// An absolute value, written as max(x, -x), that is then clamped (jax-ml/jax#25091).
__global__ void clamp_absolute_value(int* values) {
    int magnitude;
    asm("{ .reg .s32 negated; neg.s32 negated, %1; max.s32 %0, %1, negated; }"
        : "=r"(magnitude)
        : "r"(values[thread_index()]));
    values[thread_index()] = min(max(magnitude, 0), 5);
}

// __mul24 is defined to wrap. Dividing afterwards shows whether the optimizer assumed that it cannot.
__global__ void mul24_by_variable(int* values) {
    const volatile int factor = kLargest24BitFactor;
    values[thread_index()] = __mul24(values[thread_index()] & 0xffff, factor) / 16;
}

__global__ void mul24_by_constant(int* values) {
    values[thread_index()] = __mul24(values[thread_index()] & 0xffff, kLargest24BitFactor) / 16;
}
