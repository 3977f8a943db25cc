#!/usr/bin/env bats
# Recorded time is the time that the workload measured, and stock perf reads it.
# shellcheck disable=SC2154 # the helpers set variables

load recording

# record_with_switches THRESHOLD COMMAND...: leaves the kernel's own account in the file `switches`,
# as lines of TID, nanoseconds, and OUT or IN.
record_with_switches() {
	record --off-cpu-thresh "$1" -- perf record -q -N -B --no-bpf-event -e dummy --switch-events \
		-k CLOCK_MONOTONIC -m 512 -o switches.data -- "${@:2}"
	perf script -i switches.data --show-switch-events --ns -F tid,time |
		awk '$3 ~ /SWITCH/ { gsub(/[.:]/, "", $2); print $1, $2, $4 }' >switches
}

@test "each site's time is what was slept, with a whole stack and the program's build id" {
	record -- "$WORKLOADS/sleeps" 40 10000 0 700000
	assert_slept first_site 40 10
	assert_slept last_site 1 700
	judge_whole_stack
	assert_contains "$(perf buildid-list)" "$(build_id_of "$WORKLOADS/sleeps")"
	assert_contains "$(perf buildid-list)" '[kernel.kallsyms]'
	assert_nothing_lost
}

@test "at threshold 0 the waits are the kernel's own switches, one for one" {
	record_with_switches 0 "$WORKLOADS/sleeps" 500 200
	waits_of_thread "$(measured_tid first_site)" |
		awk '{ sub(/[.]/, "", $5); printf "%s %.0f BEGIN %s\n", $3, $5 - $6, $6 }' >waits
	# Our hook runs just before the kernel writes its record.
	sort -k2,2n waits switches | awk '
		$3 == "BEGIN" { begins++; length_ns = $4 }
		$3 == "OUT" { if (left && begins != 1) print "unmatched"; left = $2; begins = 0 }
		$3 == "IN" && left { error = length_ns - ($2 - left); print error < 0 ? -error : error }' |
		sort -n >errors
	refute_contains "$(<errors)" unmatched
	(($(wc -l <errors) > 250))
	[[ ${GUEST:-} ]] ||
		assert_between "$(awk '{ ns[NR] = $1 } END { print ns[int(NR / 2)] }' errors)" 0 20000 'the median error'
}

@test "waits under the threshold are sampled without favouring a site" {
	record_with_switches 1ms "$WORKLOADS/sleeps" 8000 100 300
	total=$(awk '$3 == "OUT" { left = $2 } $3 == "IN" && left { sum += $2 - left }
		END { printf "%.0f", sum }' switches)
	assert_within "$(recorded_at 'first_site|second_site')" "$total" \
		"$(measured 'first_site|second_site' 5)" 2 'the total'
	# Six standard deviations, of about 1,300 samples.
	assert_site first_site 15
	assert_site second_site 15
	# A timer that is 16 ms late, as when the host takes the CPU, makes the next wait exact.
	assert_equal "$(waits_of_thread "$(measured_tid first_site)" | awk '
		$6 >= 16e6 { late++ }
		$6 < 1e6 && $7 ~ /(first|second)_site/ { if (late) late--; else short++ }
		END { print short + 0 }')" 0 'samples of under 1 ms'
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
			assert_slept first_site 10 30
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
	assert_slept moved_sleep 200 10
	assert_equal "$(waits_at moved_sleep | cut -f4 | sort -u | wc -l)" 2 CPUs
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
	assert_measured "$(recorded_at spin)" spin # in a loop they have stacks
	assert_equal "$(query '[at("spin").woken_by[]] | length')" 0
	assert_equal "$(query '[.waits[].state] | unique[]')" preempted
	assert_equal "$(query '[at("spin") | .runqueue_ns == .ns] | all')" true
}

@test "one long wait stays exact among a great many short ones" {
	record -- "$WORKLOADS/pingpong" 1500 500000 "$(first_cpu)"
	assert_slept one_long_sleep 1 500
	assert_equal "$(query '[at("one_long_sleep") | select(.reason == "sleep").count] | add')" 1
	assert_site ping
	assert_site pong
	assert_nothing_lost
}

@test "under load the rate is capped, the threshold is stored, and a stall stays exact" {
	record -- taskset -c "$(first_cpu)" "$WORKLOADS/crowd" 20 2000 1100 15000
	assert_site crowd_sleep
	# Of 40,000 waits: 1,000 a second, and 250 a thread, whose threshold may rise only with its time.
	assert_between "$(waits_at crowd_sleep | wc -l)" 1 $(($(query .duration_ns) / MS + 5000)) samples
	(($("$OFFCPU" check --max crowd_sleep=1000s -f json | jq '[.. | .threshold_ns? | numbers] | max') > MS))
	assert_between "$(query '[at("stall") | select(.reason == "sleep").ns] | add')" \
		$((15 * MS - $(stolen_in_test))) "$(measured stall 5)" 'the stall'
}

@test "a given threshold is fixed" {
	for threshold in 50 50ms 0.05s; do
		record --off-cpu-thresh $threshold -- "$WORKLOADS/sleeps" 100 2000 0 60000
		# A short preemption beside the sleep may stand for a whole 50 ms, so it is left out.
		assert_within "$(recorded_at 'last_site;.*do_nanosleep')" $((60 * MS)) "$(measured last_site 5)" 1 \
			'the long sleep'
		# A site's first and last 50 ms may go to its neighbours.
		assert_within "$(recorded_at first_site)" $((100 * MS)) $(($(measured first_site 5) + 100 * MS)) 1 \
			'the short sleeps'
		assert_between "$(waits_at first_site | wc -l)" 1 $(($(measured first_site 5) / (25 * MS) + 2)) samples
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
		assert_within "$(recorded_at do_nanosleep)" $((50 * MS)) "$(measured last_site 5)" 1 'the sleep'
	done
}

@test "the file holds none of the program's memory" {
	export SECRET=hunter2-on-the-stack
	# perf keeps the stack that it copies, and so shows that the secret is within reach.
	perf record -q -N -e context-switches -c 1 --call-graph dwarf -o control -- \
		"$WORKLOADS/stack_secret" </dev/null
	grep -qa hunter2 control

	record -- "$WORKLOADS/stack_secret" </dev/null
	(($(recorded_at keep_secret) > 0))
	mkfifo input
	background "$WORKLOADS/stack_secret" <>input >said
	wait_until test -s said
	wait_until is_asleep "$started"
	"$OFFCPU" -q -o open.data -p "$started" --duration 10ms
	assert_contains "$("$OFFCPU" report -i open.data -f folded)" keep_secret
	run -1 grep -ra hunter2 perf.data open.data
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
	judge_timer_wakers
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
	start_recorder --off-cpu-thresh 0 -- "$WORKLOADS/wakes" input <gate
	wait_until grep -q pipe "/proc/$command/stack"
	echo >&"$gate"
	wait_for_status "$recorder" 0
	assert_equal "$(main_waker wait_for_input pid)" "$BASHPID"
	assert_equal "$(main_waker wait_for_input comm)" "$(<"/proc/$BASHPID/comm")"
	assert_contains "$(main_waker wait_for_input stack)" pipe_write
	refute_contains "$(main_waker wait_for_input stack)" execute_command
	refute_contains "$(perf script --show-mmap-events -F pid)" " $BASHPID/$BASHPID: ["
}

@test "a stack whose pages leave memory during the wait stays whole" {
	mkfifo gate
	exec {gate}<>gate
	start_recorder -- "$WORKLOADS/paged_out" <gate
	wait_until grep -qa wait_on_absent_stack perf.data
	echo >&"$gate"
	wait_for_status "$recorder" 0
	read_samples
	tid=$(waits_at wait_on_absent_stack | cut -f3 | sort -u)
	waits_of_thread "$tid" | grep futex_wait >parts
	(($(wc -l <parts) >= 2))
	assert_equal "$(grep -v wait_on_absent_stack parts)" '' 'parts with a cut stack'
}

@test "each process has its exit status, or its signal and who sent that" {
	record -- bash -c 'sh -c "exit 3"
		tail -f /dev/null & until [[ $(</proc/$!/comm) == tail ]]; do sleep 0.01; done
		env kill -USR1 $!; wait'
	ending='.processes[] | select(.comm | IN("sh", "tail", "bash"))
		| "\(.comm) \(.exit_status) \(.signal) \(.killed_by)"'
	assert_equal "$(query "$ending" | xargs -d'\n' printf '%s; ')" \
		"bash 0 null null; sh 3 null null; tail null $(kill -l USR1) kill; "
}

@test "a wait that a child's exit ends is written, whatever the threshold" {
	record --off-cpu-thresh 10s -- sh -c 'for i in 1 2 3 4 5; do sleep 0.05; done; true'
	assert_equal "$(query '[.waits[] | select(.reason == "child").woken_by[]
		| select(.comm == "sleep").count] | add')" 5
}

@test "the CPUs that a job may use are those of the threads that did its work" {
	record -- "$WORKLOADS/crowd" 2 1 1000
	assert_equal "$(query '.sources[0].cpus | "\(.allowed) \(.online)"')" "$(nproc) $(getconf _NPROCESSORS_ONLN)"
	record -- "$WORKLOADS/spinners" 2 100
	assert_equal "$(query '.sources[0].cpus.allowed')" 1
}
