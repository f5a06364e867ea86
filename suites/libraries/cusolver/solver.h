#pragma once

#include <cusolverDn.h>

#include "support/device.h"

inline ErrorWords describe(cusolverStatus_t status) {
    switch (status) {
        NAME_STATUS(CUSOLVER_STATUS_NOT_INITIALIZED);
        NAME_STATUS(CUSOLVER_STATUS_ALLOC_FAILED);
        NAME_STATUS(CUSOLVER_STATUS_INVALID_VALUE);
        NAME_STATUS(CUSOLVER_STATUS_ARCH_MISMATCH);
        NAME_STATUS(CUSOLVER_STATUS_EXECUTION_FAILED);
        NAME_STATUS(CUSOLVER_STATUS_INTERNAL_ERROR);
        NAME_STATUS(CUSOLVER_STATUS_NOT_SUPPORTED);
        default:
            return {"a cuSOLVER error", nullptr};
    }
}

struct Solver : Owned<cusolverDnHandle_t, cusolverDnDestroy> {
    Solver() {
        CHECK(cusolverDnCreate(&handle));
        CHECK(cusolverDnCreateParams(&options.handle));
    }

    // Runs a routine of the 64-bit interface with the workspaces that it asks for. Returns LAPACK's `info`.
    template <class Query, class Routine, class... Arguments>
    int run(const char* name, Query query, Routine routine, const Arguments&... arguments) const {
        size_t device_bytes = 0, host_bytes = 0;
        check(query(handle, options.handle, arguments..., &device_bytes, &host_bytes), name, __FILE__, __LINE__);
        DeviceBuffer device_space(device_bytes), info(sizeof(int));
        std::vector<char> host_space(host_bytes);
        check(routine(handle, options.handle, arguments..., device_space, device_bytes, host_space.data(), host_bytes,
                      info),
              name, __FILE__, __LINE__);
        return info.read_as<int>()[0];
    }

    Owned<cusolverDnParams_t, cusolverDnDestroyParams> options;
};

#define SOLVE(routine, ...) Solver().run(#routine, routine##_bufferSize, routine, __VA_ARGS__)
