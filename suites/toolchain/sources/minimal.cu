// Compiled without the CUDA headers, so __global__ is spelled out.
__attribute__((global)) void increment(float* value) { *value += 1; }
