# For the tests of `why`: `load why`. They hold under any load, which adds only running time, waits
# for a CPU and waits for the disk.
# shellcheck shell=bash

load recording

# ask FILTER [WHY ARGUMENTS]
# The filter may use spent(CONDITION), and `worst`: the largest step that no load can have made.
ask() {
	local json
	json=$("$OFFCPU" why -f json "${@:2}") || return
	jq -r "def spent(step): [.path[] | select(step).ns] | add // 0;
		def worst: first(.path[] | select(.reason |
			IN(\"sleep\", \"futex\", \"poll\", \"pipe\", \"socket\", \"child\", \"signal\", \"file lock\")));
		$1" <<<"$json"
}

assert_adds_up() {
	assert_equal "$(ask 'spent(true)' "$@")" "$(ask .wall_ns "$@")" 'the sum of the path'
}

# assert_spent CONDITION MILLISECONDS [WHY ARGUMENTS]: at least what was asked for.
# A sleep's timer starts a moment before its thread leaves the CPU, and it can be preempted then.
assert_spent() {
	local ns queued
	ns=$(ask "spent($1)" "${@:3}")
	queued=$(ask 'spent(.reason == "run queue")' "${@:3}")
	((ns > 0 && ns + queued >= $2 * MS * 98 / 100 - $(stolen_in_test))) ||
		fail "$ns ns in $1, not $2 ms: $("$OFFCPU" why "${@:3}")"
}

# record_until_hung COMMAND...: under timeout(1), with more time until it has made the file `hung`.
record_until_hung() {
	local limit
	for limit in "${FIRST_LIMIT:-0.5}" 3 10 60; do
		rm -f hung
		"$OFFCPU" -q -- timeout "$limit" "$@" >output 2>&1 || true
		# By then it must have hung for a good part of the run.
		[[ ! -e hung || $(ask 'worst.ns // 0 | . < 200e6') != false ]] || return 0
	done
	fail "it never hung: $(<output)"
}
