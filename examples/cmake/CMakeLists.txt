cmake_minimum_required(VERSION 3.20)
# No architecture is named here: CMake takes it from CUDAARCHS, which orchestrate sets.
project(histogram LANGUAGES CXX CUDA)

find_package(GTest REQUIRED)

add_library(histogram src/histogram.cu)
target_include_directories(histogram PUBLIC src)
target_compile_features(histogram PUBLIC cxx_std_17 cuda_std_17)

enable_testing()
include(GoogleTest)
foreach(side host gpu)
  add_executable(${side}_tests tests/${side}.cpp)
  target_link_libraries(${side}_tests PRIVATE histogram GTest::gtest_main)
  gtest_discover_tests(${side}_tests DISCOVERY_MODE PRE_TEST PROPERTIES LABELS ${side})
endforeach()
