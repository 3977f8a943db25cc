# A job that is recorded, explained and gated. docs/ci.md has an example, and the capabilities that
# the runner needs.
spec:
  inputs:
    source:
      description: A git URL of offcpu-rec.
    ref:
      description: Its tag or branch.
      default: main
    run:
      description: The commands.
    name:
      description: The job's name. Give it an image, rules and the like under that name.
      default: test
    stage:
      default: test
    timeout:
      description: Ends the commands after this long, such as 20m, and names what they hung on.
      default: ""
    options:
      description: More options for the recorder, such as -a.
      default: ""
    budgets:
      description: Limits on waiting, one a line, such as `fsync = 2s`.
      default: ""
    budget-file:
      description: A file of such limits.
      default: ""
    max-wall:
      description: A limit on the whole, such as 5m or +20%.
      default: ""
    noise:
      description: How much a wait may outgrow the baselines, such as 30%+200ms.
      default: ""
    baselines:
      description: How many of the main branch's last runs to compare with; 0 for none.
      default: "5"
---
"$[[ inputs.name ]]:offcpu-rec":
  stage: .pre
  image: debian:12
  inherit:
    default: false
  variables:
    OFFCPU_BIN: $CI_PROJECT_DIR/.offcpu-rec
    OFFCPU_DIR: $CI_PROJECT_DIR/offcpu-rec
    OFFCPU_ARTIFACT: $[[ inputs.name ]]
    OFFCPU_BASELINES: $[[ inputs.baselines ]]
    OFFCPU_SOURCE: $[[ inputs.source ]]
    OFFCPU_REF: $[[ inputs.ref ]]
  cache:
    key: offcpu-rec-$[[ inputs.ref ]]
    paths: [.offcpu-rec/]
  before_script:
    - apt-get -qq update && apt-get -qq install -y ca-certificates curl git jq unzip
  script:
    - |
      if [ ! -x "$OFFCPU_BIN/offcpu-rec" ]; then
        source=$(mktemp -d)
        git clone -q --depth 1 --branch "$OFFCPU_REF" "$OFFCPU_SOURCE" "$source"
        "$source/packaging/ci/offcpu-ci" build
      fi
    - '"$OFFCPU_BIN/offcpu-ci" fetch'
  artifacts:
    paths: [.offcpu-rec/, offcpu-rec/]
    expire_in: 1 day

"$[[ inputs.name ]]":
  stage: $[[ inputs.stage ]]
  variables:
    OFFCPU_BIN: $CI_PROJECT_DIR/.offcpu-rec
    OFFCPU_DIR: $CI_PROJECT_DIR/offcpu-rec
    OFFCPU_ARTIFACT: $[[ inputs.name ]]
    OFFCPU_BASELINES: $[[ inputs.baselines ]]
    OFFCPU_TIMEOUT: $[[ inputs.timeout ]]
    OFFCPU_BUDGET_FILE: $[[ inputs.budget-file ]]
    OFFCPU_MAX_WALL: $[[ inputs.max-wall ]]
    OFFCPU_NOISE: $[[ inputs.noise ]]
    OFFCPU_RUN: { value: "$[[ inputs.run ]]", expand: false }
    OFFCPU_OPTIONS: { value: "$[[ inputs.options ]]", expand: false }
    OFFCPU_BUDGETS: { value: "$[[ inputs.budgets ]]", expand: false }
  script:
    - '"$OFFCPU_BIN/offcpu-ci" run'
    - '"$OFFCPU_BIN/offcpu-ci" gate'
  after_script:
    - '"$OFFCPU_BIN/offcpu-ci" report'
  artifacts:
    when: always
    expose_as: offcpu-rec
    paths: [offcpu-rec/]
    reports:
      junit: offcpu-rec/check.xml
