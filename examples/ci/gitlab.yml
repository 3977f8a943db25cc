# For .gitlab-ci.yml. Set the variable OFFCPU_REC_URL to a git URL of offcpu-rec, put budget.txt in
# your repository, and replace `make test`. docs/ci.md has the capabilities that the runner needs.
stages: [build, test]

offcpu-rec:
  stage: build
  image: debian:12
  cache:
    key: offcpu-rec-1 # raise the number to build a newer one
    paths: [.tools/]
  script:
    - |
      if [ ! -x .tools/offcpu-rec ]; then
        apt-get update && apt-get install -y git
        git clone --depth 1 "$OFFCPU_REC_URL" /tmp/source
        /tmp/source/scripts/setup
        make -s -C /tmp/source -j"$(nproc)" static
        install -D -s /tmp/source/build/static/offcpu-rec .tools/offcpu-rec
      fi
  artifacts:
    paths: [.tools/]

test:
  stage: test
  script:
    - .tools/offcpu-rec --best-effort -- make test
    - |
      if [ -e perf.data ]; then
        .tools/offcpu-rec check --budget budget.txt -f junit -o budget.xml ||
          .tools/offcpu-rec check --budget budget.txt
      fi
  after_script:
    - |
      if [ -e perf.data ]; then
        .tools/offcpu-rec report -f html -o waits.html
        .tools/offcpu-rec archive -o waits.tar.zst
      fi
  artifacts:
    when: always
    expose_as: waits
    paths: [waits.html, waits.tar.zst]
    reports:
      junit: budget.xml
