#include <curand.h>

#include <algorithm>
#include <cmath>

#include "support/device.h"

ErrorWords describe(curandStatus_t status) {
    switch (status) {
        NAME_STATUS(CURAND_STATUS_VERSION_MISMATCH);
        NAME_STATUS(CURAND_STATUS_NOT_INITIALIZED);
        NAME_STATUS(CURAND_STATUS_ALLOCATION_FAILED);
        NAME_STATUS(CURAND_STATUS_LAUNCH_FAILURE);
        NAME_STATUS(CURAND_STATUS_PREEXISTING_FAILURE);
        NAME_STATUS(CURAND_STATUS_INITIALIZATION_FAILED);
        NAME_STATUS(CURAND_STATUS_ARCH_MISMATCH);
        NAME_STATUS(CURAND_STATUS_INTERNAL_ERROR);
        default:
            return {"a cuRAND error", nullptr};
    }
}

namespace {

constexpr int kCount = 20000;
constexpr unsigned kSeed = 2024;

using Generator = Owned<curandGenerator_t, curandDestroyGenerator>;

struct SeededGenerator : Generator {
    explicit SeededGenerator(curandRngType_t kind, decltype(&curandCreateGenerator) create = curandCreateGenerator) {
        CHECK(create(&handle, kind));
        CHECK(curandSetPseudoRandomGeneratorSeed(handle, kSeed));
    }
};

std::vector<unsigned> generate_on_device(curandGenerator_t generator) {
    DeviceBuffer bits(kCount * sizeof(unsigned));
    CHECK(curandGenerate(generator, bits, kCount));
    return bits.read_as<unsigned>();
}

// cuRAND promises the same sequence from its CPU generators.
void expect_same_as_on_cpu(curandRngType_t kind) {
    std::vector<unsigned> expected(kCount);
    CHECK(curandGenerate(SeededGenerator(kind, curandCreateGeneratorHost), expected.data(), kCount));
    EXPECT_EQ(generate_on_device(SeededGenerator(kind)), expected);
}

// Kolmogorov-Smirnov. A right generator passes this bound with all but one seed in a million.
void expect_distribution(const DeviceMatrix& samples, double (*cumulative)(double)) {
    std::vector<double> ranks;
    for (Number sample : samples.read().values) {
        ASSERT_TRUE(std::isfinite(sample.real()));
        ranks.push_back(cumulative(sample.real()));
    }
    std::sort(ranks.begin(), ranks.end());
    double distance = 0;
    for (int i = 0; i < kCount; ++i) distance = std::max(distance, std::abs(ranks[i] - (i + 0.5) / kCount));
    EXPECT_LT(distance, 2.7 / std::sqrt(kCount));
}

struct CurandDistribution : ScalarTest {};

}  // namespace

TEST(CurandSequence, xorwow) { expect_same_as_on_cpu(CURAND_RNG_PSEUDO_XORWOW); }
TEST(CurandSequence, mrg32k3a) { expect_same_as_on_cpu(CURAND_RNG_PSEUDO_MRG32K3A); }
TEST(CurandSequence, philox) { expect_same_as_on_cpu(CURAND_RNG_PSEUDO_PHILOX4_32_10); }

// Sobol's first dimension is the Gray code with its bits reversed.
TEST(CurandSequence, sobol) {
    Generator generator;
    CHECK(curandCreateGenerator(&generator.handle, CURAND_RNG_QUASI_SOBOL32));
    std::vector<unsigned> expected(kCount);
    for (unsigned i = 0; i < kCount; ++i)
        for (int bit = 0; bit < 32; ++bit) expected[i] |= ((i ^ i >> 1) >> bit & 1) << (31 - bit);
    EXPECT_EQ(generate_on_device(generator), expected);
}

FOR_SCALARS(CurandDistribution, kFloat32, kFloat64);

TEST_P(CurandDistribution, uniform) {
    DeviceMatrix samples(scalar, kCount, 1);
    SeededGenerator generator(CURAND_RNG_PSEUDO_DEFAULT);
    CHECK(scalar.type == CUDA_R_32F ? curandGenerateUniform(generator, samples, kCount)
                                    : curandGenerateUniformDouble(generator, samples, kCount));
    expect_distribution(samples, [](double x) { return x; });
}

TEST_P(CurandDistribution, normal) {
    constexpr double mean = 3, deviation = 2;
    DeviceMatrix samples(scalar, kCount, 1);
    SeededGenerator generator(CURAND_RNG_PSEUDO_DEFAULT);
    CHECK(scalar.type == CUDA_R_32F ? curandGenerateNormal(generator, samples, kCount, mean, deviation)
                                    : curandGenerateNormalDouble(generator, samples, kCount, mean, deviation));
    expect_distribution(samples, [](double x) { return std::erfc((mean - x) / deviation / std::sqrt(2.0)) / 2; });
}
