#include "support/values.h"

#include <algorithm>
#include <cmath>
#include <random>

std::vector<unsigned> random_bits(int count, unsigned seed) {
    std::mt19937 generator(seed);
    return tabulate(count, [&](int) { return static_cast<unsigned>(generator()); });
}

std::vector<int> random_ints(int count, int low, int high, unsigned seed) {
    const auto bits = random_bits(count, seed);
    return tabulate(count, [&](int i) { return low + static_cast<int>(bits[i] % (high - low + 1)); });
}

std::vector<float> random_floats(int count, unsigned seed) {
    const auto bits = random_bits(count, seed);
    return tabulate(count, [&](int i) { return static_cast<float>(bits[i] / 2147483648.0 - 1); });
}

testing::AssertionResult compare(const std::vector<long double>& actual, const std::vector<long double>& expected,
                                 double tolerance) {
    if (actual.size() != expected.size())
        return testing::AssertionFailure() << "got " << actual.size() << " values, expected " << expected.size();
    size_t wrong = 0, first = 0;
    for (size_t i = 0; i < actual.size(); ++i) {
        const bool close = std::abs(actual[i] - expected[i]) <= tolerance * std::max(1.0L, std::abs(expected[i]));
        if (!close && wrong++ == 0) first = i;
    }
    if (wrong == 0) return testing::AssertionSuccess();
    return testing::AssertionFailure() << wrong << " of " << actual.size() << " values are wrong; at index " << first
                                       << " got " << actual[first] << ", expected " << expected[first];
}
