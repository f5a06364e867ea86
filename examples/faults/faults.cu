// Small kernel tests, a few of which go wrong in the ways that take a whole process with them.
// TESTS sets their number. FAULTS lists which go wrong, as in "11=illegal 41=segfault 71=endless".
#include <gtest/gtest.h>

#include <csignal>
#include <cstdlib>
#include <string>

namespace {

constexpr int kThreads = 32;

__global__ void fill(int* out, int value) { out[threadIdx.x] = value + threadIdx.x; }

__global__ void wait_for(volatile int* flag, int value) {
  while (*flag != value) {
  }
}

__global__ void spin() {
  while (clock64() >= 0) {
  }
}

struct Fill : testing::Test {
  Fill(int number, std::string fault) : number(number), fault(fault) {}

  void TestBody() override {
    int* device = nullptr;
    cudaError_t status = cudaMalloc(&device, kThreads * sizeof(int));
    ASSERT_EQ(status, cudaSuccess) << cudaGetErrorString(status);
    fill<<<1, kThreads>>>(device, number);
    if (fault == "illegal") fill<<<1, kThreads>>>(nullptr, number);
    if (fault == "segfault") std::raise(SIGSEGV);
    if (fault == "abort") std::abort();
    if (fault == "endless") wait_for<<<1, 1>>>(device, -1);
    // One element too far lands in the allocation's padding, so only memcheck sees it.
    if (fault == "overrun") fill<<<1, kThreads + 1>>>(device, number);
    int host[kThreads];
    status = cudaMemcpy(host, device, sizeof host, cudaMemcpyDeviceToHost);
    ASSERT_EQ(status, cudaSuccess) << cudaGetErrorString(status);
    for (int i = 0; i < kThreads; ++i) EXPECT_EQ(host[i], number + i);
    cudaFree(device);
    // Nothing waits for these, so it is the next test that meets them.
    if (fault == "unsynchronised") fill<<<1, kThreads>>>(nullptr, number);
    if (fault == "left_running") spin<<<1, 1>>>();
  }

  int number;
  std::string fault;
};

std::string fault_of(int number) {
  const char* listed = std::getenv("FAULTS");
  std::string faults = std::string(" ") + (listed ? listed : "") + " ", key = " " + std::to_string(number) + "=";
  size_t start = faults.find(key);
  if (start == std::string::npos) return "";
  start += key.size();
  return faults.substr(start, faults.find(' ', start) - start);
}

}  // namespace

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  const char* tests = std::getenv("TESTS");
  for (int number = 1; number <= (tests ? std::atoi(tests) : 100); ++number) {
    testing::RegisterTest("Fill", ("test" + std::to_string(number)).c_str(), nullptr, nullptr, __FILE__, __LINE__,
                          [=]() -> Fill* { return new Fill(number, fault_of(number)); });
  }
  return RUN_ALL_TESTS();
}
