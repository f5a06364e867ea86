#include "device/tensor_cores.cuh"
#include "support/testing.h"

namespace {

// Small whole numbers are exact in every operand and accumulator type, so no tolerance is needed.
void expect_product(void (*kernel)(const float*, const float*, float*), int rows, int columns) {
    const auto a = random_ints(rows * kDepth, -5, 5, 1), b = random_ints(columns * kDepth, -5, 5, 2);
    DeviceArray<float> device_a(converted<float>(a)), device_b(converted<float>(b)), product(rows * columns);
    RUN_KERNEL(kernel<<<1, 32>>>(device_a, device_b, product));
    const auto element = [&](int i) {
        const int* row = &a[i / columns * kDepth];
        return std::inner_product(row, row + kDepth, &b[i % columns * kDepth], 0);
    };
    EXPECT_TRUE(matches(product.read(), tabulate(rows * columns, element)));
}

}  // namespace

TEST(TensorCore, half_into_float) {
    SKIP_BELOW_ARCH(70, mma_half_into_float);
    expect_product(mma_half_into_float, 16, 16);
}

TEST(TensorCore, half_into_half) {
    SKIP_BELOW_ARCH(70, mma_half_into_half_32x8);
    expect_product(mma_half_into_half_32x8, 32, 8);
}

TEST(TensorCore, int8) {
    SKIP_BELOW_ARCH(72, mma_int8);
    expect_product(mma_int8, 16, 16);
}

TEST(TensorCore, bfloat16) {
    SKIP_BELOW_ARCH(80, mma_bfloat16);
    expect_product(mma_bfloat16, 16, 16);
}

TEST(TensorCore, tf32) {
    SKIP_BELOW_ARCH(80, mma_tf32);
    expect_product(mma_tf32, 16, 16);
}

TEST(TensorCore, fp64) {
    SKIP_BELOW_ARCH(80, mma_double_8x8);
    expect_product(mma_double_8x8, 8, 8);
}
