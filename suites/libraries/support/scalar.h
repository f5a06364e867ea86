// Element types as run-time values: one compiled test then serves them all.
#pragma once

#include <gtest/gtest.h>
#include <library_types.h>

#include <complex>
#include <vector>

using Number = std::complex<double>;

struct Scalar {
    const char* name;
    cudaDataType type, part_type;
    int part_bytes;
    double tolerance;

    bool is_complex() const { return type != part_type; }
    int bytes() const { return is_complex() ? 2 * part_bytes : part_bytes; }
    Scalar real() const { return {name, part_type, part_type, part_bytes, tolerance}; }

    std::vector<char> pack(const std::vector<Number>& values) const;
    std::vector<Number> unpack(const std::vector<char>& packed) const;
    Number round(Number value) const { return unpack(pack({value}))[0]; }
};

constexpr Scalar kFloat32{"float32", CUDA_R_32F, CUDA_R_32F, 4, 2e-5};
constexpr Scalar kFloat64{"float64", CUDA_R_64F, CUDA_R_64F, 8, 1e-12};
constexpr Scalar kComplex64{"complex64", CUDA_C_32F, CUDA_R_32F, 4, 2e-5};
constexpr Scalar kComplex128{"complex128", CUDA_C_64F, CUDA_R_64F, 8, 1e-12};
constexpr Scalar kFloat16{"float16", CUDA_R_16F, CUDA_R_16F, 2, 2e-3};
constexpr Scalar kComplex32{"complex32", CUDA_C_16F, CUDA_R_16F, 2, 2e-3};
constexpr Scalar kBfloat16{"bfloat16", CUDA_R_16BF, CUDA_R_16BF, 2, 2e-2};
constexpr Scalar kFloat8{"float8", CUDA_R_8F_E4M3, CUDA_R_8F_E4M3, 1, 0.2};
constexpr Scalar kInt8{"int8", CUDA_R_8I, CUDA_R_8I, 1, 0};
constexpr Scalar kInt32{"int32", CUDA_R_32I, CUDA_R_32I, 4, 0};

inline void PrintTo(const Scalar& scalar, std::ostream* out) { *out << scalar.name; }

struct ScalarTest : testing::TestWithParam<Scalar> {
    const Scalar scalar = GetParam();
};

#define FOR_SCALARS(suite, ...) \
    INSTANTIATE_TEST_SUITE_P(, suite, testing::Values(__VA_ARGS__), testing::PrintToStringParamName())
#define FOR_ALL_SCALARS(suite) FOR_SCALARS(suite, kFloat32, kFloat64, kComplex64, kComplex128)

// Calls the S, D, C or Z form of a function.
template <class S, class D, class C, class Z, class... Arguments>
auto typed(Scalar scalar, S s, D d, C c, Z z, const Arguments&... arguments) {
    if (scalar.is_complex()) return scalar.part_bytes == 4 ? c(arguments...) : z(arguments...);
    return scalar.part_bytes == 4 ? s(arguments...) : d(arguments...);
}

// A host value such as alpha, which converts to a pointer of whichever type the call wants.
class Coefficient {
public:
    Coefficient(Scalar scalar, Number wanted) : value(scalar.round(wanted)), packed_(scalar.pack({wanted})) {}

    template <class T>
    operator const T*() const {
        return reinterpret_cast<const T*>(packed_.data());
    }

    const Number value;

private:
    std::vector<char> packed_;
};

// Neither 0 nor 1, which libraries treat specially.
constexpr Number kAlpha{1.5, -0.5}, kBeta{-0.75, 0.25};
