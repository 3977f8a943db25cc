# Loaded by every end-to-end test file: `load common`.
# shellcheck shell=bash

bats_require_minimum_version 1.5.0

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
export ROOT
export OFFCPU=${OFFCPU:-$ROOT/build/offcpu-rec}
export WORKLOADS=${WORKLOADS:-$ROOT/build/workloads}
export CORPUS=$ROOT/../shared/corpus

# Each test works in a directory, a home and a build-id cache of its own.
common_setup() {
	cd "$BATS_TEST_TMPDIR" || return
	export HOME=$BATS_TEST_TMPDIR PERF_BUILDID_DIR=$BATS_TEST_TMPDIR/.debug
	unset DEBUGINFOD_URLS SUDO_UID SUDO_GID SUDO_USER
}

setup() {
	common_setup
}

fail() {
	echo "$*" >&2
	return 1
}

# assert_near ACTUAL EXPECTED PERCENT [WHAT]
assert_near() {
	awk -v a="$1" -v e="$2" -v p="$3" \
		'BEGIN { exit !(a != "" && e != "" && (a - e) ^ 2 <= (e * p / 100) ^ 2) }' ||
		fail "${4:-value} is '$1', not within $3% of '$2'"
}

# assert_contains TEXT PART
assert_contains() {
	[[ $1 == *"$2"* ]] || fail "no '$2' in: $1"
}

# refute_contains TEXT PART
refute_contains() {
	[[ $1 != *"$2"* ]] || fail "unwanted '$2' in: $1"
}

build_id_of() {
	readelf -n "$1" | awk '/Build ID/ { print $3 }'
}

# The newest perf that Debian has, beside the machine's own.
new_perf() {
	"$ROOT/scripts/new-perf" "$@"
}

# only_with 'CAP_A CAP_B' COMMAND...: as root in a container that has no other capability.
only_with() {
	local kept
	kept=$(sed -E 's/ *CAP_/,+/g' <<<"$1")
	setpriv --bounding-set="-all${kept,,}" --inh-caps=-all "${@:2}"
}
