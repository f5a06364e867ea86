#include "support/check.h"

ErrorWords describe(cudaError_t status) { return {cudaGetErrorName(status), cudaGetErrorString(status)}; }

void fail_call(const char* call, int status, ErrorWords words, const char* file, int line) {
    cudaGetLastError();  // Or the next test would inherit the error.
    ADD_FAILURE_AT(file, line) << call << " returned " << words.name << " (" << status << ")"
                               << (words.text ? std::string(": ") + words.text : "");
    // GoogleTest takes this exception for a failure that is already recorded.
    throw testing::AssertionException({testing::TestPartResult::kFatalFailure, file, line, call});
}

int compute_capability() {
    int major = 0, minor = 0;
    CHECK(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0));
    CHECK(cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, 0));
    return 10 * major + minor;
}
