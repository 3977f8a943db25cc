# For the tests of recording: `load recording`. Stock perf is the reader wherever it has a field
# for what is tested, and the workload's own measurements, in the file `truth`, are the answer.
# shellcheck shell=bash

load common

MS=1000000
# shellcheck disable=SC2034 # for the tests
SECOND=$((1000 * MS))
# One sampled wait stands for up to two thresholds.
SAMPLING_SLACK=$((2 * MS))
# Everything takes longer in an emulated machine.
PATIENCE_SECONDS=${GUEST:+300}
PATIENCE_SECONDS=${PATIENCE_SECONDS:-60}

teardown() {
	end_background
}

# background COMMAND...: sets $started. Teardown ends it, if the test has not waited for it.
background() {
	"$@" <&0 3>&- &
	started=$!
}

end_background() {
	local pid
	for pid in $(jobs -pr) $(jobs -ps) $(cat "$BATS_TEST_TMPDIR/orphans" 2>/dev/null); do
		# Bats has a job of its own where tests have a time limit.
		[[ /proc/$pid/exe -ef $BASH ]] && continue
		kill -KILL "$pid" || true
		wait "$pid" || true
	done 2>/dev/null
}

wait_until() {
	local deadline=$((SECONDS + PATIENCE_SECONDS))
	until "$@" 2>/dev/null; do
		((SECONDS < deadline)) || fail "gave up waiting for: $*" || return
		sleep 0.02
	done
}

has_ended() {
	[[ ! -e /proc/$1 ]] || grep -q '^State:.*Z' "/proc/$1/status"
}

# wait_for_status PID STATUS
wait_for_status() {
	local status=0
	wait_until has_ended "$1"
	wait "$1" || status=$?
	((status == $2)) || fail "exit status $status, not $2: $(cat messages 2>/dev/null)"
}

# Ping-pongs are pinned to it where their truth matters. Across CPUs, the kernel also bills a part of
# each wait for an idle CPU as running time, so that the workload measures too little.
first_cpu() {
	sed -n 's/^Cpus_allowed_list:\s*\([0-9]*\).*/\1/p' /proc/self/status
}

# tid_of PID THREAD_NAME
tid_of() {
	grep -lx "$2" "/proc/$1"/task/*/comm | cut -d/ -f5 | grep .
}

is_asleep() {
	! grep -h '^State:' "/proc/$1"/task/*/status | grep -qv sleeping
}

is_in_nanosleep() {
	grep -q nanosleep "/proc/$1/stack"
}

# Sets $started to a process whose threads "forward" and "backward" are deadlocked.
start_deadlock() {
	background "$WORKLOADS/deadlock"
	wait_until tid_of "$started" forward >/dev/null
	wait_until tid_of "$started" backward >/dev/null
	wait_until is_asleep "$started"
}

# start_recorder OPTIONS... -- COMMAND...: returns once COMMAND runs. Sets $recorder and $command.
start_recorder() {
	local options=()
	while [[ $1 != -- ]]; do
		options+=("$1") && shift
	done
	rm -f command.pid
	# A shell starts its background jobs with SIGINT ignored.
	background env --default-signal=INT,QUIT "$OFFCPU" "${options[@]}" -- \
		sh -c 'echo $$ >>orphans; echo $$ >command.pid; exec "$@"' sh "${@:2}" >truth 2>messages
	wait_until test -s command.pid
	# shellcheck disable=SC2034 # for the caller
	recorder=$started command=$(<command.pid)
}

# Prints one line a sample, tab-separated: event, pid, tid, CPU, time, period, root;...;leaf
perf_samples() {
	"${PERF:-perf}" script -i "${1:-perf.data}" --no-inline --ns --max-stack 512 \
		-F event,pid,tid,cpu,time,period,ip,sym | awk -v OFS='\t' '
		function flush() { if (head != "") print head, stack; head = stack = "" }
		/^\t/ { sub(/^[\t ]*[0-9a-f]+ /, ""); stack = stack == "" ? $0 : $0 ";" stack; next }
		NF { flush(); gsub(/[][]|:|\//, " "); head = $6 OFS $1 OFS $2 OFS $3 + 0 OFS $4 OFS $5 }
		END { flush() }'
}

# read_samples [FILE]: fills the file `samples`. perf must not complain.
read_samples() {
	perf_samples "$@" >samples 2>perf.messages || echo "exit status $?" >>perf.messages
	# It says this of every file from another architecture.
	sed -i '/^unwind: target platform=.* is not supported/d' perf.messages
	[[ ! -s perf.messages ]] || fail "perf says: $(<perf.messages)"
}

# The time for which a hypervisor has kept this machine's CPUs from running, since boot.
stolen_ns() {
	awk '$1 == "cpu" { printf "%.0f\n", $9 * 1e7 }' /proc/stat
}

STOLEN_BEFORE=$(stolen_ns)

# A task that is robbed while it runs neither waits nor gains CPU time. The kernel counts in 10 ms.
stolen_in_test() {
	echo $(($(stolen_ns) - STOLEN_BEFORE + 10 * MS))
}

# record ARGUMENTS...: must succeed. Leaves perf.data, truth, messages and samples.
record() {
	STOLEN_BEFORE=$(stolen_ns)
	"$OFFCPU" "$@" >truth 2>messages || fail "exit status $?: $(<messages)" || return
	read_samples perf.data
}

# Tests record whole machines only inside a pid namespace, where all tasks are their own.
in_pid_namespace() {
	unshare --fork --pid --mount-proc --kill-child "$@"
}

# waits_at FRAMES: the waits whose stack has FRAMES, a regular expression for whole names.
waits_at() {
	awk -F'\t' -v frames="(^|;)($1)(;|\$)" '$1 == "offcpu-time" && $7 ~ frames' samples
}

waits_of_thread() {
	awk -F'\t' -v tid="$1" '$1 == "offcpu-time" && $3 == tid' samples
}

total_period() {
	awk -F'\t' '{ ns += $6 } END { printf "%.0f\n", ns }'
}

recorded_at() {
	waits_at "$1" | total_period
}

# measured SITES [COLUMN]: the sum over the workload's lines, of the time off CPU by default.
measured() {
	awk -v site="^($1)\$" -v column="${2:-4}" \
		'$1 ~ site { sum += $column } END { printf "%.0f\n", sum }' truth
}

# recorded_in SITES: the waits there, from when the workload began to measure until it stopped.
# A preemption outside a system call may have no user stack: it belongs where its thread then was.
recorded_in() {
	awk -v site="^($1)\$" -v frames="(^|;)($1)(;|\$)" '
		FILENAME == "truth" && $1 ~ site && $7 {
			if (!($2 in entered) || $6 < entered[$2]) entered[$2] = $6
			if ($7 > left[$2]) left[$2] = $7
			if (!first || $6 < first) first = $6
			if ($7 > last) last = $7
		}
		FILENAME == "truth" || $1 != "offcpu-time" { next }
		{ time = $5 * 1e9 }
		$7 ~ frames && time >= first && time <= last { ns += $6 }
		$7 ~ /^(asm_|el0t_64_)/ && $7 !~ /;el0_svc/ && $3 in entered &&
			time >= entered[$3] && time <= left[$3] { ns += $6 }
		END { printf "%.0f\n", ns }' truth FS='\t' samples
}

measured_tid() {
	measured "$1" 2
}

# recorded_during SITE: all that its thread waited meanwhile. Needs no stack.
recorded_during() {
	waits_of_thread "$(measured_tid "$1")" | awk -F'\t' -v entered="$(measured "$1" 6)" \
		-v left="$(measured "$1" 7)" '$5 * 1e9 >= entered && $5 * 1e9 <= left' | total_period
}

# assert_within RECORDED LEAST MOST PERCENT WHAT
# PERCENT is for sampling and for interrupts, which the workload takes for waits. Load moves neither.
assert_within() {
	local least=$(($2 * (100 - $4) / 100 - $(stolen_in_test)))
	assert_between "$1" $((least > 0 ? least : 1)) $(($3 * (100 + $4) / 100 + SAMPLING_SLACK)) "$5"
}

# assert_near_busy RECORDED MEASURED PERCENT WHAT: for a thread that stays on one CPU.
assert_near_busy() {
	assert_within "$1" "$2" "$2" "$3" "$4"
}

# assert_measured NANOSECONDS SITES [PERCENT]
# The kernel bills a part of each wake as CPU time, and an emulator whatever the host ran meanwhile.
# So the truth lies between the workload's figure and its wall time.
assert_measured() {
	local column=5
	(($(measured "$2") > 0)) || fail "the workload measured nothing at $2" || return
	[[ ${GUEST:-}${EMULATED:-} || ! $2 =~ ^(spin|ping|pong)$ ]] || column=4
	assert_within "$1" "$(measured "$2")" "$(measured "$2" $column)" "${3:-5}" "time at $2"
}

# assert_site SITES [PERCENT]
assert_site() {
	assert_measured "$(recorded_in "$1")" "$@"
}

# assert_sleep NANOSECONDS SITES MILLISECONDS: asked for <= recorded <= wall, for sleeps of over 1 ms.
assert_sleep() {
	# A sleep's timer starts a moment before its thread leaves the CPU.
	assert_between "$1" $(($3 * MS * 99 / 100 - SAMPLING_SLACK - $(stolen_in_test))) \
		$(($(measured "$2" 5) + SAMPLING_SLACK)) "time at $2"
}

# assert_slept SITE COUNT MILLISECONDS_EACH
assert_slept() {
	assert_equal "$(measured "$1" 3)" "$2" "sleeps at $1" || return
	assert_sleep "$(recorded_in "$1")" "$1" $(($2 * $3))
}

# assert_thread SITE [PERCENT]: for a thread that spends its life in SITE. Needs no stack.
assert_thread() {
	assert_measured "$(waits_of_thread "$(measured_tid "$1")" | total_period)" "$@"
}

# assert_equal ACTUAL EXPECTED [WHAT]
assert_equal() {
	[[ $1 == "$2" ]] || fail "${3:-value} is '$1', not '$2'"
}

# assert_between ACTUAL LOW HIGH [WHAT]
assert_between() {
	awk -v a="$1" -v low="$2" -v high="$3" 'BEGIN { exit !(a != "" && a >= low && a <= high) }' ||
		fail "${4:-value} is '$1', not between $2 and $3"
}

# query FILTER [REPORT ARGUMENTS]: asks our own report for what perf has no field for.
query() {
	local json
	json=$("$OFFCPU" report -f json "${@:2}") || return
	jq -r "def at(frame): .waits[] | select(any(.stack[]; . == frame)); $1" <<<"$json"
}

# Prints one field of whatever woke SITE from most of its time.
main_waker() {
	query "[at(\"$1\").woken_by[]] | max_by(.ns).$2 | if type == \"array\" then join(\";\") else . end"
}

assert_nothing_lost() {
	assert_equal "$(query '.lost | with_entries(select(.value != 0)) | tojson')" '{}' 'what was lost'
}

# assert_refusal STATUS PATTERN COMMAND...: one short message, and the file `ran` is not made.
# shellcheck disable=SC2154 # run sets status, output and lines
assert_refusal() {
	run "${@:3}"
	assert_equal "$status" "$1" "the status of '${*:3}', which said '$output',"
	grep -Eqi -e "$2" <<<"$output" || fail "no /$2/ in: $output" || return
	((${#lines[@]} <= 2)) || fail "more than a cause and a remedy: $output" || return
	[[ ! -e ran ]] || fail 'the command was run'
}

# Prints the kernel's ids of what a process holds, as "prog ID", "map ID" and "link ID".
bpf_objects_of() {
	cat "/proc/$1"/fdinfo/* 2>/dev/null | sed -nE 's/^(prog|map|link)_id:\s*/\1 /p' | sort -u
}

# The judges below are shared by the tests on this kernel and those of recordings made in guests.

# judge_deadlock LEAST_DURATION: of threads that were deadlocked before the recording began.
judge_deadlock() {
	local duration site
	duration=$(query .duration_ns)
	((duration >= $1)) || fail "the recording lasted only $duration ns" || return
	for site in lock_a_then_b lock_b_then_a; do
		assert_equal "$(recorded_at "$site")" "$duration" "time at $site"
		assert_equal "$(query "at(\"$site\") | \"\(.reason) \(.runqueue_ns) \(.woken_by)\"")" 'futex 0 []'
	done
}

judge_states() {
	local pair
	for pair in in_vfork:uninterruptible in_sleep:sleep in_stop:stopped; do
		assert_site "${pair%:*}"
		assert_equal "$(query "[at(\"${pair%:*}\")] | max_by(.ns).state")" "${pair#*:}"
	done
}

judge_mutex_waker() {
	assert_site wait_for_mutex
	assert_equal "$(main_waker wait_for_mutex comm)" holder
	assert_contains "$(main_waker wait_for_mutex stack)" hold_then_unlock
}

# Kernel frames come last, end in the scheduler, and none is the tracer's.
judge_whole_stack() {
	local stack
	stack=$(waits_at last_site | sort -k6,6n | tail -n 1 | cut -f7)
	[[ $stack == *'main;last_site;sleep_at;'*usleep*do_nanosleep*schedule* ]] || fail "stack: $stack"
	# Further up, such a frame is true: a task can be interrupted or preempted in a tracepoint.
	assert_equal "$(grep -E ';_*(bpf_|traceiter_|k(ret)?probe_|ftrace_)[^;]*$' samples)" '' \
		'stacks that end in the tracer'
}

# With frame pointers alone, programs built without them have kernel frames and little else.
judge_without_unwinding() {
	assert_sleep "$(waits_of_thread "$(measured_tid last_site)" | grep do_nanosleep | total_period)" \
		'first_site|last_site' 400
	assert_measured "$(recorded_during in_stop)" in_stop
	assert_equal "$(query '[at("do_signal_stop_[k]")] | max_by(.ns).state')" stopped
}

# judge_mixed_waits RUNG: of sleeps, states, a mutex and a ping-pong.
judge_mixed_waits() {
	grep -qa "${1%,*}" perf.data
	assert_thread ping 10
	# Some kernels skip sched_switch now and then, which only a hook at resume makes up for.
	[[ $1 == switch-out* ]] || assert_nothing_lost
	assert_equal "$(query '[.waits[] | select(.comm == "waiter").woken_by[]] | max_by(.ns).comm')" holder
	if [[ $1 == switch-out* ]]; then
		judge_without_unwinding
	else
		assert_slept first_site 20 10
		assert_slept last_site 1 200
		judge_whole_stack
		judge_states
		judge_mutex_waker
	fi
}

# Whatever task was on the CPU when the timer fired.
judge_timer_wakers() {
	assert_equal "$(query '[at("first_site") | select(.reason == "sleep").woken_by[].comm] | unique[]')" \
		'[timer]'
}
