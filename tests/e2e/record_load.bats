#!/usr/bin/env bats
# Under load nothing is lost; where something must be, it is counted.
# shellcheck disable=SC2154 # the helpers set variables

load recording

# assert_every_thread SITE COUNT: each is there, with its own time within 5% (or 2 ms).
# A thread can be preempted in SITE just outside its own measure, so only its sleeps can be too much.
assert_every_thread() {
	assert_equal "$(grep -c "^$1 " truth)" "$2" 'threads that ran'
	assert_equal "$(waits_at "$1" | awk 'NR == FNR { truth[$2] += $4; next }
		{ ns[$3] += $6 } /;usleep;/ { slept[$3] += $6 }
		END { for (tid in truth) wrong += !slept[tid] ||
			ns[tid] < truth[tid] * 0.95 - 2e6 || slept[tid] > truth[tid] * 1.05 + 2e6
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

# assert_flat FOOTPRINT LATER_FOOTPRINT
assert_flat() {
	local memory descriptors maps before
	read -ra before <"$1"
	read -r memory descriptors maps <"$2"
	assert_between "$memory" 100 $((before[0] + 2048)) 'KiB of memory' &&
		assert_between "$descriptors" 5 $((before[1] + 4)) descriptors &&
		assert_between "$maps" 1 $((before[2] + 64)) 'KiB of BPF maps'
}

@test "2,000 threads are recorded with 1,024 descriptors" {
	ulimit -Sn 1024
	record -- "$WORKLOADS/crowd" 2000 1 1000000
	assert_equal "$(query '[.threads[] | select(.comm == "member" and .off_cpu_ns > 0.99e9)] | length')" 2000
	assert_every_thread crowd_sleep 2000
	assert_nothing_lost
}

@test "5,000 threads that sleep five times are all there" {
	record -- "$WORKLOADS/crowd" 5000 5 200000
	assert_nothing_lost
	assert_site crowd_sleep
	assert_every_thread crowd_sleep 5000
}

@test "attaching to 2,000 sleeping threads finds every stack" {
	background "$WORKLOADS/crowd" 2000 1 600000000
	wait_until grep -qx 'Threads:.2001' "/proc/$started/status"
	wait_until is_asleep "$started"
	ulimit -Sn 1024
	record -p "$started" --duration 1s
	assert_equal "$(waits_at crowd_sleep | cut -f3 | sort -u | wc -l)" 2000
	assert_near "$(recorded_at crowd_sleep)" $((2000 * $(query .duration_ns))) 5
}

# The recorder remembers the last 8,192 tasks that ended, so its memory levels off only after those.
@test "a storm of 20,000 short processes keeps its time and its stacks, in a flat footprint" {
	half=10000
	[[ ! ${GUEST:-} ]] || half=300
	# By default, a process that had waited long for a CPU could have its naps sampled away.
	record --off-cpu-thresh 1ms -- bash -c 'source "$ROOT/scripts/lib/footprint.bash"
		for half in first second; do
			"$WORKLOADS/storm" $0 && sleep 0.5 && footprint $PPID >$half
		done' $half
	assert_nothing_lost
	assert_site brief_life
	assert_every_process brief_life
	[[ ${GUEST:-} ]] || assert_flat first second
}

@test "the footprint stays flat as waits go by" {
	"$OFFCPU" --off-cpu-thresh 0 -o /dev/null -- bash -c 'source "$ROOT/scripts/lib/footprint.bash"
		for step in 1 2 3 4; do
			"$WORKLOADS/crowd" 50 2000 300 && sleep 0.4 && footprint $PPID >$step
		done' >truth
	# A leak grows at every step. A queue does so only when the machine is busier than before.
	assert_flat 1 2 || assert_flat 2 3 || assert_flat 3 4
}

@test "two recorders at once each see all of it" {
	record -- "$OFFCPU" -o inner.data -- "$WORKLOADS/sleeps" 40 10000 0 200000
	assert_site 'first_site|last_site' 2
	read_samples inner.data
	assert_site 'first_site|last_site' 2
}

@test "while the recorder is stopped time is lost, and recorded plus lost time is the truth" {
	start_recorder -m 8 --off-cpu-thresh 0 --call-graph fp -- "$WORKLOADS/pingpong" 2500 0 "$(first_cpu)"
	sleep 0.1
	kill -STOP "$recorder"
	sleep 2
	kill -CONT "$recorder"
	wait_for_status "$recorder" 0
	read -r samples lost recorded < <(query '"\(.lost.samples) \(.lost.ns) \([.waits[].ns] | add)"')
	((samples > 1000))
	grep -Eq '[1-9].* lost|lost.* [1-9]' messages
	# The first thread waits for the other two throughout.
	assert_near $((recorded + lost)) $(($(measured 'ping|pong') + $(measured ping 5))) 5
}

@test "a ring too small for stack dumps costs detail, not time" {
	record -m 1 -- "$WORKLOADS/crowd" 300 3 50000
	assert_between "$(query '([.waits[].ns] | add) + .lost.ns')" \
		$(($(measured crowd_sleep) * 98 / 100)) $((301 * $(query .duration_ns)))
	(($(recorded_at do_nanosleep) > 0))
}
