#pragma once

#include <optional>

#include "device/affine.cuh"
#include "support/handles.h"
#include "support/testing.h"

// An array on the device, for tests of the order in which work reaches it.
class AffineFixture : public testing::Test {
protected:
    static constexpr int kCount = 4096, kBlocks = 8, kThreads = 128;
    static constexpr size_t kBytes = kCount * sizeof(int);

    static void enqueue_affine(cudaStream_t stream, int* values, int factor, int offset) {
        affine<<<kBlocks, kThreads, 0, stream>>>(values, kCount, factor, offset);
        CUDA_CHECK(cudaGetLastError());
    }

    template <class F>
    std::vector<int> input_mapped_by(F f) const {
        return tabulate(kCount, [&](int i) { return f(input[i]); });
    }

    // Not in the constructor, where a failed call would be reported twice.
    void SetUp() override {
        array_.emplace(input);
        stream_.emplace();
    }
    DeviceArray<int>& data() { return *array_; }
    Stream& stream() { return *stream_; }

    template <class F>
    void expect_data(F reference) {
        stream().wait();
        EXPECT_TRUE(matches(data().read(), input_mapped_by(reference)));
    }

    const std::vector<int> input = random_ints(kCount, -1000, 1000);

private:
    std::optional<DeviceArray<int>> array_;
    std::optional<Stream> stream_;
};
