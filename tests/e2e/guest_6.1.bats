#!/usr/bin/env bats

load guest

setup_file() {
	boot 6.1 -- doctor waits deadlock python machine hidden_addresses lockdown
}

@test "6.1: doctor names the rungs" {
	check_doctor 'kprobe task-storage'
}

@test "6.1: times, whole stacks, states and wakers" {
	check_waits
}

@test "6.1: a deadlock that began earlier" {
	check_deadlock
}

@test "6.1: -a has kernel threads, whose idling is a sleep, and names frames in modules" {
	enter_recording machine
	judge_states
	workers='[.waits[] | select((.comm | startswith("kworker")) and .stack[-2] == "worker_thread_[k]"
		or (.stack | join(";") | test("worker_thread(_.k.)?;schedule")))'
	assert_equal "$(query "$workers] | max_by(.ns).state")" sleep
	assert_equal "$(query "$workers | select(.state == \"uninterruptible\")] | length")" 0
	assert_contains "$("$OFFCPU" report -f folded)" ';fuse_'
	grep -q ';fuse_' samples
	grep -q ^cpu-clock samples
}

@test "6.1: with kptr_restrict=2 user frames resolve, and one warning names the setting" {
	enter hidden_addresses
	assert_equal "$(grep -c kptr_restrict messages)" 1 "the warnings in '$(<messages)'"
	assert_sleep "$(query '[at("last_site") | select(.state == "sleep").ns] | add')" last_site 200
	stack=$("$OFFCPU" report -f folded | grep 'main;last_site' | sort -k2,2n | tail -n 1)
	[[ $stack == *do_nanosleep* || $stack != *[a-z]'_[k]'* ]] || fail "wrong kernel frames: $stack"
}

@test "6.1: under lockdown it says so, and reading still works" {
	check_cannot_record lockdown lockdown
}

@test "6.1: Python's frames" {
	check_python
}
