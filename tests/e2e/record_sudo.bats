#!/usr/bin/env bats
# --sudo, through the real sudo, whose rules and passwords are those of a mount namespace.
# shellcheck disable=SC2154,SC2016 # the helpers set variables; scripts are for other shells

load recording
load terminal

# allow RULE: makes `as-user COMMAND...`, which runs as nobody, with this rule in sudoers.
allow() {
	make_public_directory
	mkdir home && chown 65534 home
	cat >sudoers <<-END
		Defaults env_reset, use_pty, !fqdn, !syslog, !lecture, !mail_no_user, logfile=$PWD/sudo.log
		$1
	END
	echo 'root:*:19000::::::' >shadow
	echo "nobody:$(openssl passwd -6 'open sesame'):19000::::::" >>shadow
	chmod 440 sudoers shadow
	cat >as-user <<-'END'
		#!/bin/sh
		exec unshare --mount sh -c 'mount --bind sudoers /etc/sudoers &&
			mount --bind shadow /etc/shadow && mount -t tmpfs none /run &&
			exec setpriv --reuid 65534 --regid 65534 --groups 12,34 "$@"' sh "$@"
	END
	chmod +x as-user
	export HOME=$PWD/home
	unset PERF_BUILDID_DIR
}

allow_all() {
	allow 'nobody ALL=(root) NOPASSWD: ALL'
}

@test "the command keeps the caller's user, groups, environment, limits, descriptors and input" {
	allow_all
	export LD_LIBRARY_PATH=/my/lib PYTHONPATH=/my/py TMPDIR=/my/tmp JAVA_TOOL_OPTIONS=-Xss1m USER=me
	cat >observe <<-'END'
		id; env -u _ | sort; cat /proc/self/limits; ls /proc/self/fd; pwd; cat
		grep -E '^(Uid|Gid|Groups|Sig(Blk|Ign)|Umask|Cap|NoNewPrivs)' /proc/self/status
		exit 7
	END
	for wrapper in env './offcpu-rec -q --sudo --'; do
		run -7 ./as-user sh -c "ulimit -Sn 77; ulimit -c 5; umask 027; exec $wrapper sh observe 9<observe" <<<typed
		echo "$output" >"seen.${#wrapper}"
	done
	grep -q '^uid=65534.*12.*34' seen.3
	diff seen.*
}

@test "the recording is whole and the caller's, and sudo's log has nothing of the command" {
	allow_all
	./as-user ./offcpu-rec --sudo --phases '^go (.*)' -- sh -c ': hush; echo go siesta; exec ./sleeps 2 50000' \
		>truth 2>messages
	assert_contains "$(<messages)" first_site
	assert_equal "$(stat -c '%u %a' perf.data)" '65534 600'
	assert_equal "$(find home ! -user 65534 ! -type l)" '' "what is not the caller's in their cache"
	[[ -d home/.debug/.build-id ]]
	grep -q offcpu-rec sudo.log
	refute_contains "$(<sudo.log)" hush
	chown 0 perf.data
	read_samples
	assert_site first_site
	grep -qa siesta perf.data
}

@test "it writes where the caller may, and nowhere else" {
	allow_all
	mkdir -m 755 roots
	mkdir -m 770 groups && chgrp 34 groups
	echo precious >roots/file
	assert_refusal 125 'Permission denied' ./as-user ./offcpu-rec --sudo -o roots/file -- touch ran
	./as-user ./offcpu-rec --sudo -q --buildid-dir roots/cache -o groups/data -- ./sleeps 1 1000
	./as-user ./offcpu-rec --sudo -q -o groups/piece --switch-output signal -- ./sleeps 1 1000
	./as-user ln -s groups/linked link
	./as-user ./offcpu-rec --sudo -q -o link -- ./sleeps 1 1000
	[[ -L link && -s groups/linked ]]
	assert_equal "$(ls -A roots) $(<roots/file)" 'file precious'
	assert_equal "$(stat -c %u groups/data groups/piece.2* | xargs)" '65534 65534'
}

@test "it names the frames of a program that only root can read" {
	allow_all
	mkdir -m 700 private && cp sleeps private
	background private/sleeps 0 0 0 600000000
	wait_until is_in_nanosleep "$started"
	./as-user ./offcpu-rec --sudo -q -p "$started" --duration 100ms
	rm -r private sleeps home/.debug
	assert_contains "$("$OFFCPU" report -f folded)" ';main'
}

@test "-o /dev/fd/N is the caller's descriptor" {
	allow_all
	./as-user ./offcpu-rec --sudo -q -o /dev/fd/7 -- ./sleeps 2 50000 7>perf.data >truth
	read_samples
	assert_site first_site
	assert_refusal 125 /dev/fd/8 ./as-user ./offcpu-rec --sudo -o /dev/fd/8 -- touch ran 8>&-
}

@test "-a leaves both of its processes out, -o - reaches the pipe, and --duration is kept" {
	allow_all
	in_pid_namespace ./as-user ./offcpu-rec --sudo -q -a -o - -- ./sleeps 1 50000 2>truth | cat >perf.data
	assert_equal "$(query '[.waits[].comm] | unique | join(" ")')" sleeps
	rm perf.data
	start_deadlock
	./as-user ./offcpu-rec --sudo -q -p "$started" --duration 100ms
	assert_equal "$(query '[at("lock_a_then_b").reason] | unique[]')" futex
}

@test "it asks for the password, and then the terminal is the command's alone" {
	allow 'nobody ALL=(root) ALL'
	cat >interactive <<-'END'
		tty >inner; echo ready
		read -r line </dev/tty; echo "got $line"
		exec sleep 600
	END
	start_terminal 'tty >outer; exec ./as-user ./offcpu-rec --sudo -- sh interactive'
	wait_for_screen password
	press 'open sesame\n'
	wait_for_screen ready
	press 'hello\n'
	wait_for_screen 'got hello'
	press '\003'
	wait_for_status "$started" 130
	assert_equal "$(<inner)" "$(<outer)" "the command's terminal"
	wait_for_screen 'Wrote perf.data'
}

@test "signals are passed on, SIGUSR2 cuts a piece, and a caller that is killed leaves a whole file" {
	allow_all
	for pair in TERM:143 KILL:137; do
		rm -f perf.data* command.pid
		background ./as-user ./offcpu-rec --sudo -q --switch-output signal -- \
			sh -c 'echo $$ >command.pid; exec ./sleeps 0 0 0 600000000'
		wait_until test -s command.pid
		cat command.pid >>"$BATS_TEST_TMPDIR/orphans"
		wait_until is_in_nanosleep "$(<command.pid)"
		kill -USR2 "$started"
		wait_until compgen -G 'perf.data.2*'
		kill "-${pair%:*}" "$started"
		wait_for_status "$started" "${pair#*:}"
		wait_until sh -c '[ $(ls perf.data.2* | wc -l) = 2 ]'
		for piece in perf.data.2*; do
			refute_contains "$("$OFFCPU" report -i "$piece" 2>&1)" 'cut short'
		done
	done
}

@test "where sudo refuses or the recorder fails, the command does not run, but for --best-effort" {
	allow 'nobody ALL=(root) NOPASSWD: /bin/true'
	run -125 setsid -w ./as-user ./offcpu-rec --sudo -- touch ran
	assert_contains "$output" 'sudo did not start the recorder'
	run -7 setsid -w ./as-user ./offcpu-rec --sudo --best-effort -- sh -c 'exit 7'
	assert_refusal 125 'cannot run sudo' ./as-user env PATH=/none ./offcpu-rec --sudo -- /bin/touch ran
	echo 'nobody ALL=(root) NOPASSWD: ALL' >>sudoers
	assert_refusal 125 '/no/such/file' ./as-user ./offcpu-rec --sudo -o /no/such/file -- touch ran
	run -127 ./as-user ./offcpu-rec --sudo -- ./no-such-command
}

@test "a user who lacks the rights is told of --sudo, and root needs no sudo" {
	allow_all
	assert_refusal 125 '--sudo' ./as-user ./offcpu-rec -- touch ran
	assert_contains "$(./as-user sudo ./offcpu-rec -q --sudo -- true 2>&1)" "root's already"
	PATH=/none ./offcpu-rec --sudo -q -- ./sleeps 1 1000
}
