name: offcpu-rec
description: Runs a step, says where it waited, and fails it where it waits longer than it should.
inputs:
  run:
    description: The commands, as a step's `run` has them.
    required: true
  working-directory:
    description: Where they run.
    default: .
  timeout:
    description: Ends them after this long, such as 20m, and names what they hung on.
  options:
    description: More options for the recorder, such as -a.
  budgets:
    description: Limits on waiting, one a line, such as `fsync = 2s`.
  budget-file:
    description: A file of such limits.
  max-wall:
    description: A limit on the whole, such as 5m or +20%.
  noise:
    description: How much a wait may outgrow the baselines, such as 30%+200ms.
  baselines:
    description: How many of the main branch's last runs to compare with; 0 for none.
    default: "5"
  main-branch:
    description: The branch whose runs are the baselines.
    default: ${{ github.event.repository.default_branch || 'main' }}
  name:
    description: Tells this step's artifact from the others of the repository.
    default: ${{ github.job }}-${{ strategy.job-index }}
  token:
    description: Reads the main branch's artifacts.
    default: ${{ github.token }}
runs:
  using: composite
  steps:
    - id: where
      shell: bash
      run: |
        echo "bin=$RUNNER_TEMP/offcpu-rec/bin" >>"$GITHUB_OUTPUT"
        echo "results=$(mktemp -d -p "$RUNNER_TEMP")" >>"$GITHUB_OUTPUT"
        cd "$GITHUB_ACTION_PATH"
        echo "source=$(find Makefile bpf include src -type f | sort | xargs cat | sha1sum | cut -c 1-16)" >>"$GITHUB_OUTPUT"
    - uses: actions/cache@v5
      with:
        path: ${{ steps.where.outputs.bin }}
        key: offcpu-rec-${{ runner.arch }}-${{ steps.where.outputs.source }}
    - shell: bash
      env:
        OFFCPU_BIN: ${{ steps.where.outputs.bin }}
        OFFCPU_DIR: ${{ steps.where.outputs.results }}
        OFFCPU_ARTIFACT: offcpu-rec-${{ inputs.name }}
        OFFCPU_BASELINES: ${{ inputs.baselines }}
        OFFCPU_MAIN_BRANCH: ${{ inputs.main-branch }}
        OFFCPU_TOKEN: ${{ inputs.token }}
      run: |
        "$GITHUB_ACTION_PATH/packaging/ci/offcpu-ci" build
        "$GITHUB_ACTION_PATH/packaging/ci/offcpu-ci" fetch
    - id: step
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        OFFCPU_BIN: ${{ steps.where.outputs.bin }}
        OFFCPU_DIR: ${{ steps.where.outputs.results }}
        OFFCPU_RUN: ${{ inputs.run }}
        OFFCPU_OPTIONS: ${{ inputs.options }}
        OFFCPU_TIMEOUT: ${{ inputs.timeout }}
      run: exec "$GITHUB_ACTION_PATH/packaging/ci/offcpu-ci" run
    - if: always() && steps.step.outcome != 'skipped'
      shell: bash
      env:
        OFFCPU_BIN: ${{ steps.where.outputs.bin }}
        OFFCPU_DIR: ${{ steps.where.outputs.results }}
        OFFCPU_ARTIFACT: offcpu-rec-${{ inputs.name }}
      run: exec "$GITHUB_ACTION_PATH/packaging/ci/offcpu-ci" report
    - shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        OFFCPU_BIN: ${{ steps.where.outputs.bin }}
        OFFCPU_DIR: ${{ steps.where.outputs.results }}
        OFFCPU_BASELINES: ${{ inputs.baselines }}
        OFFCPU_MAIN_BRANCH: ${{ inputs.main-branch }}
        OFFCPU_BUDGETS: ${{ inputs.budgets }}
        OFFCPU_BUDGET_FILE: ${{ inputs.budget-file }}
        OFFCPU_MAX_WALL: ${{ inputs.max-wall }}
        OFFCPU_NOISE: ${{ inputs.noise }}
      run: exec "$GITHUB_ACTION_PATH/packaging/ci/offcpu-ci" gate
    - if: always() && steps.step.outcome != 'skipped'
      uses: actions/upload-artifact@v6
      with:
        name: offcpu-rec-${{ inputs.name }}
        path: ${{ steps.where.outputs.results }}
        if-no-files-found: ignore
        overwrite: true
