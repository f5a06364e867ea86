matrix:
  cuda: [12.4, 12.9, 13.0]

packages: [cmake, gtest]

# Both suites have the same build, so each cell compiles once.
suites:
  gpu: &ctest
    build: cmake -S . -B build -DCMAKE_BUILD_TYPE=Release && cmake --build build -j "$JOBS"
    workdir: build
    run: ctest -L gpu
    framework: ctest
    test_timeout: 60s
  host:
    <<: *ctest
    run: ctest -L host
    gpu: false
