# For .github/workflows/. Set the repository variable OFFCPU_REC_URL to a git URL of offcpu-rec,
# put budget.txt in your repository, and replace `make test`.
name: test
on: [push, pull_request]
permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4

      - id: recorder
        uses: actions/cache@v4
        with:
          path: ~/offcpu-rec
          key: offcpu-rec-${{ runner.arch }}-1 # raise the number to build a newer one
      - name: Build offcpu-rec
        if: steps.recorder.outputs.cache-hit != 'true'
        env:
          URL: ${{ vars.OFFCPU_REC_URL }}
        run: |
          git clone --depth 1 "$URL" "$RUNNER_TEMP/source"
          "$RUNNER_TEMP/source/scripts/setup"
          make -s -C "$RUNNER_TEMP/source" -j"$(nproc)" static
          install -s "$RUNNER_TEMP/source/build/static/offcpu-rec" ~/offcpu-rec
      - name: Install offcpu-rec
        run: sudo install ~/offcpu-rec /usr/local/bin

      # Only the recorder is root: setpriv hands the tests back to the runner's user.
      - name: Test
        run: |
          sudo -E env "PATH=$PATH" offcpu-rec --best-effort -- \
            setpriv --reuid="$(id -u)" --regid="$(id -g)" --init-groups \
            make test

      - name: Report the waits
        if: ${{ !cancelled() && hashFiles('perf.data') != '' }}
        run: |
          offcpu-rec report -f markdown >>"$GITHUB_STEP_SUMMARY"
          offcpu-rec report -f html -o waits.html
          offcpu-rec archive -o waits.tar.zst
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() && hashFiles('perf.data') != '' }}
        with:
          name: waits
          path: |
            waits.html
            waits.tar.zst

      - name: Check the budget
        if: hashFiles('perf.data') != ''
        run: offcpu-rec check --budget budget.txt
