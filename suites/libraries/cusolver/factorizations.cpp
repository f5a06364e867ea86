// Factors are not unique, so the CPU multiplies them back together.
#include <algorithm>
#include <cmath>

#include "cusolver/solver.h"

namespace {

constexpr int kSize = 40, kTall = 55;

struct Cusolver : ScalarTest {
    const cudaDataType type = scalar.type;

    int cholesky(const DeviceMatrix& a) {
        return SOLVE(cusolverDnXpotrf, CUBLAS_FILL_MODE_LOWER, a.rows, type, a, a.rows, type);
    }

    int lu(const DeviceMatrix& a, int64_t* pivots) {
        // Unlike the others, this routine has an argument that its workspace query lacks.
        const auto with_pivots = [=](auto solver, auto options, int m, int n, cudaDataType element, void* values,
                                     int stride, const auto&... rest) {
            return cusolverDnXgetrf(solver, options, m, n, element, values, stride, pivots, rest...);
        };
        return Solver().run("cusolverDnXgetrf", cusolverDnXgetrf_bufferSize, with_pivots, a.rows, a.columns, type,
                            a.data(), a.rows, type);
    }

    testing::AssertionResult close(const Matrix& actual, const Matrix& expected) {
        return matches(actual, expected, 5 * scalar.tolerance);
    }
};

}  // namespace

FOR_ALL_SCALARS(Cusolver);

TEST_P(Cusolver, cholesky) {
    const Matrix a = positive_definite(scalar, kSize);
    DeviceMatrix factors(scalar, a);
    ASSERT_EQ(cholesky(factors), 0);
    const Matrix l = lower_triangle(factors.read());
    EXPECT_TRUE(close(l * adjoint(l), a));
}

// cupy/cupy#7309: `info` must name the first leading minor that is not positive.
TEST_P(Cusolver, cholesky_reports_an_indefinite_matrix) {
    EXPECT_EQ(cholesky(DeviceMatrix(scalar, Matrix(2, 2, [](int i, int j) { return Number(i == j ? 1 : -2); }))), 2);
}

TEST_P(Cusolver, lu_solve) {
    // Upside down, so that the factorization has to pivot.
    const Matrix dominant = positive_definite(scalar, kSize), x = random_matrix(scalar, kSize, 3, 2);
    const Matrix a(kSize, kSize, [&](int i, int j) { return dominant(kSize - 1 - i, j); });
    DeviceMatrix factors(scalar, a), solution(scalar, a * x);
    DeviceBuffer pivots(kSize * sizeof(int64_t)), info(sizeof(int));
    ASSERT_EQ(lu(factors, pivots), 0);
    Solver solver;
    CHECK(cusolverDnXgetrs(solver, solver.options, CUBLAS_OP_N, kSize, x.columns, type, factors, kSize, pivots, type,
                           solution, kSize, info));
    EXPECT_TRUE(close(solution.read(), x));
}

TEST_P(Cusolver, qr) {
    const Matrix a = random_matrix(scalar, kTall, kSize);
    DeviceMatrix factors(scalar, a), scales(scalar, kSize, 1);
    ASSERT_EQ(SOLVE(cusolverDnXgeqrf, kTall, kSize, type, factors, kTall, type, scales, type), 0);
    const Matrix packed = factors.read(), tau = scales.read();
    Matrix product = upper_triangle(packed);
    for (int k = kSize - 1; k >= 0; --k) {
        const Matrix reflector(kTall, 1, [&](int i, int) { return i > k ? packed(i, k) : Number(i == k); });
        product = product + -tau(k, 0) * reflector * (adjoint(reflector) * product);
    }
    EXPECT_TRUE(close(product, a));
}

TEST_P(Cusolver, hermitian_eigenvectors) {
    const Matrix a = positive_definite(scalar, kSize);
    DeviceMatrix vectors(scalar, a), values(scalar.real(), kSize, 1);
    ASSERT_EQ(SOLVE(cusolverDnXsyevd, CUSOLVER_EIG_MODE_VECTOR, CUBLAS_FILL_MODE_LOWER, kSize, type, vectors, kSize,
                    scalar.part_type, values, type),
              0);
    const Matrix v = vectors.read();
    EXPECT_TRUE(close(adjoint(v) * v, identity(kSize)));
    EXPECT_TRUE(close(v * diagonal(values.read()) * adjoint(v), a));
}

TEST_P(Cusolver, singular_values) {
    const Matrix a = random_matrix(scalar, kTall, kSize);
    DeviceMatrix input(scalar, a), values(scalar.real(), kSize, 1), left(scalar, kTall, kSize),
        right(scalar, kSize, kSize);
    ASSERT_EQ(SOLVE(cusolverDnXgesvd, 'S', 'S', kTall, kSize, type, input, kTall, scalar.part_type, values, type, left,
                    kTall, type, right, kSize, type),
              0);
    const Matrix u = left.read(), v_adjoint = right.read();
    EXPECT_TRUE(close(adjoint(u) * u, identity(kSize)));
    EXPECT_TRUE(close(v_adjoint * adjoint(v_adjoint), identity(kSize)));
    EXPECT_TRUE(close(u * diagonal(values.read()) * v_adjoint, a));
}

// Issue 5849138 in NVIDIA's release notes.
TEST_P(Cusolver, lu_keeps_nan) {
    const int size = 4;
    int dropped = 0;
    for (int position = 0; position < size * size; ++position) {
        Matrix a = positive_definite(scalar, size);
        a.values[position] = NAN;
        DeviceMatrix factors(scalar, a);
        DeviceBuffer pivots(size * sizeof(int64_t));
        lu(factors, pivots);
        const auto values = factors.read().values;
        if (std::none_of(values.begin(), values.end(), [](Number v) { return std::isnan(v.real()); })) ++dropped;
    }
    EXPECT_EQ(dropped, 0) << "of " << size * size << " matrices with one NaN, this many have none in their factors";
}
