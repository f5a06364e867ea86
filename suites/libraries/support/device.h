#pragma once

#include "support/check.h"
#include "support/matrix.h"

// Device memory that frees itself, and converts to a pointer of whichever type a call wants.
class DeviceBuffer {
public:
    // Filled with 0xff (NaN, or -1), so that what a library leaves unwritten cannot pass for a result.
    // `offset` moves the start that many bytes away from cudaMalloc's alignment.
    explicit DeviceBuffer(size_t bytes, size_t offset = 0);

    template <class T>
    explicit DeviceBuffer(const std::vector<T>& values, size_t offset = 0)
        : DeviceBuffer(values.size() * sizeof(T), offset) {
        CHECK(cudaMemcpy(data(), values.data(), bytes_, cudaMemcpyHostToDevice));
    }

    char* data() const { return static_cast<char*>(allocation_.handle) + offset_; }

    template <class T>
    operator T*() const {
        return reinterpret_cast<T*>(data());
    }

    template <class T>
    std::vector<T> read_as() const {
        std::vector<T> values(bytes_ / sizeof(T));
        CHECK(cudaDeviceSynchronize());
        CHECK(cudaMemcpy(values.data(), data(), bytes_, cudaMemcpyDeviceToHost));
        return values;
    }

private:
    Owned<void*, cudaFree> allocation_;
    size_t bytes_, offset_;
};

struct DeviceMatrix : DeviceBuffer {
    DeviceMatrix(Scalar scalar, const Matrix& matrix, size_t offset = 0);
    DeviceMatrix(Scalar scalar, int rows, int columns);

    Matrix read() const;
    testing::AssertionResult matches(const Matrix& expected) const;

    const Scalar scalar;
    const int rows, columns;
};
