#!/usr/bin/env bats
# Recorded time is the time that the workload measured, and stock perf reads it.
# shellcheck disable=SC2154 # the helpers set variables

load recording

@test "each site's time is within 2%, with a whole stack and the program's build id" {
	record -- "$WORKLOADS/sleeps" 40 10000 0 700000
	assert_site first_site 2
	assert_site last_site 2
	judge_whole_stack
	assert_contains "$(perf buildid-list)" "$(build_id_of "$WORKLOADS/sleeps")"
	assert_contains "$(perf buildid-list)" '[kernel.kallsyms]'
	assert_nothing_lost
}

# A virtual machine can bill a sleep for tens of microseconds, some of them off CPU. So the total
# is known only to lie between the kernel's own switch records and the workload's wall time.
@test "waits under the threshold are sampled without favouring a site" {
	record -- perf record -q -N -B --no-bpf-event -e dummy --switch-events -m 512 -o switches -- \
		"$WORKLOADS/sleeps" 8000 100 300
	total=$(perf script -i switches --show-switch-events --ns -F comm,time |
		awk '$4 == "OUT" { left = $2 + 0 } $4 == "IN" && left { sum += $2 - left }
			END { printf "%.0f", sum * 1e9 }')
	assert_between "$(recorded_at 'first_site|second_site')" $((total * 98 / 100)) \
		"$(measured 'first_site|second_site' 5)" 'the total'
	for site in first_site second_site; do
		assert_near "$(recorded_at $site)" $((($(measured $site) + $(measured $site 5)) / 2)) 10 $site
	done
	assert_between "$(waits_at 'first_site|second_site' | wc -l)" 500 12000 samples
}

@test "old and new perf read the file, the pipe and the zstd form without a warning" {
	"$OFFCPU" -o plain -- "$WORKLOADS/sleeps" 10 30000 >plain.truth
	"$OFFCPU" -z -o packed -- "$WORKLOADS/sleeps" 10 30000 >packed.truth
	"$OFFCPU" -q -o - -- "$WORKLOADS/sleeps" 10 30000 2>piped.truth | cat >piped
	"$OFFCPU" -q -z3 -o - -- "$WORKLOADS/sleeps" 10 30000 2>both.truth | cat >both
	readers=(perf new_perf)
	[[ ${GUEST:-} != *-arm64 ]] || readers=(perf)
	for PERF in "${readers[@]}"; do
		for form in plain packed piped both; do
			echo "$PERF, $form"
			cp $form.truth truth
			if [[ $form == plain || $form == packed ]]; then
				read_samples $form
			else
				read_samples - < <(cat $form)
			fi
			assert_site first_site 2
			run -0 --separate-stderr "$PERF" report -i $form --stdio --no-inline
			assert_contains "$output" first_site
			assert_equal "$stderr" ''
		done
	done
	assert_contains "$(perf report -i packed --header-only)" Zstd
}

@test "a sleeper that is moved between CPUs keeps every wait" {
	(($(nproc) >= 2)) || skip 'this machine has one CPU'
	record -- "$WORKLOADS/migrate" 200
	assert_site moved_sleep
	assert_equal "$(query '[at("moved_sleep") | select(.state == "sleep").count] | add')" 200
	assert_equal "$(awk -v most="$(query .duration_ns)" '$6 <= 0 || $6 > most' samples)" ''
}

@test "every wait has its state" {
	record -- "$WORKLOADS/states"
	judge_states
}

@test "--state keeps only the states named" {
	for pair in in_vfork:uninterruptible in_sleep:sleep 'in_vfork|in_stop:stopped,uninterruptible'; do
		record --state "${pair#*:}" -- "$WORKLOADS/states"
		assert_site "${pair%:*}"
		assert_equal "$(recorded_at 'in_vfork|in_sleep|in_stop')" "$(recorded_at "${pair%:*}")"
	done
}

@test "two spinners on one CPU are preempted, all of it on the run queue, and woken by nobody" {
	record --state preempted -- "$WORKLOADS/spinners" 2 1000 100000
	assert_site spin
	assert_equal "$(query '[at("spin").woken_by[]] | length')" 0
	assert_equal "$(query '[.waits[].state] | unique[]')" preempted
	assert_near_busy "$(query '[.threads[] | select(.comm == "spinner").runqueue_ns] | add')" \
		"$(measured spin)" 10 'time on the run queue'
}

@test "one long wait stays exact among a million short ones, and the sample rate is capped" {
	record -- "$WORKLOADS/pingpong" 5000 500000 "$(first_cpu)"
	assert_equal "$(waits_at one_long_sleep | awk '$6 >= 499e6' | wc -l)" 1
	assert_site one_long_sleep
	assert_site ping
	assert_site pong
	assert_thread ping
	assert_between "$(waits_at 'ping|pong' | wc -l)" 200 7500 'samples in 5 s on one CPU'
	assert_nothing_lost
}

@test "--off-cpu-thresh 0 keeps every wait, and a given threshold is fixed" {
	record --off-cpu-thresh 0 -- "$WORKLOADS/sleeps" 500 200
	assert_between "$(waits_at 'first_site;.*do_nanosleep' | wc -l)" 490 520 samples
	for threshold in 50 50ms 0.05s; do
		record --off-cpu-thresh $threshold -- "$WORKLOADS/sleeps" 100 2000 0 60000
		# A short preemption beside the sleep may stand for a whole 50 ms, so it is left out.
		assert_between "$(recorded_at 'last_site;.*do_nanosleep')" $((57 * MS)) "$(measured last_site 5)"
		assert_between "$(recorded_at first_site)" $(($(measured first_site) - 110 * MS)) \
			$(($(measured first_site) + 110 * MS))
		assert_equal "$(waits_at first_site | awk '$6 < 50e6')" ''
	done
}

@test "--call-graph dwarf unwinds, a small dump is cut, and fp invents no frames" {
	for mode in auto dwarf dwarf,16384; do
		record --call-graph $mode -- "$WORKLOADS/sleeps" 0 0 0 50000
		judge_whole_stack
	done
	for mode in fp dwarf,16; do
		record --call-graph $mode -- "$WORKLOADS/sleeps" 0 0 0 50000
		assert_site last_site 5 2>/dev/null && [[ ${GUEST:-} != *-arm64 ]] &&
			fail "$mode found a frame that it cannot know"
		# The workload's figure includes preemptions beside the sleep.
		assert_between "$(recorded_at do_nanosleep)" $((45 * MS)) $(($(measured last_site) * 110 / 100))
	done
}

@test "the file holds none of the program's memory" {
	SECRET=hunter2-on-the-stack record -- "$WORKLOADS/sleeps" 3 10000
	run -1 grep -c hunter2 perf.data
	refute_contains "$(perf evlist -v)" STACK_USER
}

@test "--on-cpu samples running time too, and nothing is counted twice" {
	record --on-cpu=1000 -- "$WORKLOADS/spinners" 1 1000 500000
	assert_site rest
	running=$(awk '$1 == "cpu-clock" && $7 ~ /spinner;spin/' samples | total_period)
	assert_near_busy $((running + $(recorded_at spin))) "$(measured spin 5)" 10 'time in spin'
	assert_equal "$(cut -f2 samples | sort -u | wc -l)" 1 'processes sampled'
	record --on-cpu -- "$WORKLOADS/spinners" 1 300
	grep -q ^cpu-clock samples
}

@test "a task that ends a wait is named, with its stack" {
	record -- "$WORKLOADS/wakes" mutex
	judge_mutex_waker
}

@test "a timer that ends a wait is named, not the task that it interrupted" {
	record -- sh -c "'$WORKLOADS/spinners' $(nproc) 400 & '$WORKLOADS/sleeps' 20 10000; wait"
	assert_equal "$(query '[at("first_site") | select(.state == "sleep").woken_by[].comm] | unique[]')" \
		'[timer]'
}

@test "an interrupt that ends a wait is named" {
	[[ $(findmnt -no SOURCE -T .) == /dev/* ]] || skip 'the temporary directory is on no disk'
	record --off-cpu-thresh 0 -- "$WORKLOADS/wakes" disk
	assert_site wait_for_disk 25
	(($(query '[at("wait_for_disk").woken_by[] | select(.comm | test("^\\[(disk|interrupt)"))] | length') > 0))
}

@test "a wake through a loopback socket names the sender, not the network's interrupt" {
	record -- "$WORKLOADS/wakes" socket
	assert_site wait_for_socket
	assert_equal "$(main_waker wait_for_socket comm)" sender
	assert_contains "$(main_waker wait_for_socket stack)" send_late
}

@test "a waker outside the target is named, with kernel frames only" {
	mkfifo gate
	exec {gate}<>gate
	start_recorder -- "$WORKLOADS/wakes" input <gate
	wait_until tid_of "$command" waiter
	sleep 0.3
	echo >&"$gate"
	wait_for_status "$recorder" 0
	assert_equal "$(main_waker wait_for_input pid)" "$BASHPID"
	assert_equal "$(main_waker wait_for_input comm)" "$(<"/proc/$BASHPID/comm")"
	assert_contains "$(main_waker wait_for_input stack)" pipe_write
	refute_contains "$(main_waker wait_for_input stack)" execute_command
	refute_contains "$(perf script --show-mmap-events -F pid)" " $BASHPID/$BASHPID: ["
}
