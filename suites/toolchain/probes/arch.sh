# Does a kernel compile all the way to a cubin for this target?

for target in 50 60 70 75 80 86 89 90 90a 100 100f 103 110 120 121; do
    probe "sm_$target" compile_bare -gencode "arch=compute_$target,code=sm_$target" -cubin sources/minimal.cu
done
