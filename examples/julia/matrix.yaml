matrix:
  cuda: [12.4, 12.9, 13.0]

image: julia:1.11  # CUDA.jl downloads the toolkit itself

env:
  JULIA_PROJECT: /opt/julia-project
  JULIA_DEPOT_PATH: "/opt/julia-depot:"  # the colon keeps Julia's own precompiled libraries

# This is the preference that CUDA.set_runtime_version! writes. It comes first because setup has no GPU,
# so CUDA.jl could not choose a toolkit to download and precompile for.
setup_files: [Project.toml]
setup:
  - mkdir -p "$JULIA_PROJECT" && cp Project.toml "$JULIA_PROJECT"
  - printf '[CUDA_Runtime_jll]\nversion = "%s"\n' "$MATRIX_CUDA" >"$JULIA_PROJECT/LocalPreferences.toml"
  - julia -e 'using Pkg; Pkg.instantiate(); Pkg.precompile()'

suites:
  stencil:
    run: RETESTITEMS_REPORT_LOCATION="$RESULTS_DIR" julia test/runtests.jl
    cuda_libraries: bundled  # a test checks that they are the cell's
    timeout: 20m
