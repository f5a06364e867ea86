# Does each file of device code in the kernels suite compile to a cubin, for the first target in CUDAARCHS?

target=${CUDAARCHS:-80}
target=${target%%[;-]*}

compile_kernels() {
    for file; do echo "#include \"$file\""; done > "$scratch/kernels.cu"
    compile -std=c++17 -I../kernels -gencode "arch=compute_$target,code=sm_$target" -cubin "$scratch/kernels.cu"
}

files=$(cd ../kernels && grep -l __global__ device/*.cuh)

# All at once is several times cheaper. One at a time is needed only to find who is at fault.
if compile_kernels $files; then
    for file in $files; do passed "$(basename "$file" .cuh)"; done
else
    for file in $files; do probe "$(basename "$file" .cuh)" compile_kernels "$file"; done
fi
