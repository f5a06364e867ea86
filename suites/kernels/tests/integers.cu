#include <cstdint>

#include "device/integers.cuh"
#include "support/testing.h"

namespace {

constexpr int kBlocks = 4, kThreads = 256, kCount = kBlocks * kThreads;

void expect_each(void (*kernel)(int*), int (*reference)(int),
                 const std::vector<int>& values = converted<int>(random_bits(kCount))) {
    DeviceArray<int> data(values);
    RUN_KERNEL(kernel<<<kBlocks, kThreads>>>(data));
    EXPECT_TRUE(matches(data.read(), tabulate(kCount, [&](int i) { return reference(values[i]); })));
}

unsigned increment_halves(unsigned pair) { return ((pair + 0x10000) & 0xffff0000) | ((pair + 1) & 0xffff); }

int wrapped_product_over_16(int x) { return static_cast<int>((x & 0xffffu) * kLargest24BitFactor) / 16; }

}  // namespace

TEST(Integer, bit_counts) {
    expect_each(count_bits,
                [](int x) { return __builtin_popcount(x) + 100 * __builtin_clz(x) + 10000 * __builtin_ffs(x); });
}

TEST(Integer, multiply_high) {
    expect_each(high_half_of_square, [](int x) -> int { return std::int64_t{x} * x >> 32; });
}

TEST(Integer, byte_permutation) {
    expect_each(swap_bytes, [](int x) -> int { return __builtin_bswap32(x); });
}

TEST(Integer, packed_adds_share_a_constant) {
    expect_each(increment_packed_halves_twice,
                [](int x) -> int { return increment_halves(x) ^ increment_halves(x * 9u); });
}

TEST(Integer, clamped_absolute_value) {
    expect_each(clamp_absolute_value, [](int x) { return std::min(std::abs(x), 5); }, random_ints(kCount, -8, 8));
}

TEST(Integer, mul24_by_variable_wraps) { expect_each(mul24_by_variable, wrapped_product_over_16); }

// Issue 5807344 in NVIDIA's release notes.
TEST(Integer, mul24_by_constant_wraps) { expect_each(mul24_by_constant, wrapped_product_over_16); }
