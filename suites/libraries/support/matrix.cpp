#include "support/matrix.h"

#include <algorithm>
#include <random>

Matrix::Matrix(int rows, int columns, const std::function<Number(int, int)>& element) : Matrix(rows, columns) {
    for (int column = 0; column < columns; ++column)
        for (int row = 0; row < rows; ++row) (*this)(row, column) = element(row, column);
}

Matrix random_matrix(Scalar scalar, int rows, int columns, unsigned seed, double scale) {
    std::mt19937 generator(seed);
    const auto part = [&] { return (generator() / 2147483648.0 - 1) * scale; };
    Matrix matrix(rows, columns, [&](int, int) { return Number{part(), part()}; });
    matrix.values = scalar.unpack(scalar.pack(matrix.values));
    return matrix;
}

Matrix positive_definite(Scalar scalar, int size) {
    const Matrix noise = random_matrix(scalar, size, size);
    return Matrix(size, size, [&](int i, int j) {
        return i == j ? Number(2 * size + i) : i > j ? noise(i, j) : std::conj(noise(j, i));
    });
}

Matrix identity(int size) {
    return Matrix(size, size, [](int i, int j) { return Number(i == j); });
}

Matrix diagonal(const Matrix& column) {
    return Matrix(column.rows, column.rows, [&](int i, int j) { return i == j ? column(i, 0) : 0; });
}

Matrix operator*(const Matrix& a, const Matrix& b) {
    return Matrix(a.rows, b.columns, [&](int i, int j) {
        Number sum = 0;
        for (int k = 0; k < a.columns; ++k) sum += a(i, k) * b(k, j);
        return sum;
    });
}

Matrix operator*(Number factor, const Matrix& a) {
    return Matrix(a.rows, a.columns, [&](int i, int j) { return factor * a(i, j); });
}

Matrix operator+(const Matrix& a, const Matrix& b) {
    return Matrix(a.rows, a.columns, [&](int i, int j) { return a(i, j) + b(i, j); });
}

Matrix transpose(const Matrix& a) {
    return Matrix(a.columns, a.rows, [&](int i, int j) { return a(j, i); });
}

Matrix adjoint(const Matrix& a) {
    return Matrix(a.columns, a.rows, [&](int i, int j) { return std::conj(a(j, i)); });
}

Matrix lower_triangle(const Matrix& a) {
    return Matrix(a.rows, a.columns, [&](int i, int j) { return i >= j ? a(i, j) : 0; });
}

Matrix upper_triangle(const Matrix& a) { return transpose(lower_triangle(transpose(a))); }

Matrix column_range(const Matrix& a, int first, int count) {
    return Matrix(a.rows, count, [&](int i, int j) { return a(i, first + j); });
}

Matrix repeat_columns(const Matrix& a, int count) {
    return Matrix(a.rows, count, [&](int i, int j) { return a(i, j % a.columns); });
}

testing::AssertionResult matches(const Matrix& actual, const Matrix& expected, double tolerance) {
    if (actual.rows != expected.rows || actual.columns != expected.columns)
        return testing::AssertionFailure() << "got " << actual.rows << " x " << actual.columns << ", expected "
                                           << expected.rows << " x " << expected.columns;
    double largest = 0;
    for (Number value : expected.values) largest = std::max(largest, std::abs(value));
    size_t wrong = 0, first = 0;
    for (size_t i = 0; i < actual.values.size(); ++i) {
        const bool close = std::abs(actual.values[i] - expected.values[i]) <= tolerance * largest;
        if (!close && wrong++ == 0) first = i;
    }
    if (wrong == 0) return testing::AssertionSuccess();
    return testing::AssertionFailure() << wrong << " of " << actual.values.size() << " values are wrong; at row "
                                       << first % actual.rows << ", column " << first / actual.rows << " got "
                                       << actual.values[first] << ", expected " << expected.values[first];
}
