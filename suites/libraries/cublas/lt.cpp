#include <cublasLt.h>

#include "cublas/handle.h"

namespace {

struct Layout : Owned<cublasLtMatrixLayout_t, cublasLtMatrixLayoutDestroy> {
    explicit Layout(const DeviceMatrix& matrix) {
        CHECK(cublasLtMatrixLayoutCreate(&handle, matrix.scalar.type, matrix.rows, matrix.columns, matrix.rows));
    }
};

// Multiplies with the left operand stored transposed, which the 8-bit types require.
void expect_matmul(Scalar input, Scalar output, int columns, const DeviceMatrix* scale_of_a = nullptr) {
    const int rows = 16, depth = 16;
    const size_t workspace_bytes = 32 << 20;
    const Matrix a = random_matrix(input, rows, depth, 1, 8), b = random_matrix(input, depth, columns, 2, 8);
    DeviceMatrix device_a(input, transpose(a)), device_b(input, b), device_c(output, rows, columns);
    DeviceBuffer workspace(workspace_bytes);

    Owned<cublasLtHandle_t, cublasLtDestroy> lt;
    Owned<cublasLtMatmulDesc_t, cublasLtMatmulDescDestroy> product;
    const cublasOperation_t transposed = CUBLAS_OP_T;
    CHECK(cublasLtCreate(&lt.handle));
    CHECK(cublasLtMatmulDescCreate(&product.handle, output.type == CUDA_R_32I ? CUBLAS_COMPUTE_32I : CUBLAS_COMPUTE_32F,
                                   output.type));
    CHECK(cublasLtMatmulDescSetAttribute(product, CUBLASLT_MATMUL_DESC_TRANSA, &transposed, sizeof transposed));
    if (scale_of_a) {
        const void* pointer = scale_of_a->data();
        CHECK(cublasLtMatmulDescSetAttribute(product, CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, &pointer, sizeof pointer));
    }
    CHECK(cublasLtMatmul(lt, product, Coefficient(output, 1), device_a, Layout(device_a), device_b, Layout(device_b),
                         Coefficient(output, 0), device_c, Layout(device_c), device_c, Layout(device_c), nullptr,
                         workspace, workspace_bytes, nullptr));
    const Number scale = scale_of_a ? scale_of_a->read()(0, 0) : 1;
    // FP8 tensor cores add with fewer bits than float has.
    const double tolerance = input.type == kFloat8.type ? kFloat16.tolerance : output.tolerance;
    EXPECT_TRUE(matches(device_c.read(), scale * (a * b), tolerance));
}

}  // namespace

TEST(CublasLt, float32) { expect_matmul(kFloat32, kFloat32, 48); }

TEST(CublasLt, int8) {
    if (compute_capability() < 75) GTEST_SKIP() << "int8 tensor cores need compute capability 7.5";
    expect_matmul(kInt8, kInt32, 48);
}

// Issue 5541380 in NVIDIA's release notes.
TEST(CublasLt, int8_with_over_65536_columns) {
    if (compute_capability() < 75) GTEST_SKIP() << "int8 tensor cores need compute capability 7.5";
    expect_matmul(kInt8, kInt32, 65536 + 16);
}

TEST(CublasLt, float8_with_scale) {
    if (compute_capability() < 90) GTEST_SKIP() << "FP8 needs compute capability 9.0 on the oldest toolkits";
    const DeviceMatrix scale(kFloat32, 0.5 * identity(1));
    expect_matmul(kFloat8, kFloat32, 48, &scale);
}

// Issue 5728938 in NVIDIA's release notes: a float needs only 4-byte alignment.
TEST(CublasLt, float8_with_unaligned_scale) {
    if (compute_capability() < 90) GTEST_SKIP() << "FP8 needs compute capability 9.0 on the oldest toolkits";
    const DeviceMatrix scale(kFloat32, 0.5 * identity(1), sizeof(float));
    expect_matmul(kFloat8, kFloat32, 48, &scale);
}
