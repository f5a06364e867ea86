// Past 1,048,560 columns (16 times the largest grid height), SpMM returned success and wrong values (cupy/cupy#9850).
#include "cusparse/sparse.h"

namespace {

constexpr int kSize = 5, kWidestThatWorked = 16 * 65535;

void expect_wide_product(int width, cusparseOrder_t order) {
    // The dense operand repeats a small block, which keeps the reference quick.
    const Matrix a = lower_triangle(random_matrix(kFloat32, kSize, kSize, 1));
    const Matrix block = random_matrix(kFloat32, kSize, 101, 2);
    const auto widened = [&](const Matrix& m) {
        return order == CUSPARSE_ORDER_COL ? repeat_columns(m, width) : transpose(repeat_columns(m, width));
    };
    const DeviceMatrix b(kFloat32, widened(block)), c(kFloat32, b.rows, b.columns);
    spmm(DeviceCsr(kFloat32, a), b, c, 1, 0, order);
    EXPECT_TRUE(c.matches(widened(a * block)));
}

}  // namespace

TEST(CusparseWideSpmm, column_major_1048560) { expect_wide_product(kWidestThatWorked, CUSPARSE_ORDER_COL); }
TEST(CusparseWideSpmm, column_major_1048561) { expect_wide_product(kWidestThatWorked + 1, CUSPARSE_ORDER_COL); }
TEST(CusparseWideSpmm, row_major_1048561) { expect_wide_product(kWidestThatWorked + 1, CUSPARSE_ORDER_ROW); }
