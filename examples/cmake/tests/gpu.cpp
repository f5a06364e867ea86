#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "histogram.h"

TEST(GpuHistogram, matches_the_host) {
  std::mt19937 engine(1);
  std::normal_distribution<float> normal;
  std::vector<float> values(1'000'003);
  for (float& value : values) value = normal(engine);
  const Bins bins{-2, 2, 64};
  EXPECT_EQ(histogram_on_gpu(values, bins), histogram_on_host(values, bins));
}

TEST(GpuHistogram, loses_no_count_when_all_threads_hit_one_bin) {
  EXPECT_EQ(histogram_on_gpu(std::vector<float>(100'000, 3), {0, 4, 2}), (std::vector<unsigned>{0, 100'000}));
}

TEST(GpuHistogram, leaves_out_nan_and_infinity) {
  EXPECT_EQ(histogram_on_gpu({NAN, INFINITY, -INFINITY, 1}, {0, 4, 2}), (std::vector<unsigned>{1, 0}));
}
