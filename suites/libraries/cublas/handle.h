#pragma once

#include <cublas_v2.h>

#include "support/device.h"

inline ErrorWords describe(cublasStatus_t status) {
    return {cublasGetStatusName(status), cublasGetStatusString(status)};
}

struct Blas : Owned<cublasHandle_t, cublasDestroy> {
    Blas() { CHECK(cublasCreate(&handle)); }
};
