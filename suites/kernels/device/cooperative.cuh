#pragma once

#include <cooperative_groups.h>

#include "indexing.cuh"

constexpr int kRotationRounds = 5;
constexpr int kClusterBlocks = 4;

// Each round takes a value from the next block, so it is right only if the whole grid meets in between.
__global__ void rotate_across_grid(int* values) {
    const auto grid = cooperative_groups::this_grid();
    for (int round = 0; round < kRotationRounds; ++round) {
        const int taken = values[(thread_index() + blockDim.x) % thread_count()];
        grid.sync();
        values[thread_index()] = taken + 1;
        grid.sync();
    }
}

__global__ void sum_in_tiles_of_eight(int* values) {
    const auto tile = cooperative_groups::tiled_partition<8>(cooperative_groups::this_thread_block());
    int sum = values[thread_index()];
    for (int distance = 4; distance > 0; distance /= 2) sum += tile.shfl_xor(sum, distance);
    values[thread_index()] = sum;
}

__global__ void read_next_block_in_cluster(int* values) {
#if __CUDA_ARCH__ >= 900
    extern __shared__ int published[];
    auto cluster = cooperative_groups::this_cluster();
    published[threadIdx.x] = values[thread_index()];
    cluster.sync();
    values[thread_index()] =
        cluster.map_shared_rank(published, (cluster.block_rank() + 1) % kClusterBlocks)[threadIdx.x];
    cluster.sync();  // A block's shared memory must outlive its neighbour's read.
#endif
}
