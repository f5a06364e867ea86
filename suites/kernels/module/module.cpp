#include "module/module.h"

#include <dlfcn.h>

#include <cstdint>
#include <stdexcept>

#include "support/check.h"

// Two steps, because cuda.h renames some functions by macro (cuModuleGetGlobal_v2).
#define QUOTED(name) #name
#define DRIVER(function) reinterpret_cast<decltype(&function)>(driver_symbol(QUOTED(function)))
#define DRIVER_CHECK(function, ...) \
    check_driver(DRIVER(function)(__VA_ARGS__), #function "(" #__VA_ARGS__ ")", __LINE__)

namespace {

void* driver_symbol(const char* name) {
    void* library = dlopen("libcuda.so.1", RTLD_NOW);
    void* symbol = library ? dlsym(library, name) : nullptr;
    if (!symbol) throw std::runtime_error(dlerror());
    return symbol;
}

void check_driver(CUresult status, const char* call, int line) {
    if (status == CUDA_SUCCESS) return;
    const char *name = nullptr, *text = nullptr;
    DRIVER(cuGetErrorName)(status, &name);
    DRIVER(cuGetErrorString)(status, &text);
    fail_call(call, name, status, text, __FILE__, line);
}

void make_context_current() { CUDA_CHECK(cudaFree(nullptr)); }

}  // namespace

Module::Module(const void* image) {
    make_context_current();
    DRIVER_CHECK(cuModuleLoadData, &module_, image);
}

Module::Module(const void* image, CUjit_option option, unsigned value) {
    make_context_current();
    void* option_value = reinterpret_cast<void*>(static_cast<std::uintptr_t>(value));
    DRIVER_CHECK(cuModuleLoadDataEx, &module_, image, 1, &option, &option_value);
}

Module::~Module() { DRIVER(cuModuleUnload)(module_); }

void Module::write_global(const char* name, const std::vector<int>& values) const {
    CUdeviceptr address = 0;
    size_t bytes = 0;
    DRIVER_CHECK(cuModuleGetGlobal, &address, &bytes, module_, name);
    ASSERT_EQ(bytes, values.size() * sizeof(int));
    DRIVER_CHECK(cuMemcpyHtoD, address, values.data(), bytes);
}

void Module::run(const char* kernel, int blocks, int threads, int* values, int factor) const {
    CUfunction function = nullptr;
    void* arguments[] = {&values, &factor};
    DRIVER_CHECK(cuModuleGetFunction, &function, module_, kernel);
    DRIVER_CHECK(cuLaunchKernel, function, blocks, 1, 1, threads, 1, 1, 0, nullptr, arguments, nullptr);
    CUDA_CHECK(cudaDeviceSynchronize());
}
