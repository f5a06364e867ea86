#include <nvrtc.h>

#include "nvrtc/launch.h"
#include "support/device.h"

ErrorWords describe(nvrtcResult status) { return {nvrtcGetErrorString(status), nullptr}; }

namespace {

constexpr int kThreads = 128;
constexpr char kSource[] = R"(
    template <class T>
    __global__ void polynomial(T* values) {
        const T x = values[threadIdx.x];
        if constexpr (sizeof(T) >= 4) values[threadIdx.x] = x * x + COEFFICIENT * x;
    }
)";

void destroy(nvrtcProgram program) { nvrtcDestroyProgram(&program); }

struct Program : Owned<nvrtcProgram, destroy> {
    explicit Program(const char* kernel) {
        CHECK(nvrtcCreateProgram(&handle, kSource, "polynomial.cu", 0, nullptr, nullptr));
        CHECK(nvrtcAddNameExpression(handle, kernel));
    }

    nvrtcResult compile(const std::string& target, const char* definition) const {
        const std::string architecture = "--gpu-architecture=" + target;
        const char* options[] = {"--std=c++17", architecture.c_str(), definition};
        return nvrtcCompileProgram(handle, 3, options);
    }

    std::string fetch(nvrtcResult (*get_size)(nvrtcProgram, size_t*), nvrtcResult (*get)(nvrtcProgram, char*)) const {
        size_t size = 0;
        CHECK(get_size(handle, &size));
        std::string content(size, '\0');
        CHECK(get(handle, content.data()));
        return content;
    }

    std::string log() const { return fetch(nvrtcGetProgramLogSize, nvrtcGetProgramLog).c_str(); }
};

// The newest target that NVRTC knows and this GPU can run.
int best_target() {
    const int gpu = compute_capability();
    int count = 0, best = 0;
    CHECK(nvrtcGetNumSupportedArchs(&count));
    std::vector<int> targets(count);
    CHECK(nvrtcGetSupportedArchs(targets.data()));
    for (int target : targets)
        if (target <= gpu && target > best) best = target;
    return best;
}

enum class Form { kCubin, kPtx };

void expect_polynomial(Scalar scalar, Form form) {
    const char* kernel = scalar.type == CUDA_R_32F ? "polynomial<float>" : "polynomial<double>";
    const std::string target = (form == Form::kCubin ? "sm_" : "compute_") + std::to_string(best_target());
    Program program(kernel);
    ASSERT_EQ(program.compile(target, "-DCOEFFICIENT=3"), NVRTC_SUCCESS) << program.log();
    const char* mangled = nullptr;
    CHECK(nvrtcGetLoweredName(program, kernel, &mangled));
    const std::string image = form == Form::kCubin ? program.fetch(nvrtcGetCUBINSize, nvrtcGetCUBIN)
                                                   : program.fetch(nvrtcGetPTXSize, nvrtcGetPTX);

    const Matrix x = random_matrix(scalar, kThreads, 1);
    DeviceMatrix values(scalar, x);
    load_and_run(image, mangled, kThreads, values);
    EXPECT_TRUE(values.matches(diagonal(x) * x + 3.0 * x));
}

struct Nvrtc : ScalarTest {};

}  // namespace

FOR_SCALARS(Nvrtc, kFloat32, kFloat64);

TEST_P(Nvrtc, template_to_cubin) {
    if (best_target() / 10 != compute_capability() / 10) GTEST_SKIP() << "this NVRTC has no cubin target for this GPU";
    expect_polynomial(scalar, Form::kCubin);
}

// Fails with error 222 where the toolkit is newer than the driver.
TEST(NvrtcPtxLoading, kernel) { expect_polynomial(kFloat32, Form::kPtx); }

TEST(NvrtcDiagnostics, log_names_the_mistake) {
    Program program("polynomial<float>");
    EXPECT_EQ(program.compile("compute_" + std::to_string(best_target()), "-DCOEFFICIENT=undeclared_name"),
              NVRTC_ERROR_COMPILATION);
    EXPECT_PRED_FORMAT2(testing::IsSubstring, "undeclared_name", program.log());
}
