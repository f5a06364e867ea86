#pragma once

#include <vector>

#ifdef __CUDACC__
#define HOST_DEVICE __host__ __device__
#else
#define HOST_DEVICE
#endif

// Bins of equal width over [low, high).
struct Bins {
  float low;
  float high;
  int count;

  // -1 for a value that is in no bin.
  HOST_DEVICE int index_of(float value) const {
    if (!(value >= low && value < high)) return -1;
    const int index = static_cast<int>((value - low) / (high - low) * count);
    return index < count ? index : count - 1;  // rounding can reach count
  }
};

std::vector<unsigned> histogram_on_host(const std::vector<float>& values, Bins bins);

// Throws std::runtime_error if a CUDA call fails.
std::vector<unsigned> histogram_on_gpu(const std::vector<float>& values, Bins bins);
