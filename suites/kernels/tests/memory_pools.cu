#include <cstdint>

#include "support/affine_fixture.h"

namespace {

// Keeps what is freed, until it is trimmed.
struct RetainingPool : Owned<cudaMemPool_t, cudaMemPoolDestroy> {
    RetainingPool() {
        cudaMemPoolProps properties{};
        properties.allocType = cudaMemAllocationTypePinned;
        properties.location.type = cudaMemLocationTypeDevice;
        CUDA_CHECK(cudaMemPoolCreate(&handle, &properties));
        std::uint64_t threshold = UINT64_MAX;
        CUDA_CHECK(cudaMemPoolSetAttribute(handle, cudaMemPoolAttrReleaseThreshold, &threshold));
    }

    std::uint64_t bytes(cudaMemPoolAttr attribute) const {
        std::uint64_t value = 0;
        CUDA_CHECK(cudaMemPoolGetAttribute(handle, attribute, &value));
        return value;
    }
};

class MemoryPools : public AffineFixture {
protected:
    void SetUp() override {
        AffineFixture::SetUp();
        SKIP_WITHOUT(cudaDevAttrMemoryPoolsSupported, "memory pools");
    }

    int* allocate_from(cudaMemPool_t pool) {
        int* scratch = nullptr;
        CUDA_CHECK(cudaMallocFromPoolAsync(&scratch, kBytes, pool, stream()));
        return scratch;
    }

    // Adds 1 to the data by way of the scratch memory, then frees that.
    void increment_through(int* scratch, cudaStream_t on) {
        CUDA_CHECK(cudaMemcpyAsync(scratch, data(), kBytes, cudaMemcpyDeviceToDevice, on));
        enqueue_affine(on, scratch, 1, 1);
        CUDA_CHECK(cudaMemcpyAsync(data(), scratch, kBytes, cudaMemcpyDeviceToDevice, on));
        CUDA_CHECK(cudaFreeAsync(scratch, on));
    }
};

}  // namespace

TEST_F(MemoryPools, default_pool) {
    int* scratch = nullptr;
    CUDA_CHECK(cudaMallocAsync(&scratch, kBytes, stream()));
    increment_through(scratch, stream());
    expect_data([](int x) { return x + 1; });
}

TEST_F(MemoryPools, use_is_counted) {
    RetainingPool pool;
    int* scratch = allocate_from(pool);
    EXPECT_GE(pool.bytes(cudaMemPoolAttrUsedMemCurrent), kBytes);
    increment_through(scratch, stream());
    expect_data([](int x) { return x + 1; });
    EXPECT_EQ(pool.bytes(cudaMemPoolAttrUsedMemCurrent), 0u);
}

TEST_F(MemoryPools, freed_in_another_stream) {
    RetainingPool pool;
    Stream consumer;
    int* scratch = allocate_from(pool);
    order_after(consumer, stream());
    increment_through(scratch, consumer);
    order_after(stream(), consumer);
    expect_data([](int x) { return x + 1; });
}

TEST_F(MemoryPools, reuse_keeps_stream_order) {
    RetainingPool pool;
    delay<<<1, 1, 0, stream()>>>();
    for (int round = 0; round < 100; ++round) increment_through(allocate_from(pool), stream());
    expect_data([](int x) { return x + 100; });
}

TEST_F(MemoryPools, usable_after_trimming) {
    RetainingPool pool;
    increment_through(allocate_from(pool), stream());
    stream().wait();
    EXPECT_GE(pool.bytes(cudaMemPoolAttrReservedMemCurrent), kBytes);
    CUDA_CHECK(cudaMemPoolTrimTo(pool, 0));
    EXPECT_EQ(pool.bytes(cudaMemPoolAttrReservedMemCurrent), 0u);
    increment_through(allocate_from(pool), stream());
    expect_data([](int x) { return x + 2; });
}
