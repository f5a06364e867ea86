#include "device/reductions.cuh"
#include "support/testing.h"

namespace {

constexpr int kBlocks = 120;
constexpr int kCount = 100003;  // A prime, so that no block size divides it.

template <class T>
void expect_two_pass_sum(const std::vector<T>& values, double tolerance) {
    DeviceArray<T> input(values), sums(kBlocks), total(1);
    RUN_KERNEL(block_sums<T><<<kBlocks, kReductionThreads>>>(input, values.size(), sums));
    RUN_KERNEL(block_sums<T><<<1, kReductionThreads>>>(sums, kBlocks, total));
    EXPECT_NEAR(total.read()[0], std::accumulate(values.begin(), values.end(), 0.0L), tolerance);
}

}  // namespace

TEST(Reduction, sum_of_one_int) { expect_two_pass_sum<int>({41}, 0); }
TEST(Reduction, sum_of_ints) { expect_two_pass_sum(random_ints(kCount, -1000, 1000), 0); }
TEST(Reduction, sum_of_floats) { expect_two_pass_sum(random_floats(kCount), 1e-3); }
TEST(Reduction, sum_of_doubles) { expect_two_pass_sum(converted<double>(random_floats(kCount)), 1e-10); }

TEST(Reduction, dot_product_in_mixed_precision) {
    const auto x = random_floats(kCount, 1), y = random_floats(kCount, 2);
    DeviceArray<float> device_x(x), device_y(y);
    DeviceArray<double> result(1);
    RUN_KERNEL(dot_product<<<1, kReductionThreads>>>(device_x, device_y, kCount, result));
    long double expected = 0;
    for (int i = 0; i < kCount; ++i) expected += static_cast<double>(x[i]) * y[i];
    EXPECT_NEAR(result.read()[0], expected, 1e-10);
}

TEST(Reduction, argmax_takes_the_first_of_ties) {
    const auto values = random_ints(kCount, -5000, 5000);
    DeviceArray<int> input(values), result(1);
    RUN_KERNEL(first_argmax<<<1, kReductionThreads>>>(input, kCount, result));
    EXPECT_EQ(result.read()[0], std::max_element(values.begin(), values.end()) - values.begin());
}

TEST(Reduction, single_pass_with_a_fence) {
    const auto values = random_ints(kCount, -1000, 1000);
    DeviceArray<int> input(values), sums(kBlocks), result(1);
    DeviceArray<unsigned> finished(1, 0);
    RUN_KERNEL(single_pass_sum<<<kBlocks, kReductionThreads>>>(input, kCount, sums, finished, result));
    EXPECT_EQ(result.read()[0], std::accumulate(values.begin(), values.end(), 0));
}
