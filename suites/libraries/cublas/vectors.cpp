#include "cublas/handle.h"

namespace {

constexpr int kLength = 1001;

struct CublasVector : ScalarTest {
    const Matrix x = random_matrix(scalar, kLength, 1, 1), y = random_matrix(scalar, kLength, 1, 2);
    const Coefficient alpha{scalar, kAlpha}, beta{scalar, kBeta};
};

}  // namespace

FOR_ALL_SCALARS(CublasVector);

TEST_P(CublasVector, axpy) {
    DeviceMatrix device_x(scalar, x), device_y(scalar, y);
    CHECK(typed(scalar, cublasSaxpy, cublasDaxpy, cublasCaxpy, cublasZaxpy, Blas(), kLength, alpha, device_x, 1,
                device_y, 1));
    EXPECT_TRUE(device_y.matches(alpha.value * x + y));
}

TEST_P(CublasVector, dot) {
    DeviceMatrix device_x(scalar, x), device_y(scalar, y), result(scalar, 1, 1);
    Blas blas;
    CHECK(cublasSetPointerMode(blas, CUBLAS_POINTER_MODE_DEVICE));
    CHECK(typed(scalar, cublasSdot, cublasDdot, cublasCdotc, cublasZdotc, blas, kLength, device_x, 1, device_y, 1,
                result));
    EXPECT_TRUE(result.matches(adjoint(x) * y));
}

TEST_P(CublasVector, norm) {
    DeviceMatrix device_x(scalar, x), result(scalar.real(), 1, 1);
    Blas blas;
    CHECK(cublasSetPointerMode(blas, CUBLAS_POINTER_MODE_DEVICE));
    CHECK(typed(scalar, cublasSnrm2, cublasDnrm2, cublasScnrm2, cublasDznrm2, blas, kLength, device_x, 1, result));
    EXPECT_TRUE(result.matches(Matrix(1, 1, [&](int, int) { return std::sqrt((adjoint(x) * x)(0, 0)); })));
}

TEST_P(CublasVector, gemv) {
    const int columns = 37;
    const Matrix a = random_matrix(scalar, kLength, columns, 3), v = random_matrix(scalar, columns, 1, 4);
    DeviceMatrix device_a(scalar, a), device_v(scalar, v), device_y(scalar, y);
    CHECK(typed(scalar, cublasSgemv, cublasDgemv, cublasCgemv, cublasZgemv, Blas(), CUBLAS_OP_N, kLength, columns,
                alpha, device_a, kLength, device_v, 1, beta, device_y, 1));
    EXPECT_TRUE(device_y.matches(alpha.value * (a * v) + beta.value * y));
}
