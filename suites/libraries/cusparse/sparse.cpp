#include "cusparse/sparse.h"

ErrorWords describe(cusparseStatus_t status) { return {cusparseGetErrorName(status), cusparseGetErrorString(status)}; }

Matrix random_sparse(Scalar scalar, int rows, int columns, unsigned seed) {
    const Matrix values = random_matrix(scalar, rows, columns, seed);
    const Matrix dice = random_matrix(kFloat64, rows, columns, ~seed);
    return Matrix(rows, columns,
                  [&](int i, int j) { return i % 7 != 6 && dice(i, j).real() > 0.25 ? values(i, j) : 0; });
}

Nonzeros::Nonzeros(const Matrix& matrix, int index_base) : row_offsets{index_base} {
    for (int i = 0; i < matrix.rows; ++i) {
        for (int j = 0; j < matrix.columns; ++j) {
            if (matrix(i, j) == 0.0) continue;
            rows.push_back(i + index_base);
            columns.push_back(j + index_base);
            values.values.push_back(matrix(i, j));
            ++values.rows;
        }
        row_offsets.push_back(count() + index_base);
    }
}

DeviceCsr::DeviceCsr(Scalar scalar, const Matrix& matrix, int index_base)
    : host(matrix, index_base), row_offsets(host.row_offsets), columns(host.columns), values(scalar, host.values) {
    CHECK(cusparseCreateCsr(&handle, matrix.rows, matrix.columns, host.count(), row_offsets, columns, values,
                            CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, cusparseIndexBase_t(index_base), scalar.type));
}

DeviceCoo::DeviceCoo(Scalar scalar, const Matrix& matrix, size_t row_index_offset)
    : host(matrix), rows(host.rows, row_index_offset), columns(host.columns), values(scalar, host.values) {
    CHECK(cusparseCreateCoo(&handle, matrix.rows, matrix.columns, host.count(), rows, columns, values,
                            CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, scalar.type));
}

CsrResult::CsrResult(Scalar scalar, int rows, int columns) : scalar_(scalar), row_offsets_((rows + 1) * sizeof(int)) {
    CHECK(cusparseCreateCsr(&handle, rows, columns, 0, row_offsets_, nullptr, nullptr, CUSPARSE_INDEX_32I,
                            CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, scalar.type));
}

void CsrResult::allocate_nonzeros() {
    int64_t rows = 0, columns = 0, count = 0;
    CHECK(cusparseSpMatGetSize(handle, &rows, &columns, &count));
    columns_ = std::make_unique<DeviceBuffer>(count * sizeof(int));
    values_ = std::make_unique<DeviceMatrix>(scalar_, count, 1);
    CHECK(cusparseCsrSetPointers(handle, row_offsets_, *columns_, *values_));
}

void CsrResult::expect(const Matrix& expected) const {
    const Nonzeros nonzeros(expected);
    EXPECT_EQ(row_offsets_.read_as<int>(), nonzeros.row_offsets);
    EXPECT_EQ(columns_->read_as<int>(), nonzeros.columns);
    EXPECT_TRUE(values_->matches(nonzeros.values));
}

DenseDescriptor::DenseDescriptor(const DeviceMatrix& matrix, cusparseOrder_t order) {
    const bool by_column = order == CUSPARSE_ORDER_COL;
    CHECK(cusparseCreateDnMat(&handle, by_column ? matrix.rows : matrix.columns,
                              by_column ? matrix.columns : matrix.rows, matrix.rows, matrix, matrix.scalar.type,
                              order));
}

void spmv(cusparseSpMatDescr_t a, const DeviceMatrix& x, const DeviceMatrix& y, Number alpha_value, Number beta_value,
          cusparseOperation_t operation) {
    const cudaDataType type = y.scalar.type;
    const Coefficient alpha(y.scalar, alpha_value), beta(y.scalar, beta_value);
    Sparse sparse;
    Owned<cusparseDnVecDescr_t, cusparseDestroyDnVec> input, output;
    CHECK(cusparseCreateDnVec(&input.handle, x.rows, x, type));
    CHECK(cusparseCreateDnVec(&output.handle, y.rows, y, type));
    size_t bytes = 0;
    CHECK(cusparseSpMV_bufferSize(sparse, operation, alpha, a, input, beta, output, type, CUSPARSE_SPMV_ALG_DEFAULT,
                                  &bytes));
    DeviceBuffer workspace(bytes);
    CHECK(cusparseSpMV(sparse, operation, alpha, a, input, beta, output, type, CUSPARSE_SPMV_ALG_DEFAULT, workspace));
    CHECK(cudaDeviceSynchronize());
}

void spmm(cusparseSpMatDescr_t a, const DeviceMatrix& b, const DeviceMatrix& c, Number alpha_value, Number beta_value,
          cusparseOrder_t order, cusparseSpMMAlg_t algorithm) {
    const cudaDataType type = c.scalar.type;
    const cusparseOperation_t plain = CUSPARSE_OPERATION_NON_TRANSPOSE;
    const Coefficient alpha(c.scalar, alpha_value), beta(c.scalar, beta_value);
    Sparse sparse;
    DenseDescriptor input(b, order), output(c, order);
    size_t bytes = 0;
    CHECK(cusparseSpMM_bufferSize(sparse, plain, plain, alpha, a, input, beta, output, type, algorithm, &bytes));
    DeviceBuffer workspace(bytes);
    CHECK(cusparseSpMM(sparse, plain, plain, alpha, a, input, beta, output, type, algorithm, workspace));
    CHECK(cudaDeviceSynchronize());
}
