#include "device/warp.cuh"
#include "support/testing.h"

namespace {

const std::vector<int> kValues = random_ints(32, 5, 20);

template <class Reference>
void expect_lanes(void (*kernel)(int*), Reference value_of_lane) {
    DeviceArray<int> data(kValues);
    RUN_KERNEL(kernel<<<1, 32>>>(data));
    EXPECT_TRUE(matches(data.read(), tabulate(32, value_of_lane)));
}

template <class Predicate>
int lanes_where(Predicate holds) {
    unsigned mask = 0;
    for (int lane = 0; lane < 32; ++lane)
        if (holds(kValues[lane])) mask |= 1u << lane;
    return static_cast<int>(mask);
}

int sum_through(int lane) { return std::accumulate(kValues.begin(), kValues.begin() + lane + 1, 0); }
bool is_odd(int value) { return value % 2 != 0; }

}  // namespace

TEST(Warp, shuffle_broadcast) {
    expect_lanes(broadcast_lane_five, [](int) { return kValues[5]; });
}

TEST(Warp, shuffle_down_stops_at_group_edges) {
    expect_lanes(shift_down_in_groups_of_eight, [](int lane) { return kValues[lane % 8 + 3 < 8 ? lane + 3 : lane]; });
}

TEST(Warp, shuffle_xor_sum) {
    expect_lanes(butterfly_sum, [](int) { return sum_through(31); });
}

TEST(Warp, shuffle_up_scan) { expect_lanes(warp_prefix_sum, sum_through); }

TEST(Warp, ballot) {
    expect_lanes(ballot_of_odd_values, [](int) { return lanes_where(is_odd); });
}

TEST(Warp, any_and_all) {
    expect_lanes(vote_on_thresholds, [](int threshold) {
        const int below = lanes_where([=](int value) { return value < threshold; });
        return (below != 0) + 2 * (below == -1);
    });
}

TEST(Warp, shuffle_in_a_divergent_branch) {
    const int first_odd = *std::find_if(kValues.begin(), kValues.end(), is_odd);
    expect_lanes(first_odd_value_to_odd_lanes,
                 [=](int lane) { return is_odd(kValues[lane]) ? first_odd : kValues[lane]; });
}

TEST(Warp, match_any) {
    SKIP_BELOW_ARCH(70, lanes_with_equal_values);
    expect_lanes(lanes_with_equal_values,
                 [](int lane) { return lanes_where([=](int value) { return value == kValues[lane]; }); });
}

TEST(Warp, reduce_add) {
    SKIP_BELOW_ARCH(80, hardware_warp_sum);
    expect_lanes(hardware_warp_sum, [](int) { return sum_through(31); });
}
