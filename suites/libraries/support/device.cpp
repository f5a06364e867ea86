#include "support/device.h"

#include <algorithm>

DeviceBuffer::DeviceBuffer(size_t bytes, size_t offset) : bytes_(bytes), offset_(offset) {
    // Never empty: some calls refuse a null pointer even for no elements.
    CHECK(cudaMalloc(&allocation_.handle, std::max<size_t>(offset + bytes, 1)));
    CHECK(cudaMemset(data(), 0xff, bytes));
}

DeviceMatrix::DeviceMatrix(Scalar scalar, const Matrix& matrix, size_t offset)
    : DeviceBuffer(scalar.pack(matrix.values), offset), scalar(scalar), rows(matrix.rows), columns(matrix.columns) {}

DeviceMatrix::DeviceMatrix(Scalar scalar, int rows, int columns)
    : DeviceBuffer(size_t(rows) * columns * scalar.bytes()), scalar(scalar), rows(rows), columns(columns) {}

Matrix DeviceMatrix::read() const {
    Matrix matrix(rows, columns);
    matrix.values = scalar.unpack(read_as<char>());
    return matrix;
}

testing::AssertionResult DeviceMatrix::matches(const Matrix& expected) const {
    return ::matches(read(), expected, scalar.tolerance);
}
