#include <cublasLt.h>

#include "cublas/handle.h"

namespace {

constexpr int kColumns = 64;

struct Layout : Owned<cublasLtMatrixLayout_t, cublasLtMatrixLayoutDestroy> {
    explicit Layout(const DeviceMatrix& matrix) {
        CHECK(cublasLtMatrixLayoutCreate(&handle, matrix.scalar.type, matrix.rows, matrix.columns, matrix.rows));
    }
};

void expect_matmul(Scalar input, Scalar output, int columns, const DeviceMatrix* scale_of_a = nullptr) {
    const int rows = 128, depth = 16;
    const bool is_float8 = input.type == kFloat8.type;
    const cublasOperation_t operation = is_float8 ? CUBLAS_OP_T : CUBLAS_OP_N;  // FP8 has only this layout.
    const size_t workspace_bytes = 32 << 20;
    const Matrix a = random_matrix(input, rows, depth, 1, 8), block = random_matrix(input, depth, kColumns, 2, 8);
    // The right operand repeats a small block, which keeps the reference quick.
    const Matrix b = repeat_columns(block, columns);
    DeviceMatrix device_a(input, is_float8 ? transpose(a) : a), device_b(input, b), device_c(output, rows, columns);
    DeviceBuffer workspace(workspace_bytes);

    Owned<cublasLtHandle_t, cublasLtDestroy> lt;
    Owned<cublasLtMatmulDesc_t, cublasLtMatmulDescDestroy> product;
    CHECK(cublasLtCreate(&lt.handle));
    CHECK(cublasLtMatmulDescCreate(&product.handle, output.type == CUDA_R_32I ? CUBLAS_COMPUTE_32I : CUBLAS_COMPUTE_32F,
                                   output.type));
    CHECK(cublasLtMatmulDescSetAttribute(product, CUBLASLT_MATMUL_DESC_TRANSA, &operation, sizeof operation));
    if (scale_of_a) {
        const void* pointer = scale_of_a->data();
        CHECK(cublasLtMatmulDescSetAttribute(product, CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, &pointer, sizeof pointer));
    }
    CHECK(cublasLtMatmul(lt, product, Coefficient(output, 1), device_a, Layout(device_a), device_b, Layout(device_b),
                         Coefficient(output, 0), device_c, Layout(device_c), device_c, Layout(device_c), nullptr,
                         workspace, workspace_bytes, nullptr));
    const Number scale = scale_of_a ? scale_of_a->read()(0, 0) : 1;
    // FP8 tensor cores add with fewer bits than float has.
    const double tolerance = is_float8 ? kFloat16.tolerance : output.tolerance;
    EXPECT_TRUE(matches(device_c.read(), repeat_columns(scale * (a * block), columns), tolerance));
}

}  // namespace

TEST(CublasLt, float32) { expect_matmul(kFloat32, kFloat32, kColumns); }

TEST(CublasLt, int8) {
    if (compute_capability() < 61) GTEST_SKIP() << "int8 products need compute capability 6.1";
    expect_matmul(kInt8, kInt32, kColumns);
}

// Issue 5541380 in NVIDIA's release notes.
TEST(CublasLt, int8_with_over_65536_columns) {
    if (compute_capability() < 61) GTEST_SKIP() << "int8 products need compute capability 6.1";
    expect_matmul(kInt8, kInt32, 65536 + 16);
}

TEST(CublasLt, float8_with_scale) {
    if (compute_capability() < 90) GTEST_SKIP() << "FP8 needs compute capability 9.0 on the oldest toolkits";
    const DeviceMatrix scale(kFloat32, 0.5 * identity(1));
    expect_matmul(kFloat8, kFloat32, kColumns, &scale);
}

// Issue 5728938 in NVIDIA's release notes: a float needs only 4-byte alignment.
TEST(CublasLt, float8_with_unaligned_scale) {
    if (compute_capability() < 90) GTEST_SKIP() << "FP8 needs compute capability 9.0 on the oldest toolkits";
    const DeviceMatrix scale(kFloat32, 0.5 * identity(1), sizeof(float));
    expect_matmul(kFloat8, kFloat32, kColumns, &scale);
}
