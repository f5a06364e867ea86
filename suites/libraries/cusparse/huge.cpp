// Near 2^31 nonzeros, products returned an internal error even with 64-bit indices (JuliaGPU/CUDA.jl#2555).
#include <algorithm>

#include "cusparse/sparse.h"

namespace {

constexpr int64_t kTwoTo31 = int64_t{1} << 31;
constexpr int kRows = 1000000, kRowLength = kTwoTo31 / kRows + 1;
constexpr size_t kBytesNeeded = kTwoTo31 * (sizeof(int64_t) + sizeof(float)) + (size_t{1} << 30);

// Doubles the filled part on the device, since the host may have no room for the whole.
template <class T>
void fill_by_repeating(const DeviceBuffer& buffer, size_t count, const std::vector<T>& pattern) {
    T* values = buffer;
    CHECK(cudaMemcpy(values, pattern.data(), pattern.size() * sizeof(T), cudaMemcpyHostToDevice));
    for (size_t filled = pattern.size(); filled < count; filled *= 2)
        CHECK(cudaMemcpy(values + filled, values, std::min(filled, count - filled) * sizeof(T),
                         cudaMemcpyDeviceToDevice));
}

// The same full row again and again, until the nonzeros run out. Small whole numbers keep the sums exact.
class HugeCsr : public SparseDescriptor {
public:
    explicit HugeCsr(int64_t count)
        : offsets_(row_offsets(count)),
          device_offsets_(offsets_),
          columns_(count * sizeof(int64_t)),
          values_(count * sizeof(float)) {
        std::vector<int64_t> row_columns;
        std::vector<float> row_values;
        for (int j = 0; j < kRowLength; ++j) {
            row_columns.push_back(j);
            row_values.push_back(value_in_column(j));
        }
        fill_by_repeating(columns_, count, row_columns);
        fill_by_repeating(values_, count, row_values);
        CHECK(cusparseCreateCsr(&handle, kRows, kRows, count, device_offsets_, columns_, values_, CUSPARSE_INDEX_64I,
                                CUSPARSE_INDEX_64I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_32F));
    }

    Matrix times(const Matrix& b) const {
        Matrix by_row_length(kRowLength + 1, b.columns);
        for (int j = 0; j < b.columns; ++j)
            for (int k = 0; k < kRowLength; ++k)
                by_row_length(k + 1, j) = by_row_length(k, j) + value_in_column(k) * b(k, j);
        return Matrix(kRows, b.columns, [&](int i, int j) { return by_row_length(offsets_[i + 1] - offsets_[i], j); });
    }

private:
    static double value_in_column(int column) { return 1 + column % 3; }

    static std::vector<int64_t> row_offsets(int64_t count) {
        std::vector<int64_t> offsets(kRows + 1);
        for (int64_t i = 0; i <= kRows; ++i) offsets[i] = std::min(i * kRowLength, count);
        return offsets;
    }

    const std::vector<int64_t> offsets_;
    const DeviceBuffer device_offsets_, columns_, values_;
};

// The parameter is how far the number of nonzeros stays below 2^31.
struct CusparseHuge : testing::TestWithParam<int> {
    // Total and not free memory: a GPU that is only busy must not turn the test into a skip.
    void SetUp() override {
        size_t free = 0, total = 0;
        CHECK(cudaMemGetInfo(&free, &total));
        if (total < kBytesNeeded)
            GTEST_SKIP() << "needs " << (kBytesNeeded >> 30) << " GiB of GPU memory; this GPU has " << (total >> 30);
    }

    template <class Multiply>
    void expect_product(int width, Multiply multiply) {
        const HugeCsr a(kTwoTo31 - GetParam());
        const Matrix b(kRows, width, [](int i, int j) { return Number(1 + (i + j) % 5); });
        const DeviceMatrix device_b(kFloat32, b), c(kFloat32, kRows, width);
        multiply(a.handle, device_b, c);
        EXPECT_TRUE(matches(c.read(), a.times(b), 0));
    }
};

}  // namespace

INSTANTIATE_TEST_SUITE_P(, CusparseHuge, testing::Values(1 << 20, 128, 127),
                         [](const auto& info) { return "nnz_2pow31_minus_" + std::to_string(info.param); });

TEST_P(CusparseHuge, spmv) {
    expect_product(1, [](auto a, auto& x, auto& y) { spmv(a, x, y); });
}

TEST_P(CusparseHuge, spmm) {
    expect_product(2, [](auto a, auto& b, auto& c) { spmm(a, b, c); });
}
