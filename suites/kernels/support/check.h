// Ends a test when a CUDA call fails, or when the GPU lacks a feature.
#pragma once

#include <cuda_runtime.h>
#include <gtest/gtest.h>

// Unlike ASSERT_*, these end the test from inside helpers and constructors too.
[[noreturn]] void fail_call(const char* call, const char* error_name, int error_number, const char* error_text,
                            const char* file, int line);
void check_cuda(cudaError_t status, const char* call, const char* file, int line);

#define CUDA_CHECK(...) check_cuda((__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)

// Waits for a <<<>>> launch, so that a fault is reported at the launch that caused it.
#define RUN_KERNEL(...)                                                        \
    do {                                                                       \
        __VA_ARGS__;                                                           \
        check_cuda(cudaGetLastError(), #__VA_ARGS__, __FILE__, __LINE__);      \
        check_cuda(cudaDeviceSynchronize(), #__VA_ARGS__, __FILE__, __LINE__); \
    } while (false)

// Both fail the test where there is no GPU, so the skips below cannot hide that.
int device_attribute(cudaDeviceAttr attribute);
int compiled_arch(const void* kernel);

#define SKIP_WITHOUT(attribute, feature) \
    if (!device_attribute(attribute)) GTEST_SKIP() << "this GPU or driver has no " feature

// Asks about the kernel and not the GPU: code built for an older target lacks the feature on any GPU.
#define SKIP_BELOW_ARCH(needed, kernel)                                                 \
    if (int arch = compiled_arch(reinterpret_cast<const void*>(kernel)); arch < needed) \
    GTEST_SKIP() << #kernel " needs sm_" #needed "; the code on this GPU was built for sm_" << arch
