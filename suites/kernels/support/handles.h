// Runtime handles that are released even when a test ends early.
#pragma once

#include "support/check.h"

template <class Handle, cudaError_t (*Destroy)(Handle)>
struct Owned {
    Owned() = default;
    Owned(const Owned&) = delete;
    Owned& operator=(const Owned&) = delete;
    ~Owned() {
        if (handle) Destroy(handle);
    }
    operator Handle() const { return handle; }

    Handle handle = nullptr;
};

using Graph = Owned<cudaGraph_t, cudaGraphDestroy>;

struct Stream : Owned<cudaStream_t, cudaStreamDestroy> {
    explicit Stream(int priority = 0) {
        CUDA_CHECK(cudaStreamCreateWithPriority(&handle, cudaStreamNonBlocking, priority));
    }
    void wait() const {
        CUDA_CHECK(cudaGetLastError());
        CUDA_CHECK(cudaStreamSynchronize(handle));
    }
};

struct Event : Owned<cudaEvent_t, cudaEventDestroy> {
    Event() { CUDA_CHECK(cudaEventCreate(&handle)); }
};

// Later work in `follower` starts once all that is now in `leader` has ended.
inline void order_after(cudaStream_t follower, cudaStream_t leader) {
    Event reached;
    CUDA_CHECK(cudaEventRecord(reached, leader));
    CUDA_CHECK(cudaStreamWaitEvent(follower, reached, 0));
}
