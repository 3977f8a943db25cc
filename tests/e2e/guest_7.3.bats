#!/usr/bin/env bats

load guest

setup_file() {
	boot 7.3 -- doctor waits deadlock waits:kprobe cgroup
}

@test "7.3: doctor names the rungs" {
	check_doctor 'sched_exit_tp task-storage'
}

@test "7.3: times, whole stacks, states and wakers" {
	check_waits
}

@test "7.3: a deadlock that began earlier" {
	check_deadlock
}

@test "7.3: the kprobe rung" {
	check_waits kprobe
}

@test "7.3: -G follows tasks into and out of a cgroup" {
	check_cgroup
}
