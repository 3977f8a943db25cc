#!/usr/bin/env bats
# The wrapped command runs as if the recorder were not there, and trouble gets one clear message.
# shellcheck disable=SC2154 # the helpers set variables

load recording
load terminal

# assert_unchanged PREPARATION PROGRAM: prints the same with and without the recorder.
assert_unchanged() {
	bash -c "$1; exec $2" >plain
	bash -c "$1; exec \"\$OFFCPU\" -q -- $2" >wrapped
	[[ -s plain ]]
	diff plain wrapped
}

as_nobody() {
	setpriv --reuid 65534 --regid 65534 --clear-groups "$@"
}

@test "the exit status is the command's" {
	run -0 "$OFFCPU" record -- true
	run -7 "$OFFCPU" -- sh -c 'exit 7'
	run -138 "$OFFCPU" -- sh -c 'kill -USR1 $$'
	run -137 "$OFFCPU" -- sh -c 'kill -KILL $$'
	run -7 env --ignore-signal=CHLD "$OFFCPU" -- sh -c 'exit 7'
	run -7 in_pid_namespace "$OFFCPU" -a -- sh -c 'exit 7'
}

@test "a command that cannot be run gives 126 or 127, and costs no earlier recording" {
	echo earlier >perf.data
	touch plain-file
	run -127 "$OFFCPU" -- no-such-command
	assert_contains "$output" no-such-command
	assert_equal "${#lines[@]}" 1 "lines in '$output'"
	assert_refusal 126 'plain-file.*Permission denied' "$OFFCPU" -- ./plain-file
	grep -qx earlier perf.data*
}

@test "a mistyped subcommand or a stray value is explained, and help is no command" {
	run -127 "$OFFCPU" reprot
	assert_contains "$output" 'a subcommand comes first'
	run -127 "$OFFCPU" -z 3 -- true
	assert_contains "$output" '-z3'
	assert_equal "$("$OFFCPU" help why)" "$("$OFFCPU" why --help)"
	assert_equal "$("$OFFCPU" record --version)" "$("$OFFCPU" -V)"
}

@test "the command's streams are its own" {
	echo question | "$OFFCPU" -q -- sh -c 'cat; echo complaint >&2' >out 2>err
	assert_equal "$(<out)" question
	assert_equal "$(<err)" complaint
	"$OFFCPU" -q -o - -- echo answer >piped 2>err
	assert_equal "$(<err)" answer
	assert_equal "$(head -c 8 piped)" PERFILE2
}

@test "closed standard streams stay closed, and nothing is written into the recording by mistake" {
	"$OFFCPU" -- sh -c 'for fd in 0 1 2; do [ ! -e /proc/$$/fd/$fd ] || exit 1; done; sleep 0.1' \
		<&- >&- 2>&-
	read_samples
	(($(recorded_at do_nanosleep) > 90 * MS))
}

@test "the command's descriptors, limits, signals, environment and scheduling are untouched" {
	assert_unchanged 'exec 9</dev/null' 'ls /proc/self/fd'
	assert_unchanged 'ulimit -Sn 20; ulimit -Sl 64' 'cat /proc/self/limits'
	assert_unchanged 'umask 027' "grep -E '^(Sig(Blk|Ign|Pnd)|Umask|Cpus_allowed|Cap)' /proc/self/status"
	assert_unchanged "trap '' INT TERM PIPE HUP USR2 XFSZ" "grep '^Sig[BI]' /proc/self/status"
	assert_unchanged : 'env -u _'
	assert_unchanged : "cut -d' ' -f5,6,18,19,40,41 /proc/self/stat /proc/self/timerslack_ns"
	env --block-signal=USR1,INT "$OFFCPU" -q -- grep SigBlk /proc/self/status >wrapped
	assert_equal "$(<wrapped)" "$(env --block-signal=USR1,INT grep SigBlk /proc/self/status)"
}

@test "the command has the terminal, and one Ctrl-C reaches it once" {
	cat >interactive <<-'END'
		[ -t 0 ] && [ -t 1 ] && [ -t 2 ] && : </dev/tty || exit 1
		trap 'echo >>interrupts' INT
		read -r line
		echo "$line" >typed
		until [ -e interrupts ]; do sleep 0.05; done
		sleep 0.3
		exit 9
	END
	start_terminal 'exec "$OFFCPU" -- sh interactive'
	press 'hello\n'
	wait_until test -s typed
	press '\003'
	wait_for_status "$started" 9
	assert_equal "$(<typed)" hello
	assert_equal "$(wc -l <interrupts)" 1 interrupts
	read_samples
}

@test "a signal sent to the recorder reaches the command, and the recording is finished" {
	for pair in INT:130 TERM:143 HUP:129; do
		start_recorder -- "$WORKLOADS/sleeps" 0 0 0 600000000
		wait_until is_in_nanosleep "$command"
		sleep 0.3
		kill "-${pair%:*}" "$recorder"
		wait_for_status "$recorder" "${pair#*:}"
		has_ended "$command"
		read_samples
		(($(recorded_at last_site) > 200 * MS))
		refute_contains "$("$OFFCPU" report 2>&1)" 'cut short'
	done
}

@test "Ctrl-C ends a shell's loop, unless the command survives it" {
	cat >job <<-'END'
		[ -e rounds ] && echo running 2 && exec sleep 600
		trap 'exit 5' INT; echo running 1
		while :; do sleep 0.05; done
	END
	start_terminal 'exec bash -c "for i in 1 2; do \"\$OFFCPU\" -q -- sh job; echo \$? >>rounds; done"'
	wait_for_screen 'running 1'
	press '\003'
	wait_for_screen 'running 2'
	press '\003'
	wait_for_status "$started" 130
	assert_equal "$(<rounds)" 5 'the rounds that ended'
	refute_contains "$("$OFFCPU" report 2>&1)" 'cut short'

	# One that came from elsewhere is only a status.
	run -0 perl -e 'system @ARGV; print $?' env --default-signal=INT "$OFFCPU" -q -- sh -c 'kill -INT $$'
	assert_equal "$output" $((130 << 8)) 'the wait status'
}

@test "a command that stops itself gives the prompt back, and goes on at fg or at its own SIGCONT" {
	cat >job <<-'END'
		echo $$ >command.pid; echo $$ $PPID >orphans
		kill -STOP $$; echo after fg; kill -TSTP $$; : >resumed; exit 9
	END
	start_terminal 'exec bash --norc -i'
	press '"$OFFCPU" -q -- sh job; echo first $?\n'
	wait_for_screen 'first 148'
	press 'fg; echo second $?\n'
	wait_for_screen 'second 148'
	grep -q 'after fg' screen
	kill -CONT "$(<command.pid)"
	wait_until has_ended "$(cut -d' ' -f2 orphans)"
	[[ -e resumed ]]
	refute_contains "$("$OFFCPU" report 2>&1)" 'cut short'
	assert_contains "$(query '[.waits[].state]')" stopped
}

@test "with no shell to tell, a stopped command does not stop the recording" {
	background setsid "$OFFCPU" -q --switch-output 100ms -- sh -c 'echo $$ >orphans; kill -STOP $$'
	wait_until grep -q '^State:.*stopped' "/proc/$(wait_until grep . orphans)/status"
	rm -f perf.data.2*
	wait_until compgen -G 'perf.data.2*'
	kill -CONT "$(<orphans)"
	wait_for_status "$started" 0
}

@test "a daemon that the command leaves behind does not hold the recorder" {
	timeout "$PATIENCE_SECONDS" "$OFFCPU" -- sh -c 'sleep 600 3>&- & echo $! >orphans; sleep 0.2'
	kill -0 "$(<orphans)"
}

@test "the summary has the top waits and the next command; -q has nothing" {
	record -o perf.data -- "$WORKLOADS/sleeps" 0 0 0 200000
	assert_contains "$(<messages)" last_site
	assert_contains "$(<messages)" 'offcpu-rec report'
	assert_contains "$(<messages)" lost
	refute_contains "$(<messages)" $'\e'
	record -q -- true
	assert_equal "$(<messages)" ''
	record -v -- true
	assert_contains "$(<messages)" "$("$OFFCPU" doctor -f json | jq -r .rungs.resume)"
}

@test "the file is private, and an earlier one becomes FILE.old" {
	echo earlier >'my file'
	umask 0
	"$OFFCPU" -o 'my file' -- true
	assert_equal "$(stat -c %a 'my file')" 600
	assert_equal "$(<'my file.old')" earlier
	"$OFFCPU" -o /dev/null -- true
	[[ -c /dev/null ]]
	[[ ! -e /dev/null.old ]]
}

@test "under sudo the file is the user's, who can report it; others get Permission denied" {
	make_public_directory
	SUDO_UID=65534 SUDO_GID=65534 SUDO_USER=nobody "$OFFCPU" -- ./sleeps 1
	assert_equal "$(stat -c '%u:%g %a' perf.data)" '65534:65534 600'
	rm sleeps
	run -0 as_nobody ./offcpu-rec report -f folded
	assert_contains "$output" 'main;first_site'
	assert_contains "$output" 'do_nanosleep_[k]'
	chown 0 perf.data
	assert_refusal 2 'perf.data.*Permission denied' as_nobody ./offcpu-rec report
}

@test "without root: one message, or with --best-effort the command all the same" {
	make_public_directory
	assert_refusal 125 'sudo|root' as_nobody ./offcpu-rec -- touch ran
	[[ ! -e perf.data ]]
	run -1 as_nobody ./offcpu-rec doctor -f json
	assert_equal "$(jq .can_record <<<"$output")" false
	run -7 as_nobody ./offcpu-rec --best-effort -- sh -c 'exit 7'
	assert_contains "$output" sudo
	run -7 "$OFFCPU" --best-effort -o /no/such/directory/file -- sh -c 'exit 7'
	record --best-effort -- ./sleeps 1
	assert_site first_site
}

@test "a mistake in the options gets one message, and the command is not run" {
	while read -r pattern options; do
		# shellcheck disable=SC2086 # several words
		assert_refusal 125 "$pattern" "$OFFCPU" $options -- touch ran
	done <<-'END'
		--no-such-flag --no-such-flag
		4194303 -p 4194303
		4194303 -t 4194303
		twelve -p twelve
		no-such-user -u no-such-user
		no/such/group -G no/such/group
		9999 -C 9999
		1-0 -C 1-0
		uninterruptible --state asleep
		soon --duration soon
		duration --duration 5
		thresh --off-cpu-thresh -1
		dwarf --call-graph lbr
		many -m many
		99 -z99
		on-cpu --on-cpu=0
		mmap2-all --inject-buildid=eager
		switch-out --rung ladder
		often --switch-output often
		switch-output --switch-max-files 2
		flight --trigger 1s
		no-such.btf --btf no-such.btf
		no-such-list --known-build-ids file://no-such-list
		/no/such/directory -o /no/such/directory/file
		directory -o .
	END
	[[ ! -e perf.data ]]
}

@test "with few descriptors it records or names the limit" {
	for limit in {6..50} 68 72 80; do
		rm -f ran
		run bash -c "ulimit -n $limit; exec \"\$OFFCPU\" -- sh -c 'sleep 0.1; : >ran' 3>&- 4>&-"
		if ((status == 0)); then
			read_samples
			(($(recorded_at do_nanosleep) > 90 * MS))
		else
			assert_equal "$status" 125 "status at $limit, after '$output',"
			assert_contains "$output" 'ulimit -n'
			[[ ! -e ran ]]
		fi
	done
}

@test "rings that cannot be locked in memory are shrunk, and it says so" {
	ulimit -l 64
	run setpriv --bounding-set -ipc_lock "$OFFCPU" -m 65536 -- "$WORKLOADS/sleeps" 1
	assert_contains "$output" 'ulimit -l'
	if ((status == 0)); then
		echo "$output" >truth
		read_samples
		assert_site first_site
	else
		assert_equal "$status" 125
		refute_contains "$output" first_site
	fi
}
