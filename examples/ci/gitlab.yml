# For .gitlab-ci.yml. Replace GROUP with the group that has offcpu-rec, and `make test`.
include:
  - component: $CI_SERVER_FQDN/GROUP/offcpu-rec/offcpu-rec@main
    inputs:
      source: $CI_SERVER_URL/GROUP/offcpu-rec.git
      run: make test
      timeout: 20m
      budgets: |
        fsync = 20s

test:
  image: gcc:14
