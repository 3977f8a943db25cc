#!/usr/bin/env bats

load guest

setup_file() {
	build_for_arm64
	boot 6.1-arm64 -- doctor waits deadlock python shapes objects
}

@test "6.1-arm64: doctor names the rungs" {
	check_doctor 'kprobe task-storage'
}

@test "6.1-arm64: times, whole stacks, states and wakers" {
	check_waits
}

@test "6.1-arm64: a deadlock that began earlier" {
	check_deadlock
}

@test "6.1-arm64: stacks of every shape are whole" {
	check_shapes
}

@test "6.1-arm64: Python's frames" {
	check_python
}

@test "6.1-arm64: waits have their reasons and objects" {
	check_objects
}
