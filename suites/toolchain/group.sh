#!/bin/sh
# Usage: group.sh WORK GROUP. Runs probes/GROUP.sh and leaves its test cases in WORK/GROUP.xml.
set -eu

work=$1
group=$2
scratch=$work/$group
mkdir "$scratch"

. ./junit.sh

# compile NVCC_ARGUMENT...
compile() {
    LC_ALL=C nvcc "$@" -o "$scratch/output" > "$scratch/log" 2>&1 < /dev/null
}

# Parsing cuda_runtime.h is most of the cost of a small compilation; defining its guard leaves it out.
compile_bare() {
    compile -D__CUDA_RUNTIME_H__ "$@"
}

passed() {
    echo "accepted $group.$1"
    junit_pass "$group" "$1" >> "$work/$group.xml"
}

# probe NAME COMMAND...
probe() {
    probe_name=$1
    shift
    if "$@"; then
        passed "$probe_name"
    else
        echo "REJECTED $group.$probe_name"
        junit_failure "$group" "$probe_name" "$scratch/log" >> "$work/$group.xml"
    fi
}

. "./probes/$group.sh"
