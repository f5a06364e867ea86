# Runs matrix.yaml on a self-hosted runner that has the label `gpu`, Docker and the NVIDIA Container Toolkit.
# One line needs an edit: see EDIT below.
name: GPU tests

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

jobs:
  test:
    # A fork's code runs only at the moment a maintainer adds the label `gpu-tests`, never on a later push.
    # A fork can edit this file, so also require approval for outside contributors in the repository's settings.
    if: >-
      github.event_name != 'pull_request'
      || github.event.pull_request.head.repo.full_name == github.repository
      || (github.event.action == 'labeled' && github.event.label.name == 'gpu-tests')
    runs-on: [self-hosted, linux, "${{ vars.GPU_RUNNER_LABEL || 'gpu' }}"]
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
          submodules: recursive

      # EDIT: where your copy of orchestrate is, as OWNER/REPOSITORY@REF or as ./PATH in this repository.
      - uses: OWNER/orchestrate@main
        with:
          matrix: matrix.yaml
          out: ${{ runner.temp }}/report
          engine: docker
          gpus: all
          incompatible: fail
          cache: ${{ github.event_name == 'pull_request' && 'readonly' || 'readwrite' }}

      - uses: actions/upload-artifact@v6
        if: always()
        with:
          name: report
          path: ${{ runner.temp }}/report
          overwrite: true

  # Make this the required check: GitHub counts a skipped job as a success.
  verdict:
    needs: test
    if: always()
    runs-on: ubuntu-latest
    timeout-minutes: 5
    steps:
      - name: Fail unless the GPU tests ran and passed
        env:
          RESULT: ${{ needs.test.result }}
        run: |
          echo "GPU tests: $RESULT"
          if [ "$RESULT" = skipped ]; then echo "A maintainer can run a fork's code by adding the label gpu-tests."; fi
          [ "$RESULT" = success ]
