# For the tests on other kernels: `load guest`. One boot makes all of a file's recordings (see
# guest-jobs), and each test judges one of them here, with nothing of the guest but its cache.
# shellcheck shell=bash

load python # and with it, recording
load objects
load stacks

export EMULATED=yes

# boot KERNEL [OPTION...] -- JOB...
boot() {
	local options=()
	while [[ $1 != -- ]]; do
		options+=("$1") && shift
	done
	[[ ${options[0]} == *-arm64 || $(uname -m) == x86_64 ]] || return 0
	cd "$BATS_FILE_TMPDIR" || return
	"$ROOT/scripts/guest" "${options[@]}" -- "$ROOT/tests/e2e/guest-jobs" "${@:2}" 3>&-
	[[ ! -s kernel-complaints ]] || fail "the kernel says: $(<kernel-complaints)"
}

# Test files may run at once.
build_for_arm64() {
	MAKEFLAGS='' flock "$ROOT/Makefile" make -s -C "$ROOT" arm64 CFLAGS=-O1
}

# enter JOB: which must have succeeded.
enter() {
	[[ -e $BATS_FILE_TMPDIR/kernel-complaints ]] || skip 'x86 guests need an x86 machine'
	cd "$BATS_FILE_TMPDIR/$1" || return
	export PERF_BUILDID_DIR=$BATS_FILE_TMPDIR/cache
	[[ ! -d cache ]] || PERF_BUILDID_DIR=$PWD/cache
	ln -sfn "$PERF_BUILDID_DIR" "$HOME/.debug" # perf looks nowhere else
	assert_equal "$(<status)" 0 "the status of $1, which said '$(<messages)',"
}

enter_recording() {
	enter "$1"
	read_samples
}

# check_doctor 'RESUME STATE'
check_doctor() {
	enter doctor
	assert_equal "$(jq -r '"\(.can_record) \(.rungs.resume) \(.rungs.state)"' truth)" "true $1"
}

# check_waits [RUNG]
check_waits() {
	enter_recording "waits${1:+:$1}"
	judge_mixed_waits "${1:-}"
}

check_deadlock() {
	enter_recording deadlock
	judge_deadlock "$SECOND"
}

check_shapes() {
	enter shapes
	fold
	judge_shapes
}

check_python() {
	enter python
	judge_tracebacks
}

check_timers() {
	enter timers
	judge_timer_wakers
}

check_objects() {
	enter objects
	judge_objects /tmp/results/objects
	judge_reasons
}

check_namespace() {
	enter_recording namespace
	assert_site 'first_site|last_site'
	assert_equal "$(waits_at '.*' | cut -f3 | sort -u)" "$(measured_tid last_site)"
}

check_cgroup() {
	enter_recording cgroup
	assert_site second_site
	assert_equal "$(recorded_at first_site)" 0
}

# check_cannot_record JOB CAUSE
check_cannot_record() {
	local pair
	enter "$1"
	for pair in record:125 doctor:1 best-effort:0 inject:0 report:0; do
		assert_equal "$(<"${pair%:*}.status")" "${pair#*:}" "after '$(<"${pair%:*}.output")' the status"
	done
	for pair in record doctor best-effort; do
		assert_contains "$(<$pair.output)" "$2"
	done
	assert_between "$(wc -l <record.output)" 1 2 "the number of lines in '$(<record.output)'"
	[[ ! -e ran && -e ran-anyway ]]
	assert_contains "$(<report.output)" 'main;last_site'
}
