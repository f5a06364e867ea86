# Does device code compile with a feature of this standard? nvcc only warns when it ignores -std.

for year in 11 14 17 20; do
    probe "c++$year" compile_bare "-std=c++$year" "-DSTANDARD=$year" -ptx sources/standards.cu
done
