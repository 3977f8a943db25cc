#!/usr/bin/env bats
# Under load nothing is lost; where something must be, it is counted.
# shellcheck disable=SC2154 # the helpers set variables

load recording

# assert_every_thread SITE COUNT MILLISECONDS: each slept there for that long, or up to its wall time.
assert_every_thread() {
	assert_equal "$(grep -c "^$1 " truth)" "$2" 'threads that ran'
	assert_equal "$(waits_at "$1" | awk -v least=$(($3 * MS * 99 / 100 - $(stolen_in_test))) '
		NR == FNR { wall[$2] = $5; next }
		/;usleep;/ && $6 > 128e6 { slept[$3] += $6 }
		/;usleep;/ { all[$3] += $6 }
		END { for (tid in wall) wrong += !all[tid] || all[tid] < least || slept[tid] > wall[tid]
		print wrong }' truth -)" 0 'threads that are missing or wrong'
}

# assert_every_process SITE: shows what the recording has of those that it lacks there.
assert_every_process() {
	local pid
	comm -3 <(waits_at "$1" | cut -f2 | sort -u) <(cut -d' ' -f2 truth | sort -u) >odd
	[[ -s odd ]] || return 0
	head -n 3 odd | while read -r pid; do
		awk -v pid="$pid" '$2 == pid' truth samples
		perf script -i perf.data --show-task-events --show-mmap-events --ns -G -F pid,time |
			awk -v pid="$pid" '$1 == pid'
	done
	fail "$(wc -l <odd) processes are missing or unknown; lost: $(query '.lost | tojson')"
}

# threads_in_nanosleep PID COUNT
threads_in_nanosleep() {
	(($(grep -l nanosleep "/proc/$1"/task/*/stack | wc -l) == $2))
}

@test "2,000 threads are recorded with 1,024 descriptors" {
	ulimit -Sn 1024
	record -- "$WORKLOADS/crowd" 2000 1 1000000
	assert_equal "$(query '[.threads[] | select(.comm == "member")] | length')" 2000
	assert_every_thread crowd_sleep 2000 1000
	assert_nothing_lost
}

@test "5,000 threads that sleep five times are all there" {
	record -- "$WORKLOADS/crowd" 5000 5 200000
	assert_nothing_lost
	assert_site crowd_sleep
	assert_every_thread crowd_sleep 5000 1000
}

@test "attaching to 2,000 sleeping threads finds every stack" {
	background "$WORKLOADS/crowd" 2000 1 600000000
	wait_until threads_in_nanosleep "$started" 2000
	ulimit -Sn 1024
	record -p "$started" --duration 1s
	assert_equal "$(waits_at crowd_sleep | cut -f3 | sort -u | wc -l)" 2000
	assert_equal "$(recorded_at crowd_sleep)" $((2000 * $(query .duration_ns)))
}

@test "a storm of 10,000 short processes keeps its time and its stacks" {
	count=10000
	[[ ! ${GUEST:-} ]] || count=300
	# By default, a process that had waited long for a CPU could have its naps sampled away.
	record --off-cpu-thresh 1ms -- "$WORKLOADS/storm" $count
	assert_nothing_lost
	assert_site brief_life
	assert_every_process brief_life
}

@test "two recorders at once each see all of it" {
	record -- "$OFFCPU" -o inner.data -- "$WORKLOADS/sleeps" 40 10000 0 200000
	assert_slept first_site 40 10
	read_samples inner.data
	assert_slept first_site 40 10
}

@test "while the recorder is stopped time is lost, and recorded plus lost time is the truth" {
	start_recorder -m 8 --off-cpu-thresh 0 --call-graph fp -- "$WORKLOADS/pingpong" 1500 0 "$(first_cpu)"
	kill -STOP "$recorder"
	wait_until has_ended "$command"
	kill -CONT "$recorder"
	wait_for_status "$recorder" 0
	read -r samples lost recorded < <(query '"\(.lost.samples) \(.lost.ns) \([.waits[].ns] | add)"')
	((samples > 1000))
	grep -Eq '[1-9].* lost|lost.* [1-9]' messages
	# The first thread waits for the other two throughout. Before and after that, all three may.
	truth=$(($(measured 'ping|pong') + $(measured ping 5)))
	assert_within $((recorded + lost)) $truth $((truth + 3 * ($(query .duration_ns) - $(measured ping 5)))) 5 \
		'recorded and lost time'
}

@test "rounds stay short however large the ring, so that readers hold little" {
	start_recorder -m 64M --off-cpu-thresh 0 --call-graph fp -- "$WORKLOADS/crowd" 50 4000 1
	kill -STOP "$recorder"
	wait_until has_ended "$command"
	kill -CONT "$recorder"
	wait_for_status "$recorder" 0
	read -r samples rounds < <(perf report --stats | awk '!seen[$1]++ { count[$1] = $3 }
		END { print count["SAMPLE"], count["FINISHED_ROUND"] }')
	((samples > 100000))
	((rounds >= samples / 16384)) || fail "$samples samples are in $rounds rounds"
}

@test "a ring too small for stack dumps costs detail, not time" {
	record -m 1 -- "$WORKLOADS/crowd" 300 3 50000
	assert_within "$(query '([.waits[].ns] | add) + .lost.ns')" "$(measured crowd_sleep)" \
		$((301 * $(query .duration_ns))) 2 'recorded and lost time'
	(($(recorded_at do_nanosleep) > 0))
}
