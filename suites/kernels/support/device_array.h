#pragma once

#include <vector>

#include "support/check.h"

// Device memory that frees itself and converts to a pointer in a kernel's argument list.
template <class T>
class DeviceArray {
public:
    // Filled with 0xff (NaN, or -1), so that an element no kernel wrote cannot pass for a result.
    explicit DeviceArray(size_t size) : size_(size) {
        CUDA_CHECK(cudaMalloc(&data_, bytes()));
        CUDA_CHECK(cudaMemset(data_, 0xff, bytes()));
        CUDA_CHECK(cudaDeviceSynchronize());
    }
    explicit DeviceArray(const std::vector<T>& values) : size_(values.size()) {
        CUDA_CHECK(cudaMalloc(&data_, bytes()));
        CUDA_CHECK(cudaMemcpy(data_, values.data(), bytes(), cudaMemcpyHostToDevice));
        CUDA_CHECK(cudaDeviceSynchronize());  // Non-blocking streams would not wait for the copy.
    }
    DeviceArray(size_t size, T value) : DeviceArray(std::vector<T>(size, value)) {}
    DeviceArray(const DeviceArray&) = delete;
    DeviceArray& operator=(const DeviceArray&) = delete;
    ~DeviceArray() { cudaFree(data_); }

    operator T*() const { return data_; }
    T* data() const { return data_; }
    size_t bytes() const { return size_ * sizeof(T); }

    std::vector<T> read() const {
        std::vector<T> values(size_);
        CUDA_CHECK(cudaMemcpy(values.data(), data_, bytes(), cudaMemcpyDeviceToHost));
        return values;
    }

private:
    T* data_ = nullptr;
    size_t size_;
};

inline int blocks_for(int items, int threads) { return (items + threads - 1) / threads; }
