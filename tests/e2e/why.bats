#!/usr/bin/env bats
# offcpu-rec why, on real commands whose critical path is known.

load recording

# ask FILTER [WHY ARGUMENTS]
ask() {
	local json
	json=$("$OFFCPU" why -f json "${@:2}") || return
	jq -r "def spent(step): [.path[] | select(step).ns] | add // 0; $1" <<<"$json"
}

setup() {
	common_setup
	stolen_before=$(stolen_ns)
}

# assert_slept NANOSECONDS MILLISECONDS WHAT: within 2%, but that a hypervisor can delay a timer.
assert_slept() {
	local slack=$(($2 * MS / 50 + $(stolen_ns) - stolen_before))
	assert_between "$1" $(($2 * MS - slack)) $(($2 * MS + slack)) "$3"
}

assert_adds_up() {
	assert_equal "$(ask 'spent(true)' "$@")" "$(ask .wall_ns "$@")" 'the sum of the path'
	assert_equal "$(ask '[.path[].ns] | . == (sort | reverse)' "$@")" true 'largest first'
}

@test "a convoy is laid on the lock's holder, and parallel work on nobody" {
	# shellcheck disable=SC2016 # for the inner shell
	"$OFFCPU" -q -- bash -c 'from=$EPOCHREALTIME
		sleep .3 & "$0" | cat; wait; perl -e "select undef, undef, undef, 0.2"
		echo wall 0 0 $((${EPOCHREALTIME/./} - ${from/./}))000' "$WORKLOADS/convoy" >truth
	assert_adds_up
	assert_between "$(ask .wall_ns)" "$(measured wall)" "$(query .duration_ns)" 'wall time'
	assert_slept "$(ask 'spent(.comm == "holder" and .reason == "sleep")')" 700 holder
	assert_slept "$(ask 'spent(.comm == "perl" and .reason == "poll")')" 200 perl
	assert_equal "$(ask 'spent(.comm == "sleep")')" 0 'time on sleep'
	assert_equal "$(ask '.path[0].held_up.site')" take_lock

	run -0 "$OFFCPU" why
	assert_contains "${lines[0]}" 'ms asleep in sleep_at (holder)'
	assert_contains "$output" 'kept convoy on a futex in take_lock'
	assert_contains "$output" 'By command: convoy '
}

@test "running and waiting are not counted twice, with --on-cpu or without" {
	local options
	for options in --on-cpu -q; do
		"$OFFCPU" "$options" -- "$WORKLOADS/spin_then_wait" 400 1200 >truth
		assert_adds_up
		assert_between "$(ask .wall_ns)" "$(measured 'spin|wait_in_vain' 5)" "$(query .duration_ns)" 'wall time'
		assert_equal "$(ask '.path[0] | "\(.reason) \(.site)"')" 'futex wait_in_vain'
		assert_slept "$(ask '.path[0].ns')" 1200 futex
		assert_between "$(ask 'spent(.reason == "cpu")')" \
			$((($(measured spin 5) - $(measured spin)) * 9 / 10)) $(($(ask .wall_ns) - 1200 * MS)) cpu
		[[ $options == -q ]] || assert_equal "$(ask '.path[] | select(.reason == "cpu").site')" spin
	done
}

@test "a parallel build is explained" {
	printf '.PHONY: all\nall: %s\n' {array,buffer,error,io,table,text,units}.o >Makefile
	printf '%%.o:\n\tcc -O2 -D_GNU_SOURCE -I%s -c %s/base/$*.c\n' "$ROOT/src" "$ROOT/src" >>Makefile
	MAKEFLAGS='' "$OFFCPU" -q -- make -s -j2
	assert_adds_up
	assert_between "$(ask '.unexplained_ns / .wall_ns')" 0 0.05 'the unexplained share'
	assert_equal "$(ask '[.path[] | select(.reason == "cpu")][0].comm')" cc1
	assert_equal "$(ask 'spent(.reason == "child") < .wall_ns / 20')" true
}

@test "a reply over loopback is laid on the sender" {
	"$OFFCPU" -q -- "$WORKLOADS/wakes" socket >truth
	assert_slept "$(ask 'spent(.comm == "sender" and .reason == "sleep")')" 300 sleep
}

@test "a process outside the command explains the wait for it, and no more" {
	mkfifo fifo
	in_pid_namespace sh -c '
		(read -r _ <fifo; sleep 0.5; echo >fifo; sleep 0.6) &
		"$0" -q -a -- sh -c "echo >fifo; perl -e \"select undef, undef, undef, 0.2\"; read -r _ <fifo"' "$OFFCPU"
	assert_adds_up
	assert_slept "$(ask 'spent(.comm == "perl" and .reason == "poll")')" 200 perl
	assert_between "$(ask 'spent(.comm == "sleep" and .reason == "sleep")')" $((50 * MS)) $((500 * MS))
}

@test "a command that hangs is followed to the child that it waits for" {
	background sh -c 'until [ -e go ]; do sleep 0.02; done; flock lock flock lock true; true'
	# shellcheck disable=SC2154 # background sets it
	local hung=$started
	"$OFFCPU" -q -p "$hung" -- sh -c 'sleep 0.1; touch go; sleep 1'
	pgrep -P "$(pgrep -P "$hung")" >orphans
	assert_equal "$(ask '"\(.finished) \(.pid) \(.path[0].reason)"')" "false $hung file lock"
}

@test "-p explains one process" {
	"$OFFCPU" -q -- sh -c 'sleep 0.3; sleep 0.1 & echo $!; wait' >pid
	assert_adds_up -p "$(<pid)"
	assert_slept "$(ask 'spent(.reason == "sleep")' -p "$(<pid)")" 100 sleep
	assert_refusal 2 'no process 4194305; it has [0-9]+ \(sh\)' "$OFFCPU" why -p 4194305
}

@test "edges that sampling dropped are unexplained, and the remedy works" {
	"$OFFCPU" -q -- "$WORKLOADS/pingpong" 300 >truth
	local sampled
	sampled=$(ask '.unexplained_ns / .wall_ns')
	assert_between "$sampled" 0 0.05
	"$OFFCPU" -q --off-cpu-thresh 0 --call-graph fp -m 64M -- "$WORKLOADS/pingpong" 300 >truth
	assert_adds_up
	assert_equal "$(ask '.unexplained_ns / .wall_ns < 0.0005')" true
}

@test "a recording that cannot tell is refused" {
	"$OFFCPU" -q --state sleep -- sleep 0.01
	assert_refusal 2 'without --state' "$OFFCPU" why
	assert_refusal 2 'one recording' "$OFFCPU" why -i perf.data -i perf.data
	perf record -q -e cpu-clock -- true
	assert_refusal 2 'who woke whom' "$OFFCPU" why
}
