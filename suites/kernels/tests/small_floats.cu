#include "device/small_floats.cuh"
#include "support/testing.h"

namespace {

using Kernel = void (*)(const float*, const float*, float*);
using Operation = double (*)(double, double);

struct Format {
    int significant_bits, lowest_exponent;

    // To nearest, ties to even, with subnormals.
    double round(double value) const {
        int exponent = 0;
        std::frexp(value, &exponent);
        const int last_place = std::max(exponent - significant_bits, lowest_exponent);
        return std::ldexp(std::nearbyint(std::ldexp(value, -last_place)), last_place);
    }
};

constexpr Format kHalf{11, -24}, kBfloat16{8, -133};
constexpr int kBlocks = 16, kThreads = 256, kCount = kBlocks * kThreads;

// Each operation rounds once, so the results must agree to the last bit.
void expect_correctly_rounded(Kernel kernel, Format format, Operation exact, float scale = 8) {
    auto x = random_floats(kCount, 1), y = random_floats(kCount, 2);
    for (float& value : x) value *= scale;
    DeviceArray<float> device_x(x), device_y(y), result(kCount);
    RUN_KERNEL(kernel<<<kBlocks, kThreads>>>(device_x, device_y, result));
    const auto expected = [&](int i) { return format.round(exact(format.round(x[i]), format.round(y[i]))); };
    EXPECT_TRUE(matches(result.read(), tabulate(kCount, expected)));
}

double first(double x, double) { return x; }
double sum(double x, double y) { return x + y; }
double product(double x, double y) { return x * y; }
double product_plus_first(double x, double y) { return x * y + x; }

}  // namespace

TEST(Half, conversion) { expect_correctly_rounded(half_round_trip, kHalf, first, 60000); }
TEST(Half, subnormal_conversion) { expect_correctly_rounded(half_round_trip, kHalf, first, 5e-5f); }
TEST(Half, add) { expect_correctly_rounded(half_sum, kHalf, sum); }
TEST(Half, fused_multiply_add) { expect_correctly_rounded(half_fused_multiply_add, kHalf, product_plus_first); }
TEST(Half, packed_multiply) { expect_correctly_rounded(half_pair_product, kHalf, product); }

TEST(Bfloat16, conversion) { expect_correctly_rounded(bfloat16_round_trip, kBfloat16, first, 1e30f); }

TEST(Bfloat16, add) {
    SKIP_BELOW_ARCH(80, bfloat16_sum);
    expect_correctly_rounded(bfloat16_sum, kBfloat16, sum);
}

TEST(Bfloat16, fused_multiply_add) {
    SKIP_BELOW_ARCH(80, bfloat16_fused_multiply_add);
    expect_correctly_rounded(bfloat16_fused_multiply_add, kBfloat16, product_plus_first);
}

TEST(Bfloat16, packed_multiply) {
    SKIP_BELOW_ARCH(80, bfloat16_pair_product);
    expect_correctly_rounded(bfloat16_pair_product, kBfloat16, product);
}
