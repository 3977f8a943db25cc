#!/usr/bin/env bats
# Every fallback gives the same answers, wherever this kernel can run it.
# shellcheck disable=SC2154 # the helpers set variables

load recording

# A rung that `doctor` rules out must be refused in one message.
need_rung() {
	"$OFFCPU" doctor --rung "$1" >/dev/null && return
	assert_refusal 125 "${1%,*}" "$OFFCPU" --rung "$1" -- touch ran
	skip "this kernel lacks $1"
}

# check_rung RUNG
check_rung() {
	need_rung "$1"
	record --rung "$1" -- sh -c '"$0/sleeps" 20 10000 0 200000 & "$0/states" & "$0/wakes" mutex
		wait; "$0/pingpong" 500 0 $1' "$WORKLOADS" "$(first_cpu)"
	judge_mixed_waits "$1"
	start_deadlock
	record --rung "$1" -p "$started" --duration 500ms
	judge_deadlock $((500 * MS))
}

@test "doctor names the rungs and the features" {
	run -0 "$OFFCPU" doctor -f json
	jq -e '.version == 1 and .can_record and
		(.rungs.resume | IN("sched_exit_tp", "fentry", "kprobe", "switch-out")) and
		(.rungs.state | IN("task-storage", "hash")) and
		(.features | length > 0 and all(.name and (.available | type == "boolean")))' <<<"$output"
	assert_contains "$("$OFFCPU" doctor)" "$(jq -r .rungs.resume <<<"$output")"
	assert_equal "$("$OFFCPU" doctor -f json --rung switch-out,hash | jq -r '.rungs | .resume + .state')" \
		switch-outhash
}

@test "sched_exit_tp with task storage" {
	check_rung sched_exit_tp,task-storage
}

@test "the best resume hook with a hash" {
	check_rung hash
}

@test "threads beyond the 4,096 seats go into the hash" {
	[[ ! ${GUEST:-} ]] || skip 'too many threads to emulate'
	record --rung hash -- "$WORKLOADS/crowd" 4500 1 500000
	assert_nothing_lost
	assert_equal "$(waits_at crowd_sleep | cut -f3 | sort -u | wc -l)" 4500 threads
}

@test "fentry" {
	check_rung fentry
}

@test "kprobe" {
	check_rung kprobe
}

@test "switch-out" {
	check_rung switch-out
}

@test "switch-out with a hash" {
	check_rung switch-out,hash
}

@test "events opened on several threads record the same" {
	OFFCPU_OPEN_THREADS=4 record -- "$WORKLOADS/sleeps" 20 10000
	assert_slept first_site 20 10
}

@test "--btf takes a copy of the type information, and refuses another file" {
	cp /sys/kernel/btf/vmlinux types
	record --btf types -- "$WORKLOADS/sleeps" 20 10000
	assert_slept first_site 20 10
	assert_refusal 125 truth "$OFFCPU" --btf truth -- touch ran
}

@test "the programs load side by side, at the first try" {
	run -0 "$OFFCPU" -v -- true
	assert_contains "$output" 'rungs: '
	[[ $output != *'one program at a time'* ]]
}
