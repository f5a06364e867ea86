#include "nvrtc/launch.h"

#include <cuda.h>
#include <dlfcn.h>

#include <stdexcept>

#include "support/check.h"

// libcuda is opened at run time, so building needs no driver and no stub.
#define DRIVER(function) reinterpret_cast<decltype(&function)>(driver_symbol(#function))

static void* driver_symbol(const char* name) {
    void* library = dlopen("libcuda.so.1", RTLD_NOW);
    void* symbol = library ? dlsym(library, name) : nullptr;
    if (!symbol) throw std::runtime_error(dlerror());
    return symbol;
}

static void unload(CUmodule module) { DRIVER(cuModuleUnload)(module); }

ErrorWords describe(CUresult status) {
    ErrorWords words{};
    DRIVER(cuGetErrorName)(status, &words.name);
    DRIVER(cuGetErrorString)(status, &words.text);
    return words;
}

void load_and_run(const std::string& image, const char* kernel, int threads, void* values) {
    CHECK(cudaFree(nullptr));  // Makes the runtime's context current for the driver.
    Owned<CUmodule, unload> module;
    CUfunction function = nullptr;
    void* arguments[] = {&values};
    CHECK(DRIVER(cuModuleLoadData)(&module.handle, image.data()));
    CHECK(DRIVER(cuModuleGetFunction)(&function, module, kernel));
    CHECK(DRIVER(cuLaunchKernel)(function, 1, 1, 1, threads, 1, 1, 0, nullptr, arguments, nullptr));
    CHECK(cudaDeviceSynchronize());
}
