#include "support/affine_fixture.h"

namespace {

class Streams : public AffineFixture {};

struct HostAllocation : Owned<void*, cudaFreeHost> {
    HostAllocation(const std::vector<int>& values, unsigned flags) {
        CUDA_CHECK(cudaHostAlloc(&handle, values.size() * sizeof(int), flags));
        std::copy(values.begin(), values.end(), ints());
    }
    int* ints() const { return static_cast<int*>(handle); }
};

}  // namespace

TEST_F(Streams, work_runs_in_order) {
    enqueue_affine(stream(), data(), 3, 1);
    enqueue_affine(stream(), data(), 2, 5);
    expect_data([](int x) { return (3 * x + 1) * 2 + 5; });
}

TEST_F(Streams, event_orders_two_streams) {
    Stream slow;
    enqueue_affine(slow, data(), 1, 0);  // Loading a kernel on first use would itself wait for the delay.
    delay<<<1, 1, 0, slow>>>();
    enqueue_affine(slow, data(), 3, 1);
    order_after(stream(), slow);
    enqueue_affine(stream(), data(), 2, 5);
    expect_data([](int x) { return (3 * x + 1) * 2 + 5; });
}

TEST_F(Streams, priority_does_not_overtake_an_event) {
    int least = 0, greatest = 0;
    CUDA_CHECK(cudaDeviceGetStreamPriorityRange(&least, &greatest));
    Stream idle(least), urgent(greatest);
    delay<<<1, 1, 0, idle>>>();
    enqueue_affine(idle, data(), 3, 1);
    order_after(urgent, idle);
    enqueue_affine(urgent, data(), 2, 5);
    order_after(stream(), urgent);
    expect_data([](int x) { return (3 * x + 1) * 2 + 5; });
}

TEST_F(Streams, pinned_copies_overlap_in_chunks) {
    HostAllocation pinned(input, cudaHostAllocDefault);
    Stream lanes[4];
    const int chunk = kCount / 4;
    for (int i = 0; i < 4; ++i) {
        int *host = pinned.ints() + i * chunk, *device = data().data() + i * chunk;
        CUDA_CHECK(cudaMemsetAsync(device, 0, kBytes / 4, lanes[i]));
        CUDA_CHECK(cudaMemcpyAsync(device, host, kBytes / 4, cudaMemcpyHostToDevice, lanes[i]));
        affine<<<kBlocks, kThreads, 0, lanes[i]>>>(device, chunk, 3, 1);
        CUDA_CHECK(cudaMemcpyAsync(host, device, kBytes / 4, cudaMemcpyDeviceToHost, lanes[i]));
    }
    for (const Stream& lane : lanes) lane.wait();
    EXPECT_TRUE(matches(std::vector<int>(pinned.ints(), pinned.ints() + kCount),
                        input_mapped_by([](int x) { return 3 * x + 1; })));
}

TEST_F(Streams, host_function_runs_between_copies) {
    HostAllocation pinned(input, cudaHostAllocDefault);
    const cudaHostFn_t negate = [](void* values) {
        for (int i = 0; i < kCount; ++i) static_cast<int*>(values)[i] *= -1;
    };
    enqueue_affine(stream(), data(), 3, 1);
    CUDA_CHECK(cudaMemcpyAsync(pinned, data(), kBytes, cudaMemcpyDeviceToHost, stream()));
    CUDA_CHECK(cudaLaunchHostFunc(stream(), negate, pinned));
    CUDA_CHECK(cudaMemcpyAsync(data(), pinned, kBytes, cudaMemcpyHostToDevice, stream()));
    expect_data([](int x) { return -(3 * x + 1); });
}

TEST_F(Streams, kernel_reads_mapped_host_memory) {
    SKIP_WITHOUT(cudaDevAttrCanMapHostMemory, "mapped host memory");
    HostAllocation mapped(input, cudaHostAllocMapped);
    int* on_device = nullptr;
    CUDA_CHECK(cudaHostGetDevicePointer(&on_device, mapped, 0));
    accumulate_into<<<kBlocks, kThreads, 0, stream()>>>(data(), on_device, kCount);
    expect_data([](int x) { return 2 * x; });
}
