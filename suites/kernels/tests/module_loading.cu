#include "module/module.h"
#include "support/testing.h"

namespace {

constexpr int kBlocks = 4, kThreads = 64, kCount = kBlocks * kThreads;

void expect_kernel_runs(const Module& module) {
    const auto values = random_ints(kCount, -1000, 1000);
    DeviceArray<int> data(values);
    module.run("loadable_affine", kBlocks, kThreads, data, 3);
    EXPECT_TRUE(matches(data.read(), tabulate(kCount, [&](int i) { return values[i] * 3 + i; })));
}

void expect_global_is_read(const Module& module) {
    const auto table = random_ints(16, -1000, 1000), keys = random_ints(kCount, 0, 15);
    DeviceArray<int> data(keys);
    module.write_global("loadable_table", table);
    module.run("loadable_lookup", kBlocks, kThreads, data, 2);
    EXPECT_TRUE(matches(data.read(), tabulate(kCount, [&](int i) { return table[keys[i]] * 2; })));
}

class CubinLoading : public testing::Test {
protected:
    // A toolkit older than the GPU reaches it only through PTX.
    void SetUp() override {
        const int major = device_attribute(cudaDevAttrComputeCapabilityMajor);
        for (int built_for : {__CUDA_ARCH_LIST__})
            if (built_for / 100 == major) return;
        GTEST_SKIP() << "this build has no cubin for compute capability " << major << ".x";
    }
};

}  // namespace

TEST_F(CubinLoading, kernel) { expect_kernel_runs(Module(loadable_cubins)); }
TEST_F(CubinLoading, global_variable) { expect_global_is_read(Module(loadable_cubins)); }

// These fail with error 222 where the toolkit is newer than the driver. That is the finding, so they never skip.
TEST(PtxLoading, kernel) { expect_kernel_runs(Module(loadable_ptx)); }
TEST(PtxLoading, global_variable) { expect_global_is_read(Module(loadable_ptx)); }
TEST(PtxLoading, without_optimization) { expect_kernel_runs(Module(loadable_ptx, CU_JIT_OPTIMIZATION_LEVEL, 0)); }
