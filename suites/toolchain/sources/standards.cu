// Compiled without the CUDA headers, so __global__ is spelled out.

#if STANDARD >= 20
template <class T>
concept Addable = requires(T value) { value + value; };
static_assert(Addable<int>);
#endif

__attribute__((global)) void use_features(int* result) {
    *result = [](int value) { return value + 1; }(*result);
#if STANDARD >= 14
    *result = [step = 2](auto value) { return value + step; }(*result);
#endif
#if STANDARD >= 17
    static_assert(__cplusplus >= 201703L);
    const int pair[] = {1, 2};
    const auto [first, second] = pair;
    if constexpr (sizeof(first) == 4) *result += first + second;
#endif
}
