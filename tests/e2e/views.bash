# For the tests of the page, the exports, diff and check: `load views`.
# shellcheck shell=bash

load recording

# For setup_file: what it records, every test of the file finds in its own directory.
shared_setup() {
	BATS_TEST_TMPDIR=$BATS_FILE_TMPDIR common_setup
}

setup() {
	common_setup
	export PERF_BUILDID_DIR=$BATS_FILE_TMPDIR/.debug
	cp "$BATS_FILE_TMPDIR"/*.data .
}

# record_as FILE ARGUMENTS...
record_as() {
	"$OFFCPU" -q -o "$@" >/dev/null
}

record_lossy() {
	# The command stops the recorder, so that the rings overflow.
	# shellcheck disable=SC2016 # the command's shell expands these
	record_as "$1" -m 8 --off-cpu-thresh 0 --call-graph fp -- \
		sh -c 'kill -STOP $PPID; "$0" 3000 100; kill -CONT $PPID' "$WORKLOADS/sleeps"
}

# consume KIND FILE: prints what a real consumer makes of the file, as JSON.
consume() {
	node "$ROOT/tests/web/consume.js" "$@"
}

pprof() {
	GOCACHE=$ROOT/build/go-cache go tool pprof "$@"
}

# perf_total [FILE [EVENT]]: the sum of the periods, as stock perf reads them.
perf_total() {
	perf script -i "${1:-perf.data}" -G -F event,period |
		awk -v event="${2:-offcpu-time}" 'index($2, event) == 1 { ns += $1 } END { printf "%.0f\n", ns }'
}

# assert_json FILE FILTER [JQ OPTIONS]
assert_json() {
	jq -e "${@:3}" "$2" "$1" >/dev/null || fail "not $2 in: $(head -c 3000 "$1")"
}
