name: orchestrate
description: Run CUDA test suites across toolkits, and report what breaks where, and why.

inputs:
  matrix:
    description: The matrix file.
    default: matrix.yaml
  out:
    description: The run folder. The default is emptied by the runner after each job.
    default: ${{ runner.temp }}/orchestrate-report
  engine:
    description: docker, local, auto or kubernetes. Overrides the matrix file.
    default: docker
  gpus:
    description: As for `docker run --gpus`, or none, or auto. Overrides the matrix file.
    default: all
  incompatible:
    description: fail or skip, for a cell that this driver or GPU cannot run. Overrides the matrix file.
    default: fail
  only:
    description: AXIS=VALUE filters, one a line.
  cell:
    description: Ids of the cells to run, one a line.
  suite:
    description: Names of the suites to run, one a line.
  baseline:
    description: An earlier run folder to compare with.
  fail-on:
    description: any, or regression to fail only on what is worse than the baseline.
  cache:
    description: readwrite, readonly or off. By default pull requests only read the compiler cache.
    default: ${{ startsWith(github.event_name, 'pull_request') && 'readonly' || 'readwrite' }}
  cache-scope:
    description: A name that keeps this project's compiler cache apart.
  registry:
    description: A repository that holds images from `orchestrate build --push`.
  arguments:
    description: Further arguments for `orchestrate run`, one a line, without shell quoting.
  install-only:
    description: true only puts `orchestrate` on the PATH, for later steps.
    default: "false"

outputs:
  verdict:
    description: passed, partial, tolerated, failed, incomplete or interrupted.
    value: ${{ steps.run.outputs.verdict }}
  exit-code:
    description: The exit code that the results call for.
    value: ${{ steps.run.outputs.exit-code }}
  passed-toolkits:
    description: A JSON list of the toolkits where everything ran and passed.
    value: ${{ steps.run.outputs.passed-toolkits }}
  failed-cells:
    description: A JSON list of the ids of cells with a failure, a build failure or an error.
    value: ${{ steps.run.outputs.failed-cells }}
  report:
    description: The path of report.html.
    value: ${{ steps.run.outputs.report }}

# There is no upload step here: once a job is cancelled, so are all the remaining steps of a composite action.
runs:
  using: composite
  steps:
    - uses: astral-sh/setup-uv@v7
      with:
        version: latest
        enable-cache: false
        ignore-empty-workdir: true

    - id: install
      name: Install orchestrate
      shell: bash
      env:
        SOURCE: ${{ github.action_path }}
      run: |
        export UV_TOOL_DIR="$RUNNER_TEMP/orchestrate-tool" UV_TOOL_BIN_DIR="$RUNNER_TEMP/orchestrate-bin"
        uv tool install --quiet --python '>=3.11' --reinstall-package cuda-orchestrate "$SOURCE"
        echo "$UV_TOOL_BIN_DIR" >> "$GITHUB_PATH"

    - id: run
      name: Run the matrix
      if: inputs.install-only != 'true'
      shell: bash
      # Inputs travel as variables, so that none is ever read as shell code.
      env:
        INPUT_MATRIX: ${{ inputs.matrix }}
        INPUT_OUT: ${{ inputs.out }}
        INPUT_ENGINE: ${{ inputs.engine }}
        INPUT_GPUS: ${{ inputs.gpus }}
        INPUT_INCOMPATIBLE: ${{ inputs.incompatible }}
        INPUT_ONLY: ${{ inputs.only }}
        INPUT_CELL: ${{ inputs.cell }}
        INPUT_SUITE: ${{ inputs.suite }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_CACHE: ${{ inputs.cache }}
        INPUT_CACHE_SCOPE: ${{ inputs.cache-scope }}
        INPUT_REGISTRY: ${{ inputs.registry }}
        INPUT_ARGUMENTS: ${{ inputs.arguments }}
      run: |
        arguments=()
        each_line() {
          while read -r line; do
            if [ -n "$line" ]; then arguments+=("$1$line"); fi
          done <<< "$2"
        }
        each_line --out= "$INPUT_OUT"
        # An input that is set to nothing must not hand the choice back to the matrix file.
        each_line --engine= "${INPUT_ENGINE:-docker}"
        each_line --gpus= "${INPUT_GPUS:-all}"
        each_line --incompatible= "${INPUT_INCOMPATIBLE:-fail}"
        each_line --only= "$INPUT_ONLY"
        each_line --cell= "$INPUT_CELL"
        each_line --suite= "$INPUT_SUITE"
        each_line --baseline= "$INPUT_BASELINE"
        each_line --fail-on= "$INPUT_FAIL_ON"
        each_line --cache= "$INPUT_CACHE"
        each_line --cache-scope= "$INPUT_CACHE_SCOPE"
        each_line --registry= "$INPUT_REGISTRY"
        each_line "" "$INPUT_ARGUMENTS"
        # The runner signals only the step's first process, so the shell must give way.
        exec orchestrate run "${arguments[@]}" -- "$INPUT_MATRIX"
