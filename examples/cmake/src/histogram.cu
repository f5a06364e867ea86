#include <memory>
#include <stdexcept>
#include <string>

#include "histogram.h"

namespace {

constexpr int kBlocks = 64;
constexpr int kThreads = 256;

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  throw std::runtime_error(std::string(cudaGetErrorName(status)) + ": " + cudaGetErrorString(status));
}

template <typename T>
std::unique_ptr<T, cudaError_t (*)(void*)> to_device(const std::vector<T>& values) {
  T* memory = nullptr;
  check(cudaMalloc(&memory, values.size() * sizeof(T)));
  std::unique_ptr<T, cudaError_t (*)(void*)> owner(memory, cudaFree);
  check(cudaMemcpy(memory, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
  return owner;
}

__global__ void count_values(const float* values, size_t size, Bins bins, unsigned* counts) {
  for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < size; i += gridDim.x * blockDim.x) {
    const int index = bins.index_of(values[i]);
    if (index >= 0) atomicAdd(&counts[index], 1u);
  }
}

}  // namespace

std::vector<unsigned> histogram_on_host(const std::vector<float>& values, Bins bins) {
  std::vector<unsigned> counts(bins.count);
  for (float value : values) {
    const int index = bins.index_of(value);
    if (index >= 0) ++counts[index];
  }
  return counts;
}

std::vector<unsigned> histogram_on_gpu(const std::vector<float>& values, Bins bins) {
  std::vector<unsigned> counts(bins.count);
  if (values.empty()) return counts;
  const auto device_values = to_device(values);
  const auto device_counts = to_device(counts);
  count_values<<<kBlocks, kThreads>>>(device_values.get(), values.size(), bins, device_counts.get());
  check(cudaGetLastError());
  check(cudaMemcpy(counts.data(), device_counts.get(), counts.size() * sizeof(unsigned), cudaMemcpyDeviceToHost));
  return counts;
}
