#include "cusparse/sparse.h"

namespace {

constexpr int kRows = 61, kColumns = 47;

struct SparseTimesDense : ScalarTest {
    explicit SparseTimesDense(int width)
        : b(random_matrix(scalar, kColumns, width, 2)), c(random_matrix(scalar, kRows, width, 3)) {}

    const Number alpha = scalar.round(kAlpha), beta = scalar.round(kBeta);
    const Matrix a = random_sparse(scalar, kRows, kColumns), b, c;
    const Matrix expected = alpha * (a * b) + beta * c;
};

struct CusparseSpmv : SparseTimesDense {
    CusparseSpmv() : SparseTimesDense(1) {}

    void expect_product(cusparseSpMatDescr_t sparse, cusparseOperation_t operation = CUSPARSE_OPERATION_NON_TRANSPOSE) {
        DeviceMatrix y(scalar, c);
        spmv(sparse, DeviceMatrix(scalar, b), y, alpha, beta, operation);
        EXPECT_TRUE(y.matches(expected));
    }
};

struct CusparseSpmm : SparseTimesDense {
    CusparseSpmm() : SparseTimesDense(19) {}

    void expect_product(cusparseSpMatDescr_t sparse) {
        DeviceMatrix result(scalar, c);
        spmm(sparse, DeviceMatrix(scalar, b), result, alpha, beta);
        EXPECT_TRUE(result.matches(expected));
    }
};

}  // namespace

FOR_ALL_SCALARS(CusparseSpmv);
FOR_ALL_SCALARS(CusparseSpmm);

TEST_P(CusparseSpmv, csr) { expect_product(DeviceCsr(scalar, a)); }
TEST_P(CusparseSpmv, coo) { expect_product(DeviceCoo(scalar, a)); }

TEST_P(CusparseSpmv, csr_adjoint) {
    expect_product(DeviceCsr(scalar, adjoint(a)),
                   scalar.is_complex() ? CUSPARSE_OPERATION_CONJUGATE_TRANSPOSE : CUSPARSE_OPERATION_TRANSPOSE);
}

TEST_P(CusparseSpmm, csr) { expect_product(DeviceCsr(scalar, a)); }
TEST_P(CusparseSpmm, coo) { expect_product(DeviceCoo(scalar, a)); }

TEST_P(CusparseSpmm, csr_row_major) {
    DeviceMatrix result(scalar, transpose(c));
    spmm(DeviceCsr(scalar, a), DeviceMatrix(scalar, transpose(b)), result, alpha, beta, CUSPARSE_ORDER_ROW);
    EXPECT_TRUE(result.matches(transpose(expected)));
}

// CUSPARSE-1800 in NVIDIA's release notes: with no columns, y must still be scaled by beta.
TEST(CusparseEmpty, spmv_of_3x0) {
    const Matrix y = random_matrix(kFloat32, 3, 1);
    const DeviceMatrix device_y(kFloat32, y);
    spmv(DeviceCsr(kFloat32, Matrix(3, 0)), DeviceMatrix(kFloat32, 0, 1), device_y, 1, 2);
    EXPECT_TRUE(device_y.matches(2.0 * y));
}
