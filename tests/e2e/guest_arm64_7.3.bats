#!/usr/bin/env bats

load guest

setup_file() {
	build_for_arm64
	boot 7.3-arm64 -- doctor waits timers
}

@test "7.3-arm64: doctor names the rungs" {
	check_doctor 'sched_exit_tp task-storage'
}

@test "7.3-arm64: times, whole stacks, states and wakers" {
	check_waits
}

@test "7.3-arm64: a timer's wake is not blamed on the task that it interrupted" {
	check_timers
}
