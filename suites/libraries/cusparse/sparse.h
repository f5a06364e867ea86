// Sparse matrices on the host and the device, and the products that several files test.
#pragma once

#include <cusparse.h>

#include <memory>

#include "support/device.h"

ErrorWords describe(cusparseStatus_t status);

struct Sparse : Owned<cusparseHandle_t, cusparseDestroy> {
    Sparse() { CHECK(cusparseCreate(&handle)); }
};

using SparseDescriptor = Owned<cusparseSpMatDescr_t, cusparseDestroySpMat>;

// About a third of the elements are nonzero, and every seventh row is empty.
Matrix random_sparse(Scalar scalar, int rows, int columns, unsigned seed = 1);

// The nonzeros in row order: both the CSR and the COO form.
struct Nonzeros {
    explicit Nonzeros(const Matrix& matrix, int index_base = 0);
    int count() const { return values.rows; }

    std::vector<int> row_offsets, rows, columns;
    Matrix values{0, 1};
};

struct DeviceCsr : SparseDescriptor {
    DeviceCsr(Scalar scalar, const Matrix& matrix, int index_base = 0);

    const Nonzeros host;
    const DeviceBuffer row_offsets, columns;
    const DeviceMatrix values;
};

struct DeviceCoo : SparseDescriptor {
    DeviceCoo(Scalar scalar, const Matrix& matrix, size_t row_index_offset = 0);

    const Nonzeros host;
    const DeviceBuffer rows, columns;
    const DeviceMatrix values;
};

// A CSR matrix for cuSPARSE to fill in. It learns its number of nonzeros halfway through.
class CsrResult : public SparseDescriptor {
public:
    CsrResult(Scalar scalar, int rows, int columns);
    void allocate_nonzeros();
    void expect(const Matrix& expected) const;

private:
    const Scalar scalar_;
    const DeviceBuffer row_offsets_;
    std::unique_ptr<DeviceBuffer> columns_;
    std::unique_ptr<DeviceMatrix> values_;
};

// In row-major order it describes the transpose of `matrix`.
struct DenseDescriptor : Owned<cusparseDnMatDescr_t, cusparseDestroyDnMat> {
    explicit DenseDescriptor(const DeviceMatrix& matrix, cusparseOrder_t order = CUSPARSE_ORDER_COL);
};

// y = alpha * op(a) * x + beta * y, and the same for matrices.
void spmv(cusparseSpMatDescr_t a, const DeviceMatrix& x, const DeviceMatrix& y, Number alpha = 1, Number beta = 0,
          cusparseOperation_t operation = CUSPARSE_OPERATION_NON_TRANSPOSE);
void spmm(cusparseSpMatDescr_t a, const DeviceMatrix& b, const DeviceMatrix& c, Number alpha = 1, Number beta = 0,
          cusparseOrder_t order = CUSPARSE_ORDER_COL, cusparseSpMMAlg_t algorithm = CUSPARSE_SPMM_ALG_DEFAULT);
