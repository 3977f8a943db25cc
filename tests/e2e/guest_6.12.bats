#!/usr/bin/env bats

load guest

setup_file() {
	boot 6.12 --cpus 4/8 -- doctor waits deadlock tenant hotplug
}

@test "6.12: doctor names the rungs" {
	check_doctor 'kprobe task-storage'
}

@test "6.12: times, whole stacks, states and wakers" {
	check_waits
}

@test "6.12: a deadlock that began earlier" {
	check_deadlock
}

@test "6.12: CPUs that are absent, offline, or come and go" {
	enter_recording hotplug
	assert_site first_site
	assert_equal "$(waits_at 'first_site' | sort -k6,6n | tail -n 1 | cut -f4)" 3 'the CPU'
	assert_site last_site
	lost=$(query .lost.ns)
	((lost > 0)) || assert_site second_site
	assert_between $(($(recorded_at second_site) + lost)) $(($(measured second_site) * 95 / 100)) \
		"$(query .duration_ns)" 'recorded and lost time on the new CPU'
}

@test "6.12: a wait for the CPU names who had it, in the job or outside" {
	enter tenant
	assert_equal "$("$OFFCPU" why -f json |
		jq -r '[.cpu_taken_by[:2][] | "\(.comm) \(.of_command)"] | sort | join(", ")')" \
		'spinner true, tenant false'
}
