#include "cusparse/sparse.h"

namespace {

void expect_csr_to_csc(Scalar scalar, const Matrix& a, int index_base) {
    const DeviceCsr csr(scalar, a, index_base);
    const int count = csr.host.count();
    DeviceBuffer column_offsets((a.columns + 1) * sizeof(int)), rows(count * sizeof(int));
    DeviceMatrix values(scalar, count, 1);
    Sparse sparse;
    const auto convert = [&](auto function, auto workspace) {
        return function(sparse, a.rows, a.columns, count, csr.values, csr.row_offsets, csr.columns, values,
                        column_offsets, rows, scalar.type, CUSPARSE_ACTION_NUMERIC, cusparseIndexBase_t(index_base),
                        CUSPARSE_CSR2CSC_ALG1, workspace);
    };
    size_t bytes = 0;
    CHECK(convert(cusparseCsr2cscEx2_bufferSize, &bytes));
    DeviceBuffer workspace(bytes);
    CHECK(convert(cusparseCsr2cscEx2, workspace.data()));

    const Nonzeros transposed(transpose(a), index_base);
    EXPECT_EQ(column_offsets.read_as<int>(), transposed.row_offsets) << "the column pointers are wrong or unwritten";
    EXPECT_EQ(rows.read_as<int>(), transposed.columns);
    EXPECT_TRUE(values.matches(transposed.values));
}

struct CusparseConversion : ScalarTest {
    const Matrix a = random_sparse(scalar, 30, 23);
};

}  // namespace

FOR_ALL_SCALARS(CusparseConversion);

TEST_P(CusparseConversion, csr_to_csc) { expect_csr_to_csc(scalar, a, 0); }
TEST_P(CusparseConversion, csr_to_csc_one_based) { expect_csr_to_csc(scalar, a, 1); }

TEST_P(CusparseConversion, csr_to_dense) {
    const DeviceCsr csr(scalar, a);
    DeviceMatrix result(scalar, a.rows, a.columns);
    DenseDescriptor dense(result);
    Sparse sparse;
    size_t bytes = 0;
    CHECK(cusparseSparseToDense_bufferSize(sparse, csr, dense, CUSPARSE_SPARSETODENSE_ALG_DEFAULT, &bytes));
    DeviceBuffer workspace(bytes);
    CHECK(cusparseSparseToDense(sparse, csr, dense, CUSPARSE_SPARSETODENSE_ALG_DEFAULT, workspace));
    EXPECT_TRUE(result.matches(a));
}

TEST_P(CusparseConversion, dense_to_csr) {
    const DeviceMatrix input(scalar, a);
    DenseDescriptor dense(input);
    CsrResult csr(scalar, a.rows, a.columns);
    Sparse sparse;
    size_t bytes = 0;
    CHECK(cusparseDenseToSparse_bufferSize(sparse, dense, csr, CUSPARSE_DENSETOSPARSE_ALG_DEFAULT, &bytes));
    DeviceBuffer workspace(bytes);
    CHECK(cusparseDenseToSparse_analysis(sparse, dense, csr, CUSPARSE_DENSETOSPARSE_ALG_DEFAULT, workspace));
    csr.allocate_nonzeros();
    CHECK(cusparseDenseToSparse_convert(sparse, dense, csr, CUSPARSE_DENSETOSPARSE_ALG_DEFAULT, workspace));
    csr.expect(a);
}

TEST(CusparseIndices, coo_to_csr) {
    const int rows = 30;
    const DeviceCoo coo(kFloat32, random_sparse(kFloat32, rows, 23));
    DeviceBuffer row_offsets((rows + 1) * sizeof(int));
    CHECK(cusparseXcoo2csr(Sparse(), coo.rows, coo.host.count(), rows, row_offsets, CUSPARSE_INDEX_BASE_ZERO));
    EXPECT_EQ(row_offsets.read_as<int>(), coo.host.row_offsets);
}

// CUSPARSE-2319 in NVIDIA's release notes: success is returned and the one column pointer is never written.
TEST(CusparseEmpty, csr2csc_of_3x0) { expect_csr_to_csc(kFloat32, Matrix(3, 0), 0); }
