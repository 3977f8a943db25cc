#!/usr/bin/env bats
# Which tasks are recorded, and for how long.
# shellcheck disable=SC2154 # the helpers set variables

load recording

# Sets $family to a process that goes on when a line is written to the FIFO `gate`.
start_family() {
	mkfifo gate
	background "$WORKLOADS/family" <>gate >family.truth
	family=$started
	wait_until tid_of "$family" elder
	wait_until is_asleep "$family"
}

# Prints those that a shell in another pid namespace needs.
helpers() {
	declare -p PATIENCE_SECONDS
	declare -f fail background wait_until tid_of is_asleep is_in_nanosleep start_deadlock
}

# record_family OPTIONS...
record_family() {
	record "$@" -- sh -c 'echo >gate; until [ $(wc -l <family.truth) = 3 ]; do sleep 0.1; done'
	cp family.truth truth
}

@test "a command is followed into its descendants, and nothing else is recorded" {
	background "$WORKLOADS/crowd" 1 10000 5000
	record -- sh -c '"$0/sleeps" 5 20000 | cat; (exec "$0/states")' "$WORKLOADS"
	assert_site first_site
	assert_site in_sleep
	assert_equal "$(recorded_at crowd_sleep)" 0
	refute_contains "$(perf script --show-task-events --show-mmap-events -F comm)" crowd
	assert_equal "$(query '[.threads[] | select(.comm == "offcpu-rec")] | length')" 0
}

@test "a deadlock that began earlier fills the whole recording, with its stacks" {
	start_deadlock
	record -p "$started" --duration 300ms
	judge_deadlock $((300 * MS))
	assert_contains "$(perf buildid-list)" "$(build_id_of "$WORKLOADS/deadlock")"
	is_asleep "$started"
}

@test "a sleep that outlasts the recording is clipped to it" {
	background "$WORKLOADS/sleeps" 0 0 0 600000000
	wait_until is_in_nanosleep "$started"
	record -p "$started" --duration 300ms
	assert_equal "$(recorded_at 'main;last_site')" "$(query .duration_ns)"
	(($(query .duration_ns) >= 300 * MS))
}

@test "--duration ends the recording of a command, whose open wait is clipped" {
	start_recorder --duration 1s -- "$WORKLOADS/sleeps" 0 0 0 600000000
	wait_until grep -q 'goes on' messages
	wait_until is_in_nanosleep "$command"
	kill "$command"
	wait_for_status "$recorder" 143
	read_samples
	assert_between "$(recorded_at 'main;last_site')" 1 "$(query .duration_ns)"
	(($(query .duration_ns) >= SECOND))
}

@test "a wait that began earlier and ends in the recording counts from its start" {
	start_family
	sleep 1
	record -p "$family" -- sh -c 'sleep 0.4; echo >gate; sleep 0.1'
	assert_between "$(recorded_at 'main;.*pipe_read')" $((400 * MS)) "$(query .duration_ns)"
}

@test "-p follows old threads, new threads and children" {
	start_family
	record_family -p "$family"
	assert_site in_old_thread
	assert_site in_new_thread
	assert_site in_new_process
	assert_equal "$(cut -f2 samples | sort -u | wc -l)" 2 processes
}

@test "-t leaves out the thread's siblings" {
	start_family
	record_family -t "$(tid_of "$family" elder)"
	assert_site in_old_thread
	assert_equal "$(waits_at '.*' | cut -f3 | sort -u)" "$(measured_tid in_old_thread)"
}

@test "-t follows what the thread starts" {
	start_family
	record_family -t "$family"
	assert_site in_new_thread
	assert_site in_new_process
	assert_equal "$(recorded_at in_old_thread)" 0
}

@test "-p takes a list, and the recording ends when the last of them does" {
	start_family
	start_deadlock
	deadlock=$started
	background "$OFFCPU" -p "$family,$deadlock" 2>messages
	wait_until grep -qa backward perf.data
	kill "$deadlock"
	sleep 0.3
	echo >gate
	wait_for_status "$started" 0
	cp family.truth truth
	read_samples
	assert_site in_new_process
	(($(recorded_at lock_a_then_b) > 0))
}

@test "SIGINT and SIGTERM end a recording that has no command, and leave the target alone" {
	start_deadlock
	target=$started
	for signal in INT TERM; do
		rm -f perf.data
		background env --default-signal=INT "$OFFCPU" -p "$target" 2>messages
		wait_until grep -qa backward perf.data
		sleep 0.3
		kill -$signal "$started"
		wait_for_status "$started" 0
		read_samples
		assert_equal "$(recorded_at lock_a_then_b)" "$(query .duration_ns)"
		is_asleep "$target"
	done
}

@test "-a records the whole pid namespace but the recorder, and nothing outside it" {
	background "$WORKLOADS/crowd" 1 10000 5000
	in_pid_namespace "$OFFCPU" -a -- "$WORKLOADS/sleeps" 40 10000 0 700000 >truth
	read_samples
	assert_site first_site 2
	assert_site last_site 2
	assert_contains "$(perf buildid-list)" "$(build_id_of "$WORKLOADS/sleeps")"
	assert_equal "$(waits_at '.*' | cut -f3 | sort -u)" "$(measured_tid last_site)"
	refute_contains "$(perf script --show-task-events --show-mmap-events -F comm)" crowd
}

@test "-a finds what already runs" {
	in_pid_namespace bash -ec "$(helpers)"'
		start_deadlock; "$OFFCPU" -a --duration 300ms'
	read_samples
	judge_deadlock $((300 * MS))
}

@test "pids are those of the recorder's namespace" {
	in_pid_namespace bash -ec "$(helpers)"'
		start_deadlock; echo $started >pid; "$OFFCPU" -p $started --duration 300ms'
	read_samples
	judge_deadlock $((300 * MS))
	assert_equal "$(cut -f2 samples | sort -u)" "$(<pid)"

	record -- unshare -fp sh -c 'read -r pid _ </proc/self/stat; echo $pid >pid; exec "$0" 1' \
		"$WORKLOADS/sleeps"
	assert_equal "$(measured_tid first_site)" 1
	assert_equal "$(waits_at first_site | cut -f2 | sort -u)" "$(<pid)"
	assert_site first_site
}

@test "-u records one user, from the moment a task becomes theirs" {
	for user in nobody 65534; do
		in_pid_namespace "$OFFCPU" -u $user -- sh -c '"$WORKLOADS/sleeps" 1 100000 >/dev/null
			setpriv --reuid 65534 /proc/self/fd/5 1 0 200000 5<"$WORKLOADS/sleeps"' >truth
		read_samples
		assert_site second_site
		assert_equal "$(recorded_at first_site)" 0
	done
}

@test "-C records the waits that began on those CPUs" {
	(($(nproc) >= 2)) || skip 'this machine has one CPU'
	in_pid_namespace "$OFFCPU" -C 1 -- sh -c 'taskset -c 0 "$0" 10 10000 & taskset -c 1 "$0" 10 0 10000
		wait' "$WORKLOADS/sleeps" >truth
	read_samples
	assert_site second_site
	assert_equal "$(recorded_at first_site)" 0

	# Each falls asleep on one CPU, and wakes on the other.
	in_pid_namespace "$OFFCPU" -C 0 -- bash -ec "$(helpers)"'
		taskset -c 0 "$WORKLOADS/sleeps" 0 0 0 600000000 & from_0=$!
		taskset -c 1 "$WORKLOADS/sleeps" 1 600000000 & from_1=$!
		wait_until is_in_nanosleep $from_0; wait_until is_in_nanosleep $from_1; sleep 0.01
		taskset -pc 1 $from_0; taskset -pc 0 $from_1
		kill $from_0 $from_1; wait'
	assert_equal "$(query '[at("first_site", "last_site") | select(.state == "sleep").stack[]
		| select(endswith("_site"))] | unique[]')" last_site
}

@test "a process is followed through an exec by its second thread" {
	record -- "$WORKLOADS/lifetimes" exec "$WORKLOADS/sleeps" 5 20000
	assert_site first_site
	assert_equal "$(waits_at first_site | cut -f3 | sort -u)" "$(measured_tid first_site)"
	assert_nothing_lost
}

@test "-p finds the stacks of a process whose first thread has ended" {
	background "$WORKLOADS/lifetimes" leaderless
	wait_until tid_of "$started" survivor
	wait_until grep -q '^State:.*sleeping' "/proc/$started/task/$(tid_of "$started" survivor)/status"
	wait_until grep -q '^State:.*Z' "/proc/$started/status"
	record -p "$started" --duration 500ms
	assert_equal "$(recorded_at outlive_leader)" "$(query .duration_ns)"
	assert_equal "$(total_period <samples)" "$(recorded_at outlive_leader)" 'all the time'
}

@test "-p catches threads that come and go while it attaches" {
	background "$WORKLOADS/lifetimes" relay
	background "$OFFCPU" -q -p "$started"
	# One that was missed would take all later ones with it.
	has_many_legs() {
		read_samples && (($(waits_at run_one_leg | cut -f3 | sort -u | wc -l) > 50))
	}
	wait_until has_many_legs
	kill "$started"
	wait_for_status "$started" 0
	has_many_legs
}

@test "-p of the shell that started the recorder leaves the recorder out" {
	sh -c '"$OFFCPU" -p $$ --duration 300ms; true'
	assert_equal "$(query '[.threads[].comm] | unique[]')" sh
}

@test "a recorder that may use one CPU records the others too" {
	(($(nproc) >= 2)) || skip 'this machine has one CPU'
	taskset -c 0 "$OFFCPU" -- taskset -c 1 "$WORKLOADS/sleeps" 5 20000 >truth
	read_samples
	assert_site first_site
}

@test "a time namespace changes no length" {
	unshare --time true || skip 'this kernel has no time namespaces'
	start_deadlock
	unshare --fork --time --monotonic 100000 "$OFFCPU" -p "$started" --duration 500ms
	read_samples
	judge_deadlock $((500 * MS))
}

@test "programs that start outside the recorder's pid namespace leave no trace" {
	cp "$WORKLOADS/storm" outsider
	background ./outsider 1000000 1 >/dev/null
	for target in -a ''; do
		in_pid_namespace "$OFFCPU" ${target:+"$target"} -- "$WORKLOADS/sleeps" 1 300000 >truth
		read_samples
		assert_site first_site
		refute_contains "$(perf script --show-task-events --show-mmap-events -F comm)" outsider
	done
}
