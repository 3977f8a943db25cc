# For .github/workflows/. Replace OWNER with the account that has offcpu-rec, and `make test`.
name: test
on: [push, pull_request]
permissions:
  contents: read
  actions: read # for the main branch's recordings

jobs:
  test:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: OWNER/offcpu-rec@main
        with:
          run: make test
          timeout: 20m
          budgets: |
            fsync = 20s
