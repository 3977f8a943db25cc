# For the tests of stacks and names: `load stacks`, after `load recording` or `load guest`.
# shellcheck shell=bash

# What tests/workloads/stacks.c can sleep under with a whole stack, on any C library.
# shellcheck disable=SC2034 # for the tests
SHAPES=(outer deep heavy wide realigned signalled diverted threaded called_back)

# build_stacks OUTPUT COMPILER [FLAG...]
build_stacks() {
	"$2" -D_GNU_SOURCE -O2 -fomit-frame-pointer -fno-inline -fno-optimize-sibling-calls -pthread \
		"${@:3}" -o "$1" "$ROOT/tests/workloads/stacks.c"
}

# fold [REPORT ARGUMENTS]: fills the files `folded` and `folded.asleep`.
# shellcheck disable=SC2094,SC2120 # the format has the same name, and tests pass arguments
fold() {
	"$OFFCPU" report -f folded "$@" >folded &&
		"$OFFCPU" report -q -f folded --state sleep "$@" >folded.asleep
}

# record_folded ARGUMENTS...: leaves perf.data, truth, messages and folded.
record_folded() {
	"$OFFCPU" "$@" >truth 2>messages || fail "exit status $?: $(<messages)" || return
	fold -i perf.data
}

# folded_ns PATTERN [FILE]: the nanoseconds of the stacks that match.
folded_ns() {
	{ grep -E -e "$1" "${2:-folded}" || true; } | awk '{ us += $NF } END { printf "%.0f\n", us * 1000 }'
}

# assert_stack SITE PATTERN: the sleep that the workload measured at SITE is on such a stack.
assert_stack() {
	local ns
	ns=$(measured "$1")
	((ns > 0)) || fail "the workload measured nothing at $1" || return
	# What it measured is wall time. It may also be preempted beside that, for any length.
	assert_between "$(folded_ns "$2" folded.asleep)" 1 $((ns + SAMPLING_SLACK)) \
		"among $(sed 's/;[^;]*_\[k\]//g' folded), the sleep at /$2/"
}

# assert_whole_share PERCENT PATTERN: of all recorded time.
assert_whole_share() {
	local all
	all=$(folded_ns .)
	assert_between "$(folded_ns "$2")" $((all * $1 / 100 + 1)) "$all" \
		"beside $(grep -Ev -e "$2" folded), the time at /$2/"
}

# Judges a recording of SHAPES, in the file `folded`. No stack may lack a frame or have one more.
judge_shapes() {
	local frames='([^;]+;)' start='^[^;]+;_start;([^;]+;){1,3}main'
	assert_stack outer "$start;outer;inner;"
	assert_stack deep "$start;deep;(descend;){100}inner;"
	assert_stack heavy "$start;heavy;(kibibytes;){60}inner;"
	assert_stack wide "$start;wide;inner;"
	assert_stack realigned "$start;realigned;inner;"
	assert_stack signalled "$start;signalled;$frames*(raise|gsignal);$frames+handler;inner;"
	assert_stack diverted "$start;diverted;$frames*(raise|gsignal);$frames+handler;inner;"
	assert_stack threaded "^[^;]+;([^;[][^;]*;|\[[^c][^;]*;){2}thread_main;inner;"
	assert_stack called_back "$start;called_back;qsort[^;]*;$frames*compare;inner;"
}
