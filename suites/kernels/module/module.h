#pragma once

#include <cuda.h>

#include <vector>

extern "C" const char loadable_cubins[], loadable_ptx[];

// Code loaded through the driver API. libcuda is opened at run time, so building needs no driver and no stub.
class Module {
public:
    explicit Module(const void* image);
    Module(const void* image, CUjit_option option, unsigned value);
    Module(const Module&) = delete;
    Module& operator=(const Module&) = delete;
    ~Module();

    void write_global(const char* name, const std::vector<int>& values) const;
    void run(const char* kernel, int blocks, int threads, int* values, int factor) const;

private:
    CUmodule module_ = nullptr;
};
