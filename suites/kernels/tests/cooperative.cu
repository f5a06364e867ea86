#include "device/cooperative.cuh"
#include "support/testing.h"

namespace {

// A fixed grid that fits one GPU is refused on another (JuliaGPU/CUDA.jl#247), so the size comes from occupancy.
class CooperativeLaunch : public testing::Test {
protected:
    void SetUp() override { SKIP_WITHOUT(cudaDevAttrCooperativeLaunch, "cooperative launch"); }

    static int resident_blocks(int threads, size_t shared_bytes) {
        int per_multiprocessor = 0;
        CUDA_CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&per_multiprocessor, rotate_across_grid, threads,
                                                                 shared_bytes));
        return per_multiprocessor * device_attribute(cudaDevAttrMultiProcessorCount);
    }

    static cudaError_t launch(int blocks, int threads, size_t shared_bytes, int* values) {
        void* arguments[] = {&values};
        return cudaLaunchCooperativeKernel(reinterpret_cast<void*>(rotate_across_grid), blocks, threads, arguments,
                                           shared_bytes, nullptr);
    }

    static void expect_full_grid_rotates(int threads, size_t shared_bytes) {
        const int blocks = resident_blocks(threads, shared_bytes), count = blocks * threads;
        const auto values = random_ints(count, 0, 1000000);
        DeviceArray<int> data(values);
        CUDA_CHECK(launch(blocks, threads, shared_bytes, data));
        const auto rotated = [&](int i) { return values[(i + kRotationRounds * threads) % count] + kRotationRounds; };
        EXPECT_TRUE(matches(data.read(), tabulate(count, rotated)));
    }
};

}  // namespace

TEST_F(CooperativeLaunch, full_grid_of_small_blocks) { expect_full_grid_rotates(32, 0); }
TEST_F(CooperativeLaunch, full_grid_of_large_blocks) { expect_full_grid_rotates(512, 0); }
TEST_F(CooperativeLaunch, full_grid_limited_by_shared_memory) { expect_full_grid_rotates(64, 40000); }

TEST_F(CooperativeLaunch, one_block_too_many_is_refused) {
    const int threads = 512, blocks = resident_blocks(threads, 0) + 1;
    const auto values = random_ints(blocks * threads, 0, 1000000);
    DeviceArray<int> data(values);
    EXPECT_STREQ(cudaGetErrorName(launch(blocks, threads, 0, data)), "cudaErrorCooperativeLaunchTooLarge");
    cudaGetLastError();
    EXPECT_TRUE(matches(data.read(), values));
}

TEST(CooperativeGroups, tiled_partition) {
    const auto values = random_ints(256, -100, 100);
    DeviceArray<int> data(values);
    RUN_KERNEL(sum_in_tiles_of_eight<<<2, 128>>>(data));
    const auto tile_sum = [&](int i) { return std::accumulate(&values[i / 8 * 8], &values[i / 8 * 8] + 8, 0); };
    EXPECT_TRUE(matches(data.read(), tabulate(256, tile_sum)));
}

TEST(CooperativeGroups, cluster_shares_memory) {
    SKIP_BELOW_ARCH(90, read_next_block_in_cluster);
    const int threads = 64, cluster_size = kClusterBlocks * threads, count = 3 * cluster_size;
    const auto values = random_ints(count, 0, 1000000);
    DeviceArray<int> data(values);
    cudaLaunchAttribute clusters{};
    clusters.id = cudaLaunchAttributeClusterDimension;
    clusters.val.clusterDim = {kClusterBlocks, 1, 1};
    const cudaLaunchConfig_t config{count / threads, threads, threads * sizeof(int), nullptr, &clusters, 1};
    CUDA_CHECK(cudaLaunchKernelEx(&config, read_next_block_in_cluster, data.data()));
    const auto from_next_block = [&](int i) { return values[i - i % cluster_size + (i + threads) % cluster_size]; };
    EXPECT_TRUE(matches(data.read(), tabulate(count, from_next_block)));
}
