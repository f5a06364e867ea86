# Does this use of the runtime API compile? Each is host code, which is far cheaper to compile.

uses() {
    printf '#include <cuda_runtime_api.h>\nvoid probe() { %s; }\n' "$2" > "$scratch/probe.cpp"
    (cd "$scratch" && probe "$1" compile -c probe.cpp)
}

for function in cudaMallocAsync cudaLaunchKernelExC cudaGraphConditionalHandleCreate cudaLibraryLoadData \
    cudaMemcpyBatchAsync cudaLogsCurrent cudaGreenCtxCreate cudaThreadSynchronize; do
    uses "$function" "(void)&$function"
done

# Names that stayed while their shape changed.
uses cudaDeviceProp_clockRate '(void)cudaDeviceProp().clockRate'
uses cudaMemAdvise_with_device_number 'cudaMemAdvise(0, 0, cudaMemAdviseSetReadMostly, 0)'
