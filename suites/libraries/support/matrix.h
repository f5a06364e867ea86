// The CPU reference: plain column-major matrices in complex double.
#pragma once

#include <functional>

#include "support/scalar.h"

struct Matrix {
    Matrix(int rows, int columns) : rows(rows), columns(columns), values(size_t(rows) * columns) {}
    Matrix(int rows, int columns, const std::function<Number(int row, int column)>& element);

    Number& operator()(int row, int column) { return values[size_t(column) * rows + row]; }
    Number operator()(int row, int column) const { return values[size_t(column) * rows + row]; }

    int rows, columns;
    std::vector<Number> values;
};

// Exactly representable in `scalar`, and the same on every platform. Each part is within +-scale.
Matrix random_matrix(Scalar scalar, int rows, int columns, unsigned seed = 1, double scale = 1);
// Hermitian and diagonally dominant, so positive definite and well conditioned.
Matrix positive_definite(Scalar scalar, int size);
Matrix identity(int size);
Matrix diagonal(const Matrix& column);

Matrix operator*(const Matrix& a, const Matrix& b);
Matrix operator*(Number factor, const Matrix& a);
Matrix operator+(const Matrix& a, const Matrix& b);
Matrix transpose(const Matrix& a);
Matrix adjoint(const Matrix& a);
Matrix lower_triangle(const Matrix& a);
Matrix upper_triangle(const Matrix& a);
Matrix column_range(const Matrix& a, int first, int count);
Matrix repeat_columns(const Matrix& a, int count);

// The tolerance is relative to the largest expected value.
testing::AssertionResult matches(const Matrix& actual, const Matrix& expected, double tolerance);
