// Each kernel runs as one warp and replaces each lane's value.
#pragma once

#include "indexing.cuh"

__global__ void broadcast_lane_five(int* values) {
    values[lane_index()] = __shfl_sync(kFullWarp, values[lane_index()], 5);
}

__global__ void shift_down_in_groups_of_eight(int* values) {
    values[lane_index()] = __shfl_down_sync(kFullWarp, values[lane_index()], 3, 8);
}

__global__ void butterfly_sum(int* values) {
    int sum = values[lane_index()];
    for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_xor_sync(kFullWarp, sum, distance);
    values[lane_index()] = sum;
}

__global__ void warp_prefix_sum(int* values) {
    int sum = values[lane_index()];
    for (int distance = 1; distance < 32; distance *= 2) {
        const int earlier = __shfl_up_sync(kFullWarp, sum, distance);
        if (lane_index() >= distance) sum += earlier;
    }
    values[lane_index()] = sum;
}

__global__ void ballot_of_odd_values(int* values) {
    values[lane_index()] = __ballot_sync(kFullWarp, values[lane_index()] & 1);
}

// Lane n learns whether any (bit 0) and whether all (bit 1) of the values are below n.
__global__ void vote_on_thresholds(int* values) {
    const int value = values[lane_index()];
    for (int threshold = 0; threshold < 32; ++threshold) {
        const int any = __any_sync(kFullWarp, value < threshold), all = __all_sync(kFullWarp, value < threshold);
        if (lane_index() == threshold) values[threshold] = (any != 0) + 2 * (all != 0);
    }
}

__global__ void first_odd_value_to_odd_lanes(int* values) {
    const int value = values[lane_index()];
    const unsigned odd_lanes = __ballot_sync(kFullWarp, value & 1);
    if (value & 1) values[lane_index()] = __shfl_sync(odd_lanes, value, __ffs(odd_lanes) - 1);
}

__global__ void lanes_with_equal_values(int* values) {
#if __CUDA_ARCH__ >= 700
    values[lane_index()] = __match_any_sync(kFullWarp, values[lane_index()]);
#endif
}

__global__ void hardware_warp_sum(int* values) {
#if __CUDA_ARCH__ >= 800
    values[lane_index()] = __reduce_add_sync(kFullWarp, values[lane_index()]);
#endif
}
