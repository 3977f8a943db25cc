#!/usr/bin/env bats

load guest

setup_file() {
	boot 7.3 --numa --memory 1G --append 'preempt=full idle=poll' -- births execs steered numa
}

@test "7.3, full preemption: every new task is followed" {
	enter births
	assert_equal "$(query '[.threads[] | select(.comm == "brood")] | length')" 405
	assert_equal "$(query .lost.threads)" 0
}

@test "7.3, full preemption: every new program has its label, or is counted as lost" {
	enter execs
	assert_equal "$(query '[.processes[] | select(.comm == "storm")] | length')" 93
	unlabelled=$(query '[.processes[] | select(.command | not)] | length')
	((unlabelled <= $(query .lost.sideband_records)))
}

@test "7.3, polling idle CPUs: a wake from the idle loop is an interrupt's" {
	enter steered
	assert_equal "$(main_waker wait_for_socket comm)" '[network]'
}

@test "7.3, two NUMA nodes: a stack whose pages were taken for balancing is whole" {
	enter_recording numa
	(($(cut -d' ' -f2 scanned) > 0))
	assert_site one_long_sleep
}
