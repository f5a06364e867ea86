// Ends a test when a call to the runtime or to a library fails.
#pragma once

#include <cuda_runtime_api.h>
#include <gtest/gtest.h>

struct ErrorWords {
    const char* name;
    const char* text;  // Null where the library has none.
};

// Each library's folder adds an overload for its own status type.
ErrorWords describe(cudaError_t status);

// Unlike ASSERT_*, this ends the test from inside helpers and constructors too.
[[noreturn]] void fail_call(const char* call, int status, ErrorWords words, const char* file, int line);

template <class Status>
void check(Status status, const char* call, const char* file, int line) {
    if (status != 0) fail_call(call, status, describe(status), file, line);
}

#define CHECK(...) check((__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)

// For libraries that cannot name their own statuses.
#define NAME_STATUS(status) \
    case status:            \
        return { #status, nullptr }

// 90 for sm_90.
int compute_capability();

// A library handle that is released even when a test ends early.
template <class Handle, auto Destroy>
struct Owned {
    Owned() = default;
    Owned(const Owned&) = delete;
    Owned& operator=(const Owned&) = delete;
    ~Owned() {
        if (handle) Destroy(handle);
    }
    operator Handle() const { return handle; }

    Handle handle{};
};
