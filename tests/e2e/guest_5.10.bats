#!/usr/bin/env bats

load guest

setup_file() {
	boot 5.10 -- doctor waits deadlock python shapes objects waits:kprobe waits:switch-out namespace cgroup no_btf
}

@test "5.10: doctor names the rungs" {
	check_doctor 'fentry hash'
}

@test "5.10: times, whole stacks, states and wakers" {
	check_waits
}

@test "5.10: a deadlock that began earlier" {
	check_deadlock
}

@test "5.10: the kprobe rung" {
	check_waits kprobe
}

@test "5.10: the switch-out rung" {
	check_waits switch-out
}

@test "5.10: -a in a pid namespace" {
	check_namespace
}

@test "5.10: -G follows tasks into and out of a cgroup" {
	check_cgroup
}

@test "5.10: without BTF it says so, and --btf supplies it" {
	check_cannot_record no_btf BTF
	read_samples
	assert_site 'first_site|last_site'
	judge_whole_stack
}

@test "5.10: stacks of every shape are whole" {
	check_shapes
}

@test "5.10: Python's frames" {
	check_python
}

@test "5.10: waits have their reasons and objects" {
	check_objects
}
