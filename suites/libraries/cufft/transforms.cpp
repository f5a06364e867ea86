#include <cufftXt.h>

#include <cmath>

#include "support/device.h"

ErrorWords describe(cufftResult status) {
    switch (status) {
        NAME_STATUS(CUFFT_INVALID_PLAN);
        NAME_STATUS(CUFFT_ALLOC_FAILED);
        NAME_STATUS(CUFFT_INVALID_TYPE);
        NAME_STATUS(CUFFT_INVALID_VALUE);
        NAME_STATUS(CUFFT_INTERNAL_ERROR);
        NAME_STATUS(CUFFT_EXEC_FAILED);
        NAME_STATUS(CUFFT_SETUP_FAILED);
        NAME_STATUS(CUFFT_INVALID_SIZE);
        NAME_STATUS(CUFFT_NOT_SUPPORTED);
        default:
            return {"a cuFFT error", nullptr};
    }
}

namespace {

// The first `frequencies` rows of the transform's matrix. cuFFT's directions are the exponent's sign.
Matrix fourier(int frequencies, int size, int direction = CUFFT_FORWARD) {
    return Matrix(frequencies, size,
                  [=](int i, int j) { return std::polar(1.0, direction * 2 * M_PI * (i * j % size) / size); });
}

struct Plan : Owned<cufftHandle, cufftDestroy> {
    Plan() { CHECK(cufftCreate(&handle)); }
};

void transform(std::vector<long long> sizes, int batch, const DeviceMatrix& input, const DeviceMatrix& output,
               int direction) {
    const cudaDataType complex_type = (input.scalar.is_complex() ? input : output).scalar.type;
    Plan plan;
    size_t workspace_bytes = 0;
    CHECK(cufftXtMakePlanMany(plan, sizes.size(), sizes.data(), nullptr, 1, 0, input.scalar.type, nullptr, 1, 0,
                              output.scalar.type, batch, &workspace_bytes, complex_type));
    CHECK(cufftXtExec(plan, input, output, direction));
    CHECK(cudaDeviceSynchronize());
}

struct Cufft : ScalarTest {
    void expect_columns_transformed(int size, int batch, int direction) {
        const Matrix signals = random_matrix(scalar, size, batch);
        DeviceMatrix spectra(scalar, size, batch);
        transform({size}, batch, DeviceMatrix(scalar, signals), spectra, direction);
        EXPECT_TRUE(spectra.matches(fourier(size, size, direction) * signals));
    }
};

}  // namespace

FOR_SCALARS(Cufft, kComplex64, kComplex128);

TEST_P(Cufft, power_of_two) { expect_columns_transformed(256, 1, CUFFT_FORWARD); }
TEST_P(Cufft, large_prime) { expect_columns_transformed(257, 1, CUFFT_FORWARD); }
TEST_P(Cufft, inverse_batch_of_mixed_radix) { expect_columns_transformed(2 * 3 * 5 * 7, 5, CUFFT_INVERSE); }

TEST_P(Cufft, two_dimensions_in_place) {
    const int rows = 24, columns = 10;
    const Matrix image = random_matrix(scalar, rows, columns);
    DeviceMatrix data(scalar, image);
    transform({columns, rows}, 1, data, data, CUFFT_FORWARD);
    EXPECT_TRUE(data.matches(fourier(rows, rows) * image * fourier(columns, columns)));
}

TEST_P(Cufft, real_to_complex) {
    const int size = 100, frequencies = size / 2 + 1, batch = 3;
    const Matrix signals = random_matrix(scalar.real(), size, batch);
    DeviceMatrix spectra(scalar, frequencies, batch);
    transform({size}, batch, DeviceMatrix(scalar.real(), signals), spectra, CUFFT_FORWARD);
    EXPECT_TRUE(spectra.matches(fourier(frequencies, size) * signals));
}

TEST_P(Cufft, complex_to_real) {
    const int size = 100, frequencies = size / 2 + 1, batch = 3;
    const Matrix signals = random_matrix(scalar.real(), size, batch);
    DeviceMatrix result(scalar.real(), size, batch);
    transform({size}, batch, DeviceMatrix(scalar, fourier(frequencies, size) * signals), result, CUFFT_INVERSE);
    EXPECT_TRUE(result.matches(Number(size) * signals));
}

TEST(CufftHalf, power_of_two) {
    const int size = 16, batch = 4;
    const Matrix signals = random_matrix(kComplex32, size, batch);
    DeviceMatrix spectra(kComplex32, size, batch);
    transform({size}, batch, DeviceMatrix(kComplex32, signals), spectra, CUFFT_FORWARD);
    EXPECT_TRUE(spectra.matches(fourier(size, size) * signals));
}

// Listed in the CUDA 13.1 release notes. A transform of size 1 only copies its input.
TEST(CufftHalf, strided_real_to_complex_of_size_1) {
    const int batch = 2, stride = batch, distance = 1;
    const Matrix signals = random_matrix(kFloat16, batch, 1);
    DeviceMatrix input(kFloat16, signals), spectra(kComplex32, batch, 1);
    Plan plan;
    long long size = 1;
    size_t workspace_bytes = 0;
    CHECK(cufftXtMakePlanMany(plan, 1, &size, &size, stride, distance, CUDA_R_16F, &size, stride, distance, CUDA_C_16F,
                              batch, &workspace_bytes, CUDA_C_16F));
    CHECK(cufftXtExec(plan, input, spectra, CUFFT_FORWARD));
    EXPECT_TRUE(spectra.matches(signals));
}
