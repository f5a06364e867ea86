// Arrays that start one element into an allocation, as a view of a larger array does.
// A fault here spoils the CUDA context, so this file is linked last.
#include "cusparse/sparse.h"

namespace {

constexpr int kRows = 61, kColumns = 47;

struct CusparseUnaligned : testing::Test {
    const Matrix a = random_sparse(kFloat32, kRows, kColumns);
    const Matrix x = random_matrix(kFloat32, kColumns, 1), b = random_matrix(kFloat32, kColumns, 16);
};

}  // namespace

// trilinos/Trilinos#11926
TEST_F(CusparseUnaligned, spmv_output) {
    const DeviceMatrix y(kFloat32, Matrix(kRows, 1), sizeof(float));
    spmv(DeviceCsr(kFloat32, a), DeviceMatrix(kFloat32, x), y);
    EXPECT_TRUE(y.matches(a * x));
}

// NVIDIA/raft#2184
TEST_F(CusparseUnaligned, spmm_output) {
    const DeviceMatrix c(kFloat32, Matrix(kRows, b.columns), sizeof(float));
    spmm(DeviceCsr(kFloat32, a), DeviceMatrix(kFloat32, b), c);
    EXPECT_TRUE(c.matches(a * b));
}

// pytorch/pytorch#175347
TEST_F(CusparseUnaligned, spmm_coo_row_indices) {
    const DeviceMatrix c(kFloat32, Matrix(kRows, 1));
    spmm(DeviceCoo(kFloat32, a, sizeof(int)), DeviceMatrix(kFloat32, x), c);
    EXPECT_TRUE(c.matches(a * x));
}
