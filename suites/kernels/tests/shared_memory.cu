#include "device/shared_memory.cuh"
#include "support/testing.h"

namespace {

void expect_reversal_in(int shared_bytes) {
    const int count = shared_bytes / sizeof(int);
    auto values = random_ints(count, 0, 1000000);
    DeviceArray<int> data(values);
    RUN_KERNEL(reverse_in_dynamic_memory<<<1, kRowThreads, shared_bytes>>>(data, count));
    std::reverse(values.begin(), values.end());
    EXPECT_TRUE(matches(data.read(), values));
}

}  // namespace

TEST(SharedMemory, transpose_with_partial_tiles) {
    const int rows = 67, columns = 45;
    const auto values = random_floats(rows * columns);
    DeviceArray<float> input(values), output(values.size());
    const dim3 grid(blocks_for(columns, kTile), blocks_for(rows, kTile)), block(kTile, kTile);
    RUN_KERNEL(tiled_transpose<<<grid, block>>>(input, rows, columns, output));
    const auto transposed = [&](int i) { return values[i % rows * columns + i / rows]; };
    EXPECT_TRUE(matches(output.read(), tabulate(rows * columns, transposed)));
}

TEST(SharedMemory, tiled_matrix_product) {
    const int size = 50;
    const auto a = random_floats(size * size, 1), b = random_floats(size * size, 2);
    DeviceArray<float> device_a(a), device_b(b), product(a.size());
    const dim3 grid(blocks_for(size, kTile), blocks_for(size, kTile)), block(kTile, kTile);
    RUN_KERNEL(tiled_square_product<<<grid, block>>>(device_a, device_b, size, product));
    std::vector<double> expected(a.size());
    for (int i = 0; i < size * size; ++i)
        for (int k = 0; k < size; ++k)
            expected[i] += static_cast<double>(a[i / size * size + k]) * b[k * size + i % size];
    EXPECT_TRUE(matches(product.read(), expected, 1e-5));
}

TEST(SharedMemory, stencil_with_halo) {
    const int count = 1000;
    const auto values = random_ints(count, -100, 100);
    DeviceArray<int> input(values), sums(count);
    RUN_KERNEL(window_sums<<<blocks_for(count, kRowThreads), kRowThreads>>>(input, count, sums));
    const auto window_sum = [&](int i) {
        return std::accumulate(values.begin() + std::max(i - kStencilRadius, 0),
                               values.begin() + std::min(i + kStencilRadius + 1, count), 0);
    };
    EXPECT_TRUE(matches(sums.read(), tabulate(count, window_sum)));
}

TEST(SharedMemory, dynamic_size) { expect_reversal_in(5000); }

TEST(SharedMemory, largest_opt_in_size) {
    const int bytes = device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin);
    CUDA_CHECK(cudaFuncSetAttribute(reverse_in_dynamic_memory, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
    expect_reversal_in(bytes);
}

TEST(SharedMemory, bitonic_sort) {
    auto values = random_ints(kRowThreads, -1000, 1000);
    DeviceArray<int> data(values);
    RUN_KERNEL(bitonic_sort<<<1, kRowThreads>>>(data));
    std::sort(values.begin(), values.end());
    EXPECT_TRUE(matches(data.read(), values));
}

TEST(SharedMemory, asynchronous_copy) {
    SKIP_BELOW_ARCH(80, reverse_by_async_copy);
    auto values = random_ints(kRowThreads, 0, 1000000);
    DeviceArray<int> input(values), reversed(kRowThreads);
    RUN_KERNEL(reverse_by_async_copy<<<1, kRowThreads>>>(input, reversed));
    std::reverse(values.begin(), values.end());
    EXPECT_TRUE(matches(reversed.read(), values));
}
