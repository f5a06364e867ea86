#include "device/scans.cuh"
#include "support/testing.h"

namespace {

void expect_inclusive_scan(int count) {
    auto values = random_ints(count, -100, 100);
    const int tiles = blocks_for(count, kScanThreads);
    DeviceArray<int> data(values), tile_totals(tiles), total(1);
    RUN_KERNEL(scan_tiles<<<tiles, kScanThreads>>>(data, count, tile_totals));
    RUN_KERNEL(scan_tiles<<<1, kScanThreads>>>(tile_totals, tiles, total));
    RUN_KERNEL(add_earlier_tiles<<<tiles, kScanThreads>>>(data, count, tile_totals));
    std::partial_sum(values.begin(), values.end(), values.begin());
    EXPECT_TRUE(matches(data.read(), values));
}

}  // namespace

TEST(Scan, inclusive_in_a_partial_block) { expect_inclusive_scan(77); }
TEST(Scan, inclusive_across_blocks) { expect_inclusive_scan(50021); }

TEST(Scan, exclusive_by_tree) {
    auto values = random_ints(kScanThreads, -100, 100);
    DeviceArray<int> data(values);
    RUN_KERNEL(exclusive_tree_scan<<<1, kScanThreads>>>(data));
    const auto sum_before = [&](int i) { return std::accumulate(values.begin(), values.begin() + i, 0); };
    EXPECT_TRUE(matches(data.read(), tabulate(kScanThreads, sum_before)));
}

TEST(Scan, running_maximum) {
    auto values = random_floats(kScanThreads);
    DeviceArray<float> data(values);
    RUN_KERNEL(running_maximum<<<1, kScanThreads>>>(data));
    for (int i = 1; i < kScanThreads; ++i) values[i] = std::max(values[i - 1], values[i]);
    EXPECT_TRUE(matches(data.read(), values));
}

TEST(Scan, segmented) {
    auto values = random_ints(kScanThreads, -100, 100);
    const auto starts = tabulate(kScanThreads, [](int i) -> int { return i % 37 == 0 || i % 50 == 0; });
    DeviceArray<int> data(values), device_starts(starts);
    RUN_KERNEL(segmented_scan<<<1, kScanThreads>>>(data, device_starts));
    for (int i = 1; i < kScanThreads; ++i)
        if (!starts[i]) values[i] += values[i - 1];
    EXPECT_TRUE(matches(data.read(), values));
}

TEST(Scan, compaction_keeps_order) {
    auto values = random_ints(kScanThreads, -100, 100);
    DeviceArray<int> input(values), kept(kScanThreads), kept_count(1);
    RUN_KERNEL(keep_positive<<<1, kScanThreads>>>(input, kept, kept_count));
    values.erase(std::remove_if(values.begin(), values.end(), [](int v) { return v <= 0; }), values.end());
    ASSERT_EQ(kept_count.read()[0], static_cast<int>(values.size()));
    auto actual = kept.read();
    actual.resize(values.size());
    EXPECT_TRUE(matches(actual, values));
}
