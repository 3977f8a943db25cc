#!/usr/bin/env bats
# Under load nothing is lost; where something must be, it is counted.
# shellcheck disable=SC2154 # the helpers set variables

load recording

# assert_every_thread SITE COUNT: each is there, with its own time within 5% (or 2 ms).
assert_every_thread() {
	assert_equal "$(grep -c "^$1 " truth)" "$2" 'threads that ran'
	assert_equal "$(waits_at "$1" | awk 'NR == FNR { truth[$2] += $4; next } { ns[$3] += $6 }
		END { for (tid in truth) wrong += !ns[tid] ||
			(ns[tid] - truth[tid]) ^ 2 > (truth[tid] * 0.05 + 2e6) ^ 2
		print wrong }' truth -)" 0 'threads that are missing or wrong'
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

@test "a storm of 20,000 short processes keeps its time and its stacks" {
	count=20000
	[[ ! ${GUEST:-} ]] || count=1000
	record -- "$WORKLOADS/storm" $count
	assert_nothing_lost
	assert_site brief_life
	assert_equal "$(query '[.threads[] | select(.comm == "storm")] | length >= '$count)" true
}

@test "two recorders at once each see all of it" {
	record -- "$OFFCPU" -o inner.data -- "$WORKLOADS/sleeps" 40 10000 0 200000
	assert_site 'first_site|last_site' 2
	read_samples inner.data
	assert_site 'first_site|last_site' 2
}

@test "while the recorder is stopped time is lost, and recorded plus lost time is the truth" {
	start_recorder -m 8 --off-cpu-thresh 0 --call-graph fp -- "$WORKLOADS/pingpong" 2500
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

@test "memory, descriptors and BPF maps stay flat as waits and processes go by" {
	[[ ! ${GUEST:-} ]] || skip 'an emulated machine makes too few waits to tell'
	source "$ROOT/scripts/lib/footprint.bash"
	mkfifo go finished
	exec {go}<>go {finished}<>finished
	start_recorder --off-cpu-thresh 0 -o /dev/null -- sh -c 'while read -r _; do
		"$0/storm" 1000 && "$0/crowd" 20 2500 300 && sleep 0.4; echo >finished; done' "$WORKLOADS" <go
	for step in 1 2 3 4 5; do
		echo >&"$go"
		read -r -t "$PATIENCE_SECONDS" _ <&"$finished"
		footprint "$recorder" | tee "step$step"
	done
	read -r memory descriptors maps <step2
	read -r last_memory last_descriptors last_maps <step5
	assert_between "$last_memory" 100 $((memory + 3072)) 'KiB after 150,000 more waits'
	assert_between "$last_descriptors" 5 $((descriptors + 2)) descriptors
	assert_between "$last_maps" 1 $((maps + 64)) 'KiB of BPF maps'
}
