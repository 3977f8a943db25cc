#!/usr/bin/env bats
# Fails each allocation and each write of a small run in turn, under LeakSanitizer. Every run must
# give the right result or say why not, and leave no leak and no half-written file.
#
# Calls are told apart by the innermost frames of our code. For every call with a different stack,
# and its first repeats: FAULT_DEPTH=48 FAULT_REPEATS=3 bats tests/e2e/sweep.bats

load recording

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	cc -D_GNU_SOURCE -O2 -shared -fPIC -o fail_once.so "$ROOT/tests/faults/fail_once.c"
	"$OFFCPU" -q -N --inject-buildid=none -o input -- "$WORKLOADS/sleeps" 3 2000 >/dev/null
}

with_one_fault() {
	local preload
	preload="$BATS_FILE_TMPDIR/fail_once.so $(cc "-print-file-name=lib${SANITIZER:-lsan}.so")"
	timeout -s KILL "$PATIENCE_SECONDS" env LD_PRELOAD="$preload" FAULT_SEEN=../seen \
		FAULT_TRACE=../trace FAULT_KIND="$kind" FAULT_DEPTH="${FAULT_DEPTH:-2}" \
		FAULT_REPEATS="${FAULT_REPEATS:-1}" ASAN_OPTIONS=verify_asan_link_order=0 \
		LSAN_OPTIONS="suppressions=$ROOT/tests/faults/leaks.supp:print_suppressions=0" \
		"$OFFCPU" "$@" >../output 2>../messages
}

describe_fault() {
	echo "--- $1, after failing:"
	grep -v fail_once ../trace | grep -vm1 offcpu-rec | sed 's/ *\[.*//' | grep -v __libc_start
	sed -n 's/.*offcpu-rec(+\(0x[0-9a-f]*\)).*/\1/p' ../trace | head -n 5 |
		while read -r address; do printf '%x\n' $((address - 1)); done |
		addr2line -fpse "$OFFCPU"
	head -n 12 ../messages
}

# The dynamic linker has a status of its own. No command may have run by then.
failed_to_link() {
	((status == 127)) && [[ ! -s ../output ]] &&
		grep -qE 'while loading shared libraries|thread-local data' ../messages
}

# Prints what is wrong after a run, if anything. judge_result does that for the command's files.
judge() {
	if grep -q Sanitizer ../messages; then
		echo 'a leak or a memory error'
	elif ((status != 0 && status != failure)) && ! failed_to_link; then
		echo "exit status $status"
	elif ((status != 0)) && [[ ! -s ../messages ]]; then
		echo 'a failure without a message'
	elif [[ $(find . -maxdepth 1 -type f ! -name data ! -name data.old) ]]; then
		echo "stray files: $(find . -maxdepth 1 -type f)"
	elif [[ $(find . -path './cache/*' -type f ! -name elf ! -name vdso ! -name debug \
		! -name kallsyms ! -name kallsyms.stamp) ]]; then
		echo "stray files in the cache: $(find cache -type f)"
	elif [[ $(find . -name elf ! -exec sh -c 'p=${1#./cache}; cmp -s "$1" "${p%/*/elf}"' sh {} \; -print) ]]; then
		echo 'a damaged file in the cache'
	else
		"judge_$1"
	fi
}

# sweep KIND FAILURE_STATUS JUDGE ARGUMENTS...: each run starts with the recording `data`.
sweep() {
	local kind=$1 failure=$2 runs=0 failures=0 status problem
	export PERF_BUILDID_DIR=$BATS_TEST_TMPDIR/run/cache
	: >seen
	while :; do
		cd "$BATS_TEST_TMPDIR" && rm -rf run trace && mkdir run && cd run || return
		cp "$BATS_FILE_TMPDIR/input" data
		status=0
		with_one_fault "${@:4}" || status=$?
		problem=$(judge "$3")
		[[ -e ../trace ]] || break
		[[ ! $problem ]] || describe_fault "$problem" >>../findings || true
		runs=$((runs + 1)) failures=$((failures + (status != 0)))
	done
	echo "$runs faults, $failures of them fatal"
	assert_equal "$status $problem" '0 ' "without a fault, after '$(<../messages)', the outcome"
	((failures > 0))
	[[ ! -e ../findings ]] || fail "$(<../findings)"
}

is_untouched() {
	cmp -s "$1" "$BATS_FILE_TMPDIR/input"
}

# A run that succeeds in silence must have the whole result.
is_silent_success() {
	((status == 0)) && [[ ! -s ../messages ]]
}

judge_record() {
	is_untouched data || is_untouched data.old || echo 'the earlier recording is lost'
	[[ ! -s ../output ]] || grep -q last_site ../output || echo 'the command was harmed'
	((status != 0)) || [[ -s ../output ]] || echo 'the command was not run'
	if is_silent_success; then
		"$OFFCPU" report -i data -f folded 2>&1 | grep -Eq 'main;first_site|^[^ ]*;\[cut\]' ||
			echo 'a wait is missing, in silence'
	fi
}

judge_inject() {
	if ((status != 0)); then
		is_untouched data || echo 'the original is changed'
	elif cmp -s ../messages ../expected.messages; then
		cmp -s data ../expected || echo 'another result, in silence'
	fi
}

judge_report() {
	if ((status != 0)); then
		is_untouched data || echo 'the earlier output is changed'
	elif is_silent_success; then
		cmp -s data ../expected || echo 'another result, in silence'
	fi
}

sweep_record() {
	sweep "$1" 125 record -q -z -o data -- "$WORKLOADS/sleeps" 3 3000
}

sweep_inject() {
	cp "$BATS_FILE_TMPDIR/input" data
	"$OFFCPU" --inject-buildid -i data 2>expected.messages
	mv data expected
	sweep "$1" 2 inject --inject-buildid -i data
}

sweep_report() {
	"$OFFCPU" report -i "$BATS_FILE_TMPDIR/input" -f "$2" -o expected
	sweep "$1" 2 report report -i "$BATS_FILE_TMPDIR/input" -f "$2" -o data
}

@test "record: each allocation fails" {
	sweep_record allocation
}

@test "record: each write fails" {
	sweep_record write
}

@test "inject: each allocation fails" {
	sweep_inject allocation
}

@test "inject: each write fails" {
	sweep_inject write
}

@test "report: each allocation fails" {
	sweep_report allocation "${REPORT_FORMAT:-json}"
}

@test "report: each write fails" {
	sweep_report write "${REPORT_FORMAT:-json}"
}
