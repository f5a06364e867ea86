// Arrays that start one element into an allocation, as a view of a larger array does.
// A fault here spoils the CUDA context. GoogleTest runs parameterized suites last, and this is the last one linked.
#include "cusparse/sparse.h"

namespace {

constexpr int kRows = 61, kColumns = 47;

struct CusparseUnaligned : ScalarTest {
    const Matrix a = random_sparse(scalar, kRows, kColumns);
    const Matrix x = random_matrix(scalar, kColumns, 1), b = random_matrix(scalar, kColumns, 2);

    void expect_coo_product(size_t row_index_offset) {
        const DeviceMatrix c(scalar, Matrix(kRows, b.columns));
        spmm(DeviceCoo(scalar, a, row_index_offset), DeviceMatrix(scalar, b), c, 1, 0, CUSPARSE_ORDER_COL,
             CUSPARSE_SPMM_COO_ALG3);
        EXPECT_TRUE(c.matches(a * b));
    }
};

}  // namespace

FOR_SCALARS(CusparseUnaligned, kFloat32);

// trilinos/Trilinos#11926
TEST_P(CusparseUnaligned, spmv_output) {
    const DeviceMatrix y(scalar, Matrix(kRows, 1), scalar.bytes());
    spmv(DeviceCsr(scalar, a), DeviceMatrix(scalar, x), y);
    EXPECT_TRUE(y.matches(a * x));
}

// NVIDIA/raft#2184
TEST_P(CusparseUnaligned, spmm_output) {
    const DeviceMatrix c(scalar, Matrix(kRows, b.columns), scalar.bytes());
    spmm(DeviceCsr(scalar, a), DeviceMatrix(scalar, b), c);
    EXPECT_TRUE(c.matches(a * b));
}

// pytorch/pytorch#175347
TEST_P(CusparseUnaligned, spmm_coo_aligned_control) { expect_coo_product(16); }
TEST_P(CusparseUnaligned, spmm_coo_row_indices) { expect_coo_product(sizeof(int)); }
