// Not linked in: the build embeds these as PTX and as cubins, and the tests load them through the driver.

__device__ int loadable_table[16];

extern "C" __global__ void loadable_affine(int* values, int factor) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    values[i] = values[i] * factor + i;
}

extern "C" __global__ void loadable_lookup(int* values, int factor) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    values[i] = loadable_table[values[i]] * factor;
}
