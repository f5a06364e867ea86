#include <gtest/gtest.h>

#include <cmath>

#include "histogram.h"

TEST(Bins, include_low_and_exclude_high) {
  const Bins bins{0, 8, 4};
  EXPECT_EQ(bins.index_of(0), 0);
  EXPECT_EQ(bins.index_of(8), -1);
}

TEST(Bins, keep_a_value_that_rounds_up_to_high) { EXPECT_EQ((Bins{-1, 1, 4}.index_of(std::nextafter(1.f, 0.f))), 3); }

TEST(Bins, leave_out_nan) { EXPECT_EQ((Bins{0, 8, 4}.index_of(NAN)), -1); }

TEST(HostHistogram, counts_each_bin) {
  EXPECT_EQ(histogram_on_host({-1, 0, 1, 2, 7, 9}, {0, 8, 4}), (std::vector<unsigned>{2, 1, 0, 1}));
}
