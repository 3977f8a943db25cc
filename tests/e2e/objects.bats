#!/usr/bin/env bats
# What each wait was on.

load recording

# assert_object FUNCTION REASON OBJECT: is among those of its waits.
assert_object() {
	local found
	found=$(query "at(\"$1\") | select(.reason == \"$2\").objects[]?.object")
	grep -qxF -- "$3" <<<"$found" || fail "$1 has no wait for '$2' on '$3', but on: $found"
}

# Those that a wait has whether it has ended or not.
judge_common_objects() {
	local server site
	server="tcp 127.0.0.1:$(<truth)"
	assert_object on_fifo_open pipe "$1/queue"
	assert_object on_client socket "$server"
	for site in on_poll on_epoll; do
		assert_object $site poll "$server"
	done
	assert_object on_named_lock futex 'lock journal_mutex'
	assert_object on_lock_file 'file lock' "$1/lock"
}

holder_of_lock_file() {
	query 'at("on_lock_file") | select(.reason == "file lock").objects[0].holder'
}

@test "each kind of wait names what it was on" {
	record --off-cpu-thresh 0 -- "$WORKLOADS/objects"
	judge_common_objects "$(pwd -P)"
	assert_object on_fifo pipe "$(pwd -P)/queue"
	assert_object on_pipe pipe pipe
	assert_object on_server socket "tcp 127.0.0.1:$(<truth)"
	assert_object on_select poll "tcp 127.0.0.1:$(<truth)"
	assert_object on_unix_client socket 'unix db.sock'
	assert_object on_event event eventfd
	assert_object on_timerfd event 'timer 40.0 ms'
	assert_object on_loop_timer poll 'timer 120 ms'
	assert_object on_sleep sleep 'timer 125 ms'
	assert_object on_empty_select sleep 'timer 110 ms'
	assert_object on_child child 'sleep 0.02'
	assert_equal "$(holder_of_lock_file)" 'sleep 0.01'
	assert_contains "$(query 'at("on_heap_lock").objects[]?.object')" 'lock 0x'
	assert_equal "$(query '[at("on_epoll") | select(.reason == "poll").idle] | any')" false \
		'whether the wait for a reply is idle'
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
