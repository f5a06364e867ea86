# Does this header, with all that it includes, get through the preprocessor?

for header in cuda_bf16.h cuda_fp8.h cuda_fp4.h texture_fetch_functions.h \
    cuda/ptx cuda/std/span cuda/std/numbers cuda/std/string_view; do
    echo "#include <$header>" > "$scratch/probe.cu"
    (cd "$scratch" && probe "$header" compile -std=c++17 -arch=sm_80 -E probe.cu)
done
