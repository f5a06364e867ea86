#include <climits>

#include "device/atomics.cuh"
#include "support/testing.h"

namespace {

constexpr int kBlocks = 32, kThreads = 128, kCount = kBlocks * kThreads;

// The inputs are whole numbers, so even a floating-point sum is exact in any order.
template <class T>
void expect_atomic_sum(const std::vector<T>& values) {
    DeviceArray<T> input(values), sum(1, 0);
    RUN_KERNEL(atomic_sum<T><<<kBlocks, kThreads>>>(input, sum));
    EXPECT_EQ(sum.read()[0], std::accumulate(values.begin(), values.end(), T{0}));
}

template <class T>
std::vector<T> sorted(std::vector<T> values) {
    std::sort(values.begin(), values.end());
    return values;
}

}  // namespace

TEST(Atomic, add_int) { expect_atomic_sum(random_ints(kCount, -1000, 1000)); }
TEST(Atomic, add_carries_past_32_bits) { expect_atomic_sum(converted<unsigned long long>(random_bits(kCount))); }
TEST(Atomic, add_float) { expect_atomic_sum(converted<float>(random_ints(kCount, -1000, 1000))); }
TEST(Atomic, add_double) { expect_atomic_sum(converted<double>(random_bits(kCount))); }

TEST(Atomic, signed_min_and_max) {
    const auto values = random_ints(kCount, -1000000, 1000000);
    DeviceArray<int> input(values), lowest(1, INT_MAX), highest(1, INT_MIN);
    RUN_KERNEL(atomic_min_max<<<kBlocks, kThreads>>>(input, lowest, highest));
    EXPECT_EQ(lowest.read()[0], sorted(values).front());
    EXPECT_EQ(highest.read()[0], sorted(values).back());
}

TEST(Atomic, and_or_xor) {
    auto values = random_bits(kCount);
    // Some bits are pinned, or AND and OR would end as all zeros and all ones.
    for (unsigned& value : values) value = (value | 0x00120400u) & ~0x40008001u;
    std::vector<unsigned> expected{~0u, 0, 0};
    DeviceArray<unsigned> input(values), results(expected);
    RUN_KERNEL(atomic_and_or_xor<<<kBlocks, kThreads>>>(input, results));
    for (unsigned value : values) expected = {expected[0] & value, expected[1] | value, expected[2] ^ value};
    EXPECT_TRUE(matches(results.read(), expected));
}

TEST(Atomic, compare_and_swap_loop) {
    auto values = random_bits(kCount);
    unsigned expected = 1;
    for (unsigned& value : values) expected *= (value |= 1);  // Odd factors never wrap to zero.
    DeviceArray<unsigned> input(values), product(1, 1);
    RUN_KERNEL(product_by_compare_and_swap<<<kBlocks, kThreads>>>(input, product));
    EXPECT_EQ(product.read()[0], expected);
}

TEST(Atomic, exchange_loses_no_value) {
    DeviceArray<int> values(tabulate(kCount, [](int i) { return i; })), slot(1, kCount);
    RUN_KERNEL(exchange_with_slot<<<kBlocks, kThreads>>>(values, slot));
    auto actual = values.read();
    actual.push_back(slot.read()[0]);
    EXPECT_TRUE(matches(sorted(actual), tabulate(kCount + 1, [](int i) { return i; })));
}

TEST(Atomic, increment_wraps) {
    DeviceArray<unsigned> counter(1, 0), tickets(kCount);
    RUN_KERNEL(draw_tickets<<<kBlocks, kThreads>>>(counter, 99, tickets));
    EXPECT_TRUE(matches(sorted(tickets.read()), sorted(tabulate(kCount, [](int i) { return i % 100; }))));
}

TEST(Atomic, histogram_in_shared_memory) {
    const auto values = random_ints(kCount, 0, kHistogramBins - 1);
    DeviceArray<int> input(values), bins(kHistogramBins, 0);
    RUN_KERNEL(shared_histogram<<<kBlocks, kThreads>>>(input, bins));
    std::vector<int> expected(kHistogramBins);
    for (int value : values) ++expected[value];
    EXPECT_TRUE(matches(bins.read(), expected));
}
