#include "cublas/handle.h"

namespace {

// The size in JuliaGPU/CUDA.jl#1852, where a cuBLAS from another toolkit was loaded.
constexpr int kSize = 100;

// The left operand is stored transposed, the one layout that every type supports.
void expect_gemm_ex(Scalar input, Scalar output, cublasComputeType_t compute, double tolerance) {
    const Matrix a = random_matrix(input, kSize, kSize, 1, 8), b = random_matrix(input, kSize, kSize, 2, 8);
    DeviceMatrix device_a(input, transpose(a)), device_b(input, b), device_c(output, kSize, kSize);
    CHECK(cublasGemmEx(Blas(), CUBLAS_OP_T, CUBLAS_OP_N, kSize, kSize, kSize, Coefficient(output, 1), device_a,
                       input.type, kSize, device_b, input.type, kSize, Coefficient(output, 0), device_c, output.type,
                       kSize, compute, CUBLAS_GEMM_DEFAULT));
    EXPECT_TRUE(matches(device_c.read(), a * b, tolerance));
}

struct CublasGemmEx : ScalarTest {};

}  // namespace

FOR_ALL_SCALARS(CublasGemmEx);

TEST_P(CublasGemmEx, size_100) {
    expect_gemm_ex(scalar, scalar, scalar.part_bytes == 4 ? CUBLAS_COMPUTE_32F : CUBLAS_COMPUTE_64F, scalar.tolerance);
}

TEST(CublasMixedPrecision, float16_into_float16) {
    expect_gemm_ex(kFloat16, kFloat16, CUBLAS_COMPUTE_16F, 10 * kFloat16.tolerance);
}

TEST(CublasMixedPrecision, float16_into_float32) {
    expect_gemm_ex(kFloat16, kFloat32, CUBLAS_COMPUTE_32F, kFloat32.tolerance);
}

TEST(CublasMixedPrecision, bfloat16_into_float32) {
    if (compute_capability() < 80) GTEST_SKIP() << "bfloat16 needs compute capability 8.0";
    expect_gemm_ex(kBfloat16, kFloat32, CUBLAS_COMPUTE_32F, kFloat32.tolerance);
}

// TF32 has as many significant bits as float16.
TEST(CublasMixedPrecision, tf32) {
    expect_gemm_ex(kFloat32, kFloat32, CUBLAS_COMPUTE_32F_FAST_TF32, kFloat16.tolerance);
}

TEST(CublasMixedPrecision, int8_into_int32) {
    if (compute_capability() < 61) GTEST_SKIP() << "int8 products need compute capability 6.1";
    expect_gemm_ex(kInt8, kInt32, CUBLAS_COMPUTE_32I, 0);
}
