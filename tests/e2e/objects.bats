#!/usr/bin/env bats
# What each wait was on.

load recording
load objects

@test "each kind of wait names what it was on" {
	record --off-cpu-thresh 0 -- "$WORKLOADS/objects"
	judge_objects "$(pwd -P)"
}

@test "a wait that is still open names what it is on" {
	cat >job <<-'E'
		"$WORKLOADS/objects" hang >truth &
		until [ -e hanging ] && grep -qsx sleep /proc/[0-9]*/comm &&
			! grep -h '^State:' /proc/$!/task/*/status | grep -q running; do
			read -rt 0.02 <>pause
		done
		"$OFFCPU" -q -a --duration 100ms
	E
	mkfifo pause
	in_pid_namespace timeout "$PATIENCE_SECONDS" bash job
	judge_common_objects "$(pwd -P)"
	assert_object on_child child 'sleep 600'
	assert_object on_long_sleep sleep 'timer 600 s'
	assert_equal "$(holder_of_lock_file)" 'sleep 600'
	[[ ! -e shared ]] || assert_object on_inode_lock 'kernel lock' "$(pwd -P)/shared"
}

@test "a path is that in the process's own root" {
	mkdir -p root/work root/proc
	cc -static -D_GNU_SOURCE -pthread "$ROOT/tests/workloads/objects.c" -o root/objects
	cp "$(command -v busybox)" root/work/sleep
	in_pid_namespace sh -c 'mount --bind /proc root/proc && "$OFFCPU" -q --off-cpu-thresh 0 -- \
		env PATH=/work "$(command -v unshare)" --root root --wd /work /objects' >truth
	assert_object on_fifo pipe /work/queue
}

@test "patterns match labels and objects" {
	"$OFFCPU" -q -- sh -c 'sleep 0.11; sleep 0.12'
	local sleeps='[.waits[] | select(.reason == "sleep").command] | unique | join(",")'
	assert_equal "$(query "$sleeps" --match 'timer 110')" 'sleep 0.11'
	assert_equal "$(query "$sleeps" --match '^sleep 0.12$')" 'sleep 0.12'
}

@test "--no-labels leaves out labels, directories and objects, and keeps reasons" {
	mkdir private-place
	cd private-place
	cp "$WORKLOADS/objects" ..
	"$OFFCPU" -q --no-labels --off-cpu-thresh 0 -- ../objects >truth
	run grep -aoE 'private-place|journal_mutex|127\.0\.0\.1|db\.sock|sleep 0\.0' perf.data
	assert_equal "$output" ''
	assert_equal "$(query '[.waits[] | .command, .objects | values] | length')" 0
	assert_contains "$(query 'at("on_client").reason')" socket
}
