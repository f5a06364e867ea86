#include "cusparse/sparse.h"

namespace {

struct CusparseSpgemm : ScalarTest {
    void expect_product(cusparseSpMatDescr_t a, cusparseSpMatDescr_t b, const Matrix& expected) {
        const cusparseOperation_t plain = CUSPARSE_OPERATION_NON_TRANSPOSE;
        const Coefficient one(scalar, 1), zero(scalar, 0);
        Sparse sparse;
        CsrResult c(scalar, expected.rows, expected.columns);
        Owned<cusparseSpGEMMDescr_t, cusparseSpGEMM_destroyDescr> plan;
        CHECK(cusparseSpGEMM_createDescr(&plan.handle));
        const auto step = [&](auto function, auto... workspace) {
            return function(sparse, plain, plain, one, a, b, zero, c, scalar.type, CUSPARSE_SPGEMM_DEFAULT, plan,
                            workspace...);
        };

        size_t estimation_bytes = 0, compute_bytes = 0;
        CHECK(step(cusparseSpGEMM_workEstimation, &estimation_bytes, nullptr));
        DeviceBuffer estimation_space(estimation_bytes);
        CHECK(step(cusparseSpGEMM_workEstimation, &estimation_bytes, estimation_space.data()));
        CHECK(step(cusparseSpGEMM_compute, &compute_bytes, nullptr));
        DeviceBuffer compute_space(compute_bytes);
        CHECK(step(cusparseSpGEMM_compute, &compute_bytes, compute_space.data()));
        c.allocate_nonzeros();
        CHECK(step(cusparseSpGEMM_copy));
        c.expect(expected);
    }
};

}  // namespace

FOR_ALL_SCALARS(CusparseSpgemm);

// This shape crashed with complex128 on CUDA 11.0 to 11.2 (cupy/cupy#6816).
TEST_P(CusparseSpgemm, shape_2x3x4) {
    Matrix a = random_matrix(scalar, 2, 3, 1), b = random_matrix(scalar, 3, 4, 2);
    a(0, 1) = a(1, 0) = b(0, 0) = b(2, 0) = b(1, 2) = b(2, 3) = 0;
    expect_product(DeviceCsr(scalar, a), DeviceCsr(scalar, b), a * b);
}

// One descriptor is both operands.
TEST_P(CusparseSpgemm, square_4x4_times_itself) {
    const Matrix a = lower_triangle(random_matrix(scalar, 4, 4));
    const DeviceCsr device_a(scalar, a);
    expect_product(device_a, device_a, a * a);
}

TEST_P(CusparseSpgemm, with_empty_rows) {
    const Matrix a = random_sparse(scalar, 40, 12, 1), b = random_sparse(scalar, 12, 50, 2);
    expect_product(DeviceCsr(scalar, a), DeviceCsr(scalar, b), a * b);
}
