#pragma once

constexpr unsigned kFullWarp = 0xffffffffu;

__device__ inline int thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ inline int thread_count() { return gridDim.x * blockDim.x; }
__device__ inline int lane_index() { return threadIdx.x % 32; }
