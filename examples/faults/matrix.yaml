# Meant to fail: it shows each fault landing on its own test.
matrix:
  cuda: [13.0]

packages: [gtest]

suites:
  faults: &faults
    build: nvcc -std=c++17 -lineinfo -arch=sm_"$CUDAARCHS" faults.cu -o faults -lgtest
    run: ./faults
    framework: gtest
    test_timeout: 10s
    env: {FAULTS: 11=illegal 41=segfault 71=endless}
  unsynchronised:
    <<: *faults
    env: {FAULTS: 57=unsynchronised}
  memcheck:
    <<: *faults
    sanitizer: memcheck
    env: {FAULTS: 23=overrun}
