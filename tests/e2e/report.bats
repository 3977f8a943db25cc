#!/usr/bin/env bats
# offcpu-rec report, on recordings of workloads whose waits are known.

load recording

# One recording for the tests that only read: a pool, a contended mutex and a ping-pong.
setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	PERF_BUILDID_DIR=$PWD/.debug "$OFFCPU" -q -- \
		sh -c '"$0/pool" & "$0/convoy" & "$0/pingpong" 300 >/dev/null; wait' "$WORKLOADS" >truth
}

use_shared_recording() {
	cp -a "$BATS_FILE_TMPDIR"/{perf.data,truth,.debug} .
}

folded_ns() {
	"$OFFCPU" report -f folded "$@" | awk '{ us += $NF } END { printf "%.0f\n", us * 1000 }'
}

@test "text leads with the contended mutex and sets the pool apart, on one screen" {
	use_shared_recording
	run -0 "$OFFCPU" report --comm pool,worker
	assert_contains "$(grep -v 'run queue' <<<"$output" | grep -A1 LONGEST)" contend
	assert_contains "$(sed -n '/^Idle/,$p' <<<"$output")" wait_for_work
	assert_measured "$(query '[at("wait_for_work") | select(.idle).ns] | add')" wait_for_work
	assert_measured "$(query '[at("contend") | select(.idle | not).ns] | add')" contend
	assert_measured "$(folded_ns --match 'contend|wait_for_work')" 'contend|wait_for_work'

	"$OFFCPU" report >screen
	assert_between "$(grep -cE '^ *[0-9.]+ [a-z]+ +<?[0-9]+% +[0-9]' screen)" 4 15 rows
	refute_contains "$(sed 1d screen | grep -v 'sh -c')" '...'
}

@test "totals agree with stock perf's" {
	use_shared_recording
	read_samples
	assert_near "$(query '[.waits[].ns] | add')" "$(recorded_at '.*')" 0.0001 json
	assert_near "$(query '[.threads[].off_cpu_ns] | add')" "$(recorded_at '.*')" 0.0001 threads
	assert_near "$(folded_ns)" "$(recorded_at '.*')" 0.1 folded
	assert_near "$(folded_ns --match '^take_lock$')" "$(recorded_at take_lock)" 0.1 'one site'
}

@test "a mutex is laid on its holder, with the function that released it" {
	use_shared_recording
	assert_equal "$(query '[at("take_lock") | select(.reason == "futex")] | max_by(.ns) |
		.woken_by[0] as $waker | "\($waker.comm) \($waker.site) \($waker.ns + .runqueue_ns == .ns)"')" \
		'holder release_lock true'
	assert_contains "$("$OFFCPU" report)" 'woken by holder in release_lock'
	assert_contains "$("$OFFCPU" report -f markdown)" '| holder in release_lock |'
}

@test "a parent that waits for a recorded child is idle, and --idle marks more" {
	use_shared_recording
	assert_equal "$(query '[.waits[] | select(.reason == "child" or .reason == "signal")] | max_by(.ns).idle')" true
	assert_equal "$(query '[at("take_lock") | select(.reason == "futex").idle] | unique[]')" false
	assert_equal "$(query '[at("take_lock").idle] | unique[]' --idle '^take_')" true
}

@test "filters choose threads, states and times" {
	use_shared_recording
	local tid
	tid=$(measured_tid contend)
	assert_equal "$(query '[.threads[].tid] | @csv' --tid "$tid")" "$tid"
	assert_equal "$(query '[.waits[].comm] | unique | join(" ")' --comm worker --comm ' holder')" 'holder worker'
	assert_equal "$(query '[.waits[].state] | unique[]' --state sleep)" sleep
	assert_equal "$(query .duration_ns --time 2s,2.5s)" $((500 * MS))
	assert_equal $(($(query .off_cpu_ns --time ,2s) + $(query .off_cpu_ns --time 2s,))) "$(query .off_cpu_ns)"
	run -0 "$OFFCPU" report --comm nobody
	assert_contains "$output" 'nothing in perf.data passes the filters'
}

@test "several recordings, a pipe and an archive read as one file does" {
	use_shared_recording
	local once
	once=$(query .off_cpu_ns)
	assert_equal "$(query '[.off_cpu_ns, (.waits | length)] | @csv' -i perf.data -i perf.data)" \
		"$((2 * once)),$(query '.waits | length')"
	assert_equal "$("$OFFCPU" inject -i perf.data | query .off_cpu_ns -i -)" "$once"
	"$OFFCPU" archive -o all.tar.zst
	assert_equal "$("$OFFCPU" report -f folded -i all.tar.zst --buildid-dir empty)" \
		"$("$OFFCPU" report -f folded)"
}

@test "the output's extension picks the format, and the recording is never overwritten" {
	use_shared_recording
	"$OFFCPU" report -o out.json
	jq -e '.version == 1' out.json
	assert_refusal 2 'the recording itself' "$OFFCPU" report -o ./perf.data
	cmp perf.data "$BATS_FILE_TMPDIR/perf.data"
	assert_refusal 2 'No space left' "$OFFCPU" report -o /dev/full
}

@test "bad input is refused with its cause" {
	assert_refusal 2 "perf.data.*No such file.*offcpu-rec -- COMMAND" "$OFFCPU" report
	use_shared_recording
	assert_refusal 2 'formats are text, json' "$OFFCPU" report -f xml
	assert_refusal 2 '--time.*FROM,TO' "$OFFCPU" report --time 3s
	assert_refusal 2 '--time.*ends before' "$OFFCPU" report --time 3s,1s
	assert_refusal 2 '--match.*regular expression' "$OFFCPU" report --match '('
	assert_refusal 2 "--pid.*'make'" "$OFFCPU" report --pid make
	assert_refusal 2 '--state.*uninterruptible' "$OFFCPU" report --state D
	assert_refusal 2 'truth' "$OFFCPU" report -i truth
}

@test "a recording that was cut short reads, with a warning" {
	use_shared_recording
	"$OFFCPU" inject -i perf.data | cat >whole.data
	head -c $(($(stat -c %s whole.data) * 9 / 10)) whole.data >perf.data
	run -0 --separate-stderr "$OFFCPU" report -f json
	# shellcheck disable=SC2154 # run sets stderr
	assert_contains "$stderr" 'cut short'
	jq -e '.cut_short and .off_cpu_ns > 0' <<<"$output"
}

@test "spinners on one CPU wait in the run queue, and nobody wakes them" {
	record -- "$WORKLOADS/spinners" 2 600
	assert_near_busy "$(query '[at("spin") | select(.reason == "run queue" and .state == "preempted" and
		.runqueue_ns == .ns and .woken_by == []).ns] | add')" "$(measured spin)" 5 'time on the run queue'
}

@test "other processes are set apart from the start, unless the command is never recorded" {
	cp "$WORKLOADS/sleeps" .
	# shellcheck disable=SC2016 # the inner shell expands these
	in_pid_namespace sh -c '$1 ./sleeps 9999 10000 &
		until grep -q nanosleep /proc/$!/wchan; do sleep .01; done
		"$0" -q -u 12345 -o late.data -- sh -c "sleep .2; exec $1 sleep .1"
		"$0" -q -u 12345 -o never.data -- sleep .2' "$OFFCPU" 'setpriv --reuid 12345'
	for pair in late:true never:false; do
		"$OFFCPU" diff -f json "${pair%:*}.data" "${pair%:*}.data" >diff.json
		assert_equal "$(jq '[.changes[] | select(.comm == "sleeps").bystander] | unique[]' diff.json)" \
			"${pair#*:}" "${pair%:*}: whether sleeps is set apart"
	done
}

@test "the recorder's closing summary names the top wait" {
	"$OFFCPU" -- "$WORKLOADS/convoy" 200 >truth 2>messages
	assert_contains "$(<messages)" 'Nothing lost'
	grep -E 'futex +convoy( 200)? +take_lock' messages
	grep 'woken by holder in release_lock' messages
	assert_equal "$(head -n 1 messages)" "$("$OFFCPU" why | head -n 1)" 'the first line'
	assert_contains "$(sed -n 2p messages)" "$("$OFFCPU" report | sed -n 2p)"
}

@test "the closing summary of a pipe has the totals" {
	"$OFFCPU" -o - -- sleep .1 2>messages | cat >perf.data
	assert_contains "$(<messages)" "$("$OFFCPU" report | grep -o '^Off CPU [^:]*'). Nothing lost."
}

@test "labels, objects, lines and phases are shown and matched" {
	cp "$WORKLOADS/convoy" .
	record -- sh -c 'sleep 0.11; "$0" phase second; sleep 0.12; ./convoy 100' "$OFFCPU"
	local sleeps='[.waits[] | select(.reason == "sleep").command] | unique | join(",")'
	assert_equal "$(query "$sleeps" --match '^sleep 0.11$')" 'sleep 0.11'
	assert_equal "$(query "$sleeps" --match '^timer 120 ms$')" 'sleep 0.12'
	assert_equal "$(query "$sleeps" --match '^second$' --comm sleep)" 'sleep 0.12'
	assert_equal "$(query '[.processes[] | select(.comm == "sleep").exit_status] | @csv')" 0,0
	assert_contains "$(query '[at("take_lock")] | max_by(.ns) | "\(.source) \(.objects[0].object)"')" \
		"convoy.c:$(grep -n -A4 'void take_lock' "$ROOT/tests/workloads/convoy.c" | sed -n 's/-.*mutex_lock.*//p') lock "
	"$OFFCPU" report -f folded | grep -q '^sleep;sleep 0.11;'
}

@test "a wait that rotation cut is one wait to a reader of all the pieces" {
	mkfifo gate
	"$OFFCPU" -q -o piece --switch-output 1s -- sh -c 'read -r line <gate' 3>&- &
	local recorder=$! pieces
	exec 4>gate # which returns once the shell has opened it
	pieces=$(find . -name 'piece.[0-9]*' | wc -l)
	until (($(find . -name 'piece.[0-9]*' | wc -l) >= pieces + 3)); do sleep .1; done
	echo >&4
	exec 4>&-
	wait "$recorder"
	assert_equal "$(query '.waits[0] | .longest_ns > .ns * 0.9' piece.[0-9]*)" true
	assert_between "$(query '.waits[0].ns' piece.[0-9]*)" "$SECOND" "$(query .duration_ns piece.[0-9]*)"
}

@test "perf's sched_switch stacks with switch records are waits" {
	perf record -q -N -e sched:sched_switch --switch-events --call-graph dwarf -- \
		"$WORKLOADS/sleeps" 0 0 0 200000 >truth
	assert_between "$(query '[at("last_site") | select(.reason == "sleep").ns] | add')" \
		$((190 * MS - $(stolen_in_test))) "$(measured last_site 5)" 'time asleep'
}

@test "hostile thread names stay text" {
	"$OFFCPU" -- "$WORKLOADS/named" '<b>|*x*`y`</b>' $'a;b\nc 5' $'\e[2J\xff"\\' >truth 2>messages
	local format
	for format in text json folded markdown; do
		"$OFFCPU" report -f "$format" --top 50 -o "$format"
	done
	"$OFFCPU" why --top 50 -o why
	for format in text json folded markdown why messages; do
		iconv -f UTF-8 -t UTF-8 "$format" >/dev/null
		run -1 grep -c '[[:cntrl:]]' "$format"
	done
	assert_contains "$(<text)" '\x1b[2J\xff"'
	assert_contains "$(<why)" 'a;b\x0ac 5'
	jq -e 'any(.threads[]; .comm == "a;b\\x0ac 5")' json
	grep -q '^a:b\\x0ac 5;' folded
	run -1 grep -v ' [0-9][0-9]*$' folded
	run -1 grep -E '<b>|[^\]`y|\|\*x' markdown
	assert_equal "$(grep '^|' markdown | tr -cd '|\n' | sort -u)" '|||||||||'
}

# Made by perf 7.3, built with BPF skeletons, which Debian's is not:
# perf record --off-cpu -e dummy -g -- sleeps 40 10000 0 700000
@test "a recording of perf record --off-cpu has its waits, exact and summed, also once injected" {
	cp "$ROOT/tests/fixtures/perf-off-cpu.truth" truth
	"$OFFCPU" inject -b -z -i "$ROOT/tests/fixtures/perf-off-cpu.data" -o injected
	for file in "$ROOT/tests/fixtures/perf-off-cpu.data" injected; do
		assert_near "$(query '[.waits[] | select(.comm == "sleeps").ns] | add' -i "$file")" \
			"$(measured 'first_site|last_site')" 1
		assert_equal "$(query '[.waits[].count] | add' -i "$file")" 41 waits
	done
}

@test "a CPU profile by perf record is running time" {
	perf record -q -e cpu-clock -g -- "$WORKLOADS/spinners" 1 200 >truth
	assert_equal "$(query '[.waits[] | select(.reason == "cpu" and .state == "running").ns] | add')" \
		"$(perf script -F period | awk '{ ns += $1 } END { printf "%.0f", ns }')"
	assert_contains "$("$OFFCPU" report | grep -m1 ' cpu ')" spin
	perf record -q -e page-faults -- true
	assert_refusal 2 'page-faults.*no measure of time' "$OFFCPU" report
}

@test "every public recording is reported, or refused for having no times" {
	[[ -d $CORPUS ]] || skip 'no corpus of public recordings here'
	local file reported=0
	for file in "$CORPUS"/*.data; do
		if "$OFFCPU" report -i "$file" -o out.json 2>messages; then
			jq -e '.running_ns + .off_cpu_ns == ([.waits[].ns] | add // 0)' out.json
			reported=$((reported + 1))
		else
			assert_contains "$(<messages)" 'no measure of time'
		fi
	done
	assert_between "$reported" 25 1000 'recordings reported'
}
