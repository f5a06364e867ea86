#include "cublas/handle.h"

namespace {

constexpr int kM = 45, kN = 33, kK = 27;

struct CublasMatrix : ScalarTest {
    const Coefficient alpha{scalar, kAlpha}, beta{scalar, kBeta};

    void expect_gemm(cublasOperation_t operation) {
        const Matrix a = random_matrix(scalar, kM, kK, 1), b = random_matrix(scalar, kK, kN, 2),
                     c = random_matrix(scalar, kM, kN, 3);
        DeviceMatrix device_a(scalar, operation == CUBLAS_OP_C ? adjoint(a) : a), device_b(scalar, b),
            device_c(scalar, c);
        CHECK(typed(scalar, cublasSgemm, cublasDgemm, cublasCgemm, cublasZgemm, Blas(), operation, CUBLAS_OP_N, kM, kN,
                    kK, alpha, device_a, device_a.rows, device_b, kK, beta, device_c, kM));
        EXPECT_TRUE(device_c.matches(alpha.value * (a * b) + beta.value * c));
    }
};

}  // namespace

FOR_ALL_SCALARS(CublasMatrix);

TEST_P(CublasMatrix, gemm) { expect_gemm(CUBLAS_OP_N); }
TEST_P(CublasMatrix, gemm_adjoint) { expect_gemm(CUBLAS_OP_C); }

TEST_P(CublasMatrix, gemm_strided_batch) {
    const int batch = 3;
    const Matrix a = random_matrix(scalar, kM, kK * batch, 1), b = random_matrix(scalar, kK, kN * batch, 2);
    DeviceMatrix device_a(scalar, a), device_b(scalar, b), device_c(scalar, kM, kN * batch);
    CHECK(typed(scalar, cublasSgemmStridedBatched, cublasDgemmStridedBatched, cublasCgemmStridedBatched,
                cublasZgemmStridedBatched, Blas(), CUBLAS_OP_N, CUBLAS_OP_N, kM, kN, kK, alpha, device_a, kM, kM * kK,
                device_b, kK, kK * kN, Coefficient(scalar, 0), device_c, kM, kM * kN, batch));
    const Matrix c = device_c.read();
    for (int i = 0; i < batch; ++i) {
        const Matrix expected = alpha.value * (column_range(a, i * kK, kK) * column_range(b, i * kN, kN));
        EXPECT_TRUE(matches(column_range(c, i * kN, kN), expected, scalar.tolerance)) << "in product " << i;
    }
}

TEST_P(CublasMatrix, triangular_solve) {
    const Matrix a = positive_definite(scalar, kM), x = random_matrix(scalar, kM, kN, 2);
    DeviceMatrix device_a(scalar, a), device_b(scalar, lower_triangle(a) * x);
    CHECK(typed(scalar, cublasStrsm, cublasDtrsm, cublasCtrsm, cublasZtrsm, Blas(), CUBLAS_SIDE_LEFT,
                CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_N, CUBLAS_DIAG_NON_UNIT, kM, kN, alpha, device_a, kM, device_b, kM));
    EXPECT_TRUE(device_b.matches(alpha.value * x));
}
