#!/bin/sh
# Asks the nvcc on PATH what it accepts, and writes the answers as JUnit into $RESULTS_DIR.
# A rejected probe is a failed test; the exit status says only whether the report was written.
set -eu

mkdir -p "${RESULTS_DIR:?must name the folder for the report}"
report=$(cd "$RESULTS_DIR" && pwd)/toolchain.xml
cd "$(dirname "$0")"

# Without a working compiler, every probe would fail for a reason that is not its own.
nvcc --version

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 130' INT
trap 'exit 143' TERM

. ./junit.sh

# Slowest first, so that the jobs end together.
groups="kernel header arch api standard"
printf '%s\n' $groups | xargs -n 1 -P "${JOBS:-1}" sh group.sh "$work"

for group in $groups; do cat "$work/$group.xml"; done > "$work/cases"
junit_report toolchain "$work/cases" > "$report"
