#include "support/check.h"

void fail_call(const char* call, const char* error_name, int error_number, const char* error_text, const char* file,
               int line) {
    ADD_FAILURE_AT(file, line) << call << " returned " << error_name << " (" << error_number << "): " << error_text;
    // GoogleTest takes this exception for a failure that is already recorded.
    throw testing::AssertionException({testing::TestPartResult::kFatalFailure, file, line, call});
}

void check_cuda(cudaError_t status, const char* call, const char* file, int line) {
    if (status == cudaSuccess) return;
    cudaGetLastError();  // Or the next test would inherit the error.
    fail_call(call, cudaGetErrorName(status), status, cudaGetErrorString(status), file, line);
}

int device_attribute(cudaDeviceAttr attribute) {
    int value = 0;
    CUDA_CHECK(cudaDeviceGetAttribute(&value, attribute, 0));
    return value;
}

int compiled_arch(const void* kernel) {
    cudaFuncAttributes attributes{};
    CUDA_CHECK(cudaFuncGetAttributes(&attributes, kernel));
    return attributes.ptxVersion;
}
