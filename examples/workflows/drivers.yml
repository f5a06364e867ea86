# Runs each cell of matrix.yaml on a runner with that cell's driver, then merges the results into one report.
# The matrix needs a `driver` axis, such as `driver: [535, 580]`, and each runner the labels `gpu` and `driver-535`.
# One line needs an edit: see EDIT below.
name: GPU tests by driver

on:
  push:
    branches: [main, master]
  pull_request:
    types: [opened, synchronize, reopened, labeled]
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

env:
  MATRIX: matrix.yaml

jobs:
  plan:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    outputs:
      cells: ${{ steps.plan.outputs.cells }}
    steps:
      - &checkout
        uses: actions/checkout@v5
        with:
          persist-credentials: false
          submodules: recursive

      # EDIT: where your copy of orchestrate is, as OWNER/REPOSITORY@REF or as ./PATH in this repository.
      - uses: &orchestrate OWNER/orchestrate@main
        with:
          install-only: true

      - id: plan
        run: |
          cells=$(orchestrate plan "$MATRIX" --format github)
          echo "cells=$cells" >> "$GITHUB_OUTPUT"

  test:
    name: ${{ matrix.id }}
    needs: plan
    # A fork's code runs only at the moment a maintainer adds the label `gpu-tests`, never on a later push.
    # A fork can edit this file, so also require approval for outside contributors in the repository's settings.
    if: >-
      github.event_name != 'pull_request'
      || github.event.pull_request.head.repo.full_name == github.repository
      || (github.event.action == 'labeled' && github.event.label.name == 'gpu-tests')
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.cells) }}
    runs-on: [self-hosted, linux, "${{ vars.GPU_RUNNER_LABEL || 'gpu' }}", "driver-${{ matrix.driver }}"]
    timeout-minutes: 180
    steps:
      - *checkout

      - uses: *orchestrate
        with:
          matrix: ${{ env.MATRIX }}
          cell: ${{ matrix.id }}
          out: ${{ runner.temp }}/report
          engine: docker
          gpus: all
          incompatible: fail
          cache: ${{ github.event_name == 'pull_request' && 'readonly' || 'readwrite' }}

      - uses: actions/upload-artifact@v6
        if: always()
        with:
          name: cell-${{ matrix.id }}
          path: ${{ runner.temp }}/report
          overwrite: true

  # Make this the required check. A cell that was skipped, cancelled or lost is missing from the merge, and fails it.
  report:
    needs: test
    if: always()
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - *checkout

      - uses: *orchestrate
        with:
          install-only: true

      - uses: actions/download-artifact@v7
        with:
          pattern: cell-*
          path: ${{ runner.temp }}/cells

      - id: merge
        run: |
          reported=()
          if [ -d "$RUNNER_TEMP/cells" ]; then reported=("$RUNNER_TEMP/cells"); fi
          orchestrate plan "$MATRIX" --format json > "$RUNNER_TEMP/plan.json"
          exec orchestrate merge "${reported[@]}" --expect "$RUNNER_TEMP/plan.json" --out "$RUNNER_TEMP/report"

      - uses: actions/upload-artifact@v6
        if: always()
        with:
          name: report
          path: ${{ runner.temp }}/report
          overwrite: true
