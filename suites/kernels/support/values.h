// Test inputs, and their comparison with a CPU reference.
#pragma once

#include <gtest/gtest.h>

#include <vector>

// The same sequence on every platform; both bounds are included.
std::vector<int> random_ints(int count, int low, int high, unsigned seed = 1);
std::vector<unsigned> random_bits(int count, unsigned seed = 1);
// Between -1 and 1.
std::vector<float> random_floats(int count, unsigned seed = 1);

// {f(0), ..., f(count - 1)}
template <class F>
auto tabulate(int count, F f) {
    std::vector<decltype(f(0))> values(count);
    for (int i = 0; i < count; ++i) values[i] = f(i);
    return values;
}

template <class To, class From>
std::vector<To> converted(const std::vector<From>& values) {
    return std::vector<To>(values.begin(), values.end());
}

// long double holds every 64-bit integer exactly, so one comparison serves all types.
testing::AssertionResult compare(const std::vector<long double>& actual, const std::vector<long double>& expected,
                                 double tolerance);

// The tolerance is absolute below 1 and relative above it.
template <class A, class E>
testing::AssertionResult matches(const std::vector<A>& actual, const std::vector<E>& expected, double tolerance = 0) {
    return compare(converted<long double>(actual), converted<long double>(expected), tolerance);
}
