#!/usr/bin/env bats
# offcpu-rec why, on real commands whose critical path is known.

load why

@test "a convoy is laid on the lock's holder, and parallel work on nobody" {
	mkfifo never
	# shellcheck disable=SC2016 # for the inner shell
	"$OFFCPU" -q -- bash -c 'from=$EPOCHREALTIME
		cat never & "$0" 400 | cat; perl -e "select undef, undef, undef, 0.2"; echo >never
		echo wall 0 0 $((${EPOCHREALTIME/./} - ${from/./}))000' "$WORKLOADS/convoy" >truth
	assert_adds_up
	assert_equal "$(ask '[.path[].ns] | . == (sort | reverse)')" true 'largest first'
	assert_between "$(ask .wall_ns)" "$(measured wall)" "$(query .duration_ns)" 'wall time'
	assert_spent '.comm == "holder" and .reason == "sleep"' 400
	assert_spent '.comm == "perl" and .object == "timer 200 ms"' 200
	assert_equal "$(ask 'spent(.object // "" | endswith("/never")) < 100e6')" true 'the idle reader'
	assert_equal "$(ask 'worst | "\(.held_up.site) \(.via[-1].site) \(.via[0].comm)"')" \
		'take_lock take_lock bash'

	run -0 "$OFFCPU" why
	assert_equal "${lines[0]}" "$(ask .sentence)"
	assert_contains "$output" 'asleep in sleep_at (holder) at measure.h:'
	assert_contains "$output" 'kept convoy on lock lock in take_lock'
	assert_contains "$output" 'By command: '
}

@test "running and waiting are not counted twice, with --on-cpu or without" {
	local options
	for options in --on-cpu -q; do
		"$OFFCPU" "$options" -- "$WORKLOADS/spin_then_wait" 200 300 >truth
		assert_adds_up
		assert_between "$(ask .wall_ns)" "$(measured 'spin|wait_in_vain' 5)" "$(query .duration_ns)" 'wall time'
		assert_spent '.site == "wait_in_vain"' 300
		assert_between "$(ask 'spent(.reason == "cpu")')" \
			$((($(measured spin 5) - $(measured spin)) * 9 / 10)) $(($(ask .wall_ns) - 290 * MS)) cpu
		[[ $options == -q ]] || assert_equal "$(ask 'first(.path[] | select(.reason == "cpu")).site')" spin
	done
}

@test "threads that nap in the background hold nothing up, however the process ends" {
	local how
	for how in nap told exit; do
		"$OFFCPU" -q -- "$WORKLOADS/background" $how
		assert_equal "$(ask worst.site)" real_cause "the cause with '$how'"
		assert_spent '.site == "real_cause"' 300
	done
}

@test "-p explains a process whose main thread has exited" {
	background "$WORKLOADS/background" leave
	# shellcheck disable=SC2154 # background sets it
	wait_until has_ended "$started"
	wait_until is_in_nanosleep "$(wait_until tid_of "$started" survivor)"
	"$OFFCPU" -q -p "$started" -- sleep 0.1
	assert_equal "$(ask '"\(.path | length) \(.path[0] | "\(.reason) \(.site)")"' -p "$started")" '1 sleep stay_behind'
}

@test "-p explains one process" {
	"$OFFCPU" -q -- sh -c 'sleep 0.3; sleep 0.1 & echo $!; wait' >pid
	assert_adds_up -p "$(<pid)"
	assert_spent '.command == "sleep 0.1" and .reason == "sleep"' 100 -p "$(<pid)"
	assert_equal "$(ask 'spent(.command == "sleep 0.3")' -p "$(<pid)")" 0
	assert_refusal 2 'no process 4194305; it has [0-9]+ \(sh\)' "$OFFCPU" why -p 4194305
}

@test "a build's files are named" {
	printf '.PHONY: all\nall: %s\n' {array,buffer,error,io,log,table,text,units}.o >Makefile
	printf '%%.o:\n\tcc -O2 -D_GNU_SOURCE -I%s -c %s/base/$*.c\n' "$ROOT/src" "$ROOT/src" >>Makefile
	MAKEFLAGS='' "$OFFCPU" -q -- make -s -j1
	assert_adds_up
	assert_equal "$(ask .unexplained_ns)" 0
	assert_equal "$(ask 'first(.path[] | select(.command == "cc1 units.c" and .reason == "cpu")).via | map(.comm) | join(" ")')" 'make cc'
	assert_equal "$(ask '[.by[].command | select(startswith("cc1 "))] | length' --by command)" 8
	run -0 "$OFFCPU" why --top 50
	assert_contains "$output" 'running (cc1'
}

@test "a reply over loopback is laid on the sender" {
	# A busy kernel may leave the packet to ksoftirqd, and then no recording shows the sender.
	for _ in 1 2 3 4 5; do
		"$OFFCPU" -q -- "$WORKLOADS/wakes" socket >truth
		"$OFFCPU" report -f json >report.json
		jq -e 'any(.waits[] | select(.comm == "waiter" and .reason == "socket");
			.woken_by[0].comm == "sender")' report.json >/dev/null && break
	done
	assert_equal "$(ask 'worst | "\(.comm) \(.reason) \(.via[-1].reason)"')" 'sender sleep socket'
}

@test "a parent that polls for a child's end is waiting for the child" {
	"$OFFCPU" -q -- /usr/bin/python3 -c 'import subprocess
for _ in 1, 2: subprocess.run(["sleep", "0.3"], timeout=60)'
	assert_spent '.command == "sleep 0.3" and .reason == "sleep"' 600
}

@test "a process outside the command explains the wait for it, and no more" {
	mkfifo ask answer
	in_pid_namespace sh -c '
		(sleep 0.3; read -r _ <ask; sleep 0.2; echo >answer; sleep 60) &
		until [ "$(cat /proc/$!/wchan)" = wait_for_partner ]; do sleep 0.02; done
		"$0" -q -a -- sh -c "sleep 0.1; echo >ask; read -r _ <answer"' "$OFFCPU"
	assert_adds_up
	assert_spent '.command == "sleep 0.1" and .reason == "sleep"' 100
	assert_equal "$(ask 'first(.path[] | select(.command == "sleep 0.2" and .reason == "sleep")).via[0].object')" "$PWD/answer"
}

@test "sampled waits between threads are divided, and marked as estimates" {
	cat >pair.py <<-'EOF'
		import os, socket, time
		client, server = socket.socketpair()
		def look_up():
		    time.sleep(0.0003)
		if os.fork() == 0:
		    client.close()
		    while server.recv(1):
		        look_up()
		        server.send(b"x")
		    os._exit(0)
		for _ in range(1000):
		    client.send(b"x")
		    client.recv(1)
	EOF
	"$OFFCPU" -q --off-cpu-thresh 5ms -- /usr/bin/python3 pair.py
	assert_adds_up
	assert_equal "$(ask '.unexplained_ns + spent(.reason == "socket")')" 0
	assert_equal "$(ask 'worst | "\(.site) \(.estimated_ns > 0 and .error_ns > 0) \(.via[-1].reason)"')" 'look_up true socket'
	run -0 "$OFFCPU" why
	assert_contains "$output" ' ~'
}

@test "--in-order, --by and --time are views of one path" {
	"$OFFCPU" -q -- sh -c '"$0" phase fetch; sleep 0.2; "$0" phase build; sleep 0.3; sleep 0.1' "$OFFCPU"
	local sleeps='[.path[] | select(.reason == "sleep") | "\(.phase) \(.command)"] | join(", ")' view
	assert_equal "$(ask "$sleeps" --in-order)" 'fetch sleep 0.2, build sleep 0.3, build sleep 0.1'
	assert_equal "$(ask '.path | [.[:-1][] | .at_ns + .ns] == [.[1:][].at_ns]' --in-order)" true
	for view in command test phase object; do
		assert_equal "$(ask '([.by[].ns] | add) == .wall_ns' --by $view)" true "the sum by $view"
	done
	assert_equal "$(ask '[.by[] | select(.phase)] | map(.phase) | sort | join(" ")' --by phase)" 'build fetch'

	local from
	from=$(ask '.path[] | select(.command == "sleep 0.3" and .reason == "sleep").longest_at_ns')
	assert_equal "$(ask '"\(.wall_ns) \(.path | map(.command) | join(""))"' --time "${from}ns,$((from + 1000))ns")" '1000 sleep 0.3'
	assert_refusal 2 'after sh had ended' "$OFFCPU" why --time 1000s,

	run -0 "$OFFCPU" why --in-order
	[[ $output == *$'\n'*'(sleep 0.2)'*'(sleep 0.3)'* ]] || fail "$output"
	run -0 "$OFFCPU" why --by phase
	assert_contains "$output" '%  build'
}

@test "a saving stops where another chain becomes the longest" {
	"$OFFCPU" -q -- sh -c 'sleep 1 & sleep 0.6; wait'
	# Whatever the load added, it is in the path's other steps, or in the shorter sleep's process.
	local other
	other=$(query '[.threads[] | select(.comm == "sleep") | .off_cpu_ns] | min')
	assert_between "$(ask 'worst | .ns - .saves_ns')" $((600 * MS - $(ask '.wall_ns - worst.ns'))) \
		$((other + $(ask '.wall_ns - worst.ns') + 50 * MS)) 'what is left of the step'
	assert_equal "$(ask '(.wall_ns - .estimate.wall_ns) - worst.saves_ns | fabs < 1e8' --faster 'timer 1')" true
	assert_equal "$(ask '.estimate | .low_ns <= .wall_ns and .wall_ns <= .high_ns and .wall_ns >= 5e8' --faster 'sleep 1$=50')" true
	assert_equal "$(ask '.findings[] | select(.kind == "fixed sleep").text | startswith("'\''sleep 1'\''")')" true
	assert_equal "$(ask 'worst["then"].command')" 'sleep 0.6'
	assert_contains "$(ask .no_estimate --faster no_such_step)" 'matches nothing'
	assert_contains "$(ask .no_estimate --cpus 4 --time 0.1s,0.2s)" 'only a part'
	run -0 "$OFFCPU" why --faster 'sleep 1$' --cpus 4
	assert_contains "${lines[1]}" "With 100% less of 'sleep 1\$' and 4 CPUs it would take"
}

@test "--faster with a script's name means all that it runs, and with a command's only that" {
	echo 'sleep 0.4; true' >fetch.sh
	"$OFFCPU" -q -- sh -c 'sleep 0.2; sh fetch.sh; true'
	assert_between "$(ask .estimate.wall_ns --faster 'fetch\.sh')" $((190 * MS)) $(($(ask .wall_ns) - 390 * MS))
	assert_between "$(ask .estimate.wall_ns --faster 'sleep 0\.2')" $((390 * MS)) $(($(ask .wall_ns) - 190 * MS))
}

@test "findings tell of polling, of repeats and of too few jobs" {
	"$OFFCPU" -q -- /usr/bin/python3 -Sc $'import time\ndef await_ready():\n for _ in range(20): time.sleep(0.03)\nawait_ready()'
	assert_contains "$(ask '.findings[] | select(.kind == "polling").text')" 'await_ready'
	"$OFFCPU" -q -- sh -c 'for i in $(seq 30); do perl -e "1 for 1..600000"; done'
	assert_contains "$(ask '.findings[] | select(.kind == "repeats").text')" 'run 30 times'
	printf 'all: a b c d e f g h\na b c d e f g h:\n\t@sleep 0.2\n' >Makefile
	MAKEFLAGS='' "$OFFCPU" -q -- make -j2
	assert_equal "$(ask '(.findings | any(.kind == "too few jobs")) or spent(.reason == "run queue") > .wall_ns / 4')" true
}

@test "who had the CPU is told apart: another tenant, and the job itself" {
	# Names that no other process on the machine has.
	cp /bin/sh tenant$$
	ln -s "$(command -v perl)" job$$
	background taskset -c "$(first_cpu)" ./tenant$$ -c 'while :; do :; done'
	"$OFFCPU" -q -- taskset -c "$(first_cpu)" sh -c 'for i in 1 2; do "$0" -e "1 while (times)[0] < 0.15" & done; wait' ./job$$
	assert_equal "$(ask '.cpu_taken_by[] | "\(.comm) \(.of_command)"' | grep -E "^(job|tenant)$$ " | sort | xargs)" \
		"job$$ true tenant$$ false"
	assert_equal "$(ask '([.cpu_taken_by[].ns] | add) <= spent(.reason == "run queue") and .parallelism < 1')" true
	assert_equal "$(ask '.findings | any(.kind == "cpus taken")')" true
}

@test "threads that take turns wait for a lock, though it is built on a condition variable" {
	"$OFFCPU" -q -- "$WORKLOADS/turns"
	assert_equal "$(query '[at("await_turn") | select(.reason == "futex").idle] | unique | tojson')" '[false]'
}

@test "Ruby's threads are not idle while they wait for the interpreter" {
	# They all stop together: one that has finished waits in a cache of threads, and is idle there.
	"$OFFCPU" -q -- ruby --disable-gems -e '3.times.map { Thread.new { Thread.current.name = "spin"
		nil while Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) < 0.9 } }.each(&:join)'
	assert_equal "$(query '[.waits[] | select(.comm == "spin" and .reason == "futex")] | max_by(.ns).idle')" false
}

@test "csv and markdown keep names as text" {
	cp /bin/sleep '=1+"<b>|'
	"$OFFCPU" -q -- './=1+"<b>|' 0.1
	"$OFFCPU" why -o steps.csv --label branch=@main --label 'commit=a,"b"'
	/usr/bin/python3 - "$(ask .wall_ns)" "$(ask '.path | length')" <<-'EOF'
		import csv, sys
		rows = list(csv.DictReader(open("steps.csv", newline="")))
		assert [sum(int(row["ns"]) for row in rows), len(rows)] == [int(n) for n in sys.argv[1:]], rows
		assert {(row["branch"], row["commit"]) for row in rows} == {("'@main", 'a,"b"')}, rows
		assert [row["comm"] for row in rows if row["reason"] == "sleep"] == ["'=1+\"<b>|"], rows
	EOF
	run -0 "$OFFCPU" why -f markdown
	assert_contains "$output" '| time | share | step |'
	assert_contains "$output" '=1+&#34;&#60;b&#62;&#124;'
	refute_contains "$output" '<b>'
}

@test "a recording that cannot tell, and a question that makes no sense, are refused" {
	"$OFFCPU" -q --state sleep -- sleep 0.01
	assert_refusal 2 'without --state' "$OFFCPU" why
	assert_refusal 2 'one recording' "$OFFCPU" why -i perf.data -i perf.data
	assert_refusal 2 'command, test, phase and object' "$OFFCPU" why --by thread
	assert_refusal 2 'percentage from 0 to 100' "$OFFCPU" why --faster 'sleep=150'
	assert_refusal 2 '\-\-faster' "$OFFCPU" why --faster '('
	assert_refusal 2 '\-\-cpus' "$OFFCPU" why --cpus 0
	assert_refusal 2 'KEY=VALUE' "$OFFCPU" why -f csv --label main
	assert_refusal 2 "column 'ns' already" "$OFFCPU" why -f csv --label ns=1
	assert_refusal 2 '\-f csv' "$OFFCPU" why --label a=b
	perf record -q -e cpu-clock -- true
	assert_refusal 2 'who woke whom' "$OFFCPU" why
}
