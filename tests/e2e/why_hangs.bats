#!/usr/bin/env bats
# offcpu-rec why, on jobs that hang, and on chains of waits that lead through servers.

load why

@test "under timeout, the answer is the test that hung and what it hung on" {
	mkfifo never
	cat >test_shop.py <<-'EOF'
		def test_quick():
		    pass
		def test_refund():
		    open("hung", "w")
		    open("never")
	EOF
	FIRST_LIMIT=1.5 record_until_hung /usr/bin/python3 -m pytest -q -p no:cacheprovider
	assert_adds_up
	assert_equal "$(ask 'worst | "\(.test) \(.source) \(.object)"')" \
		"test_shop.py::test_refund test_shop.py:5 $PWD/never"
	assert_equal "$(ask '"\(.killed.by) \(.threads_at_end[0].source)"')" 'timeout test_shop.py:5'
	assert_contains "$(ask .sentence)" test_refund
	assert_contains "$(ask .no_estimate --cpus 4)" 'cut off by a kill'
}

@test "a deadlock shows its cycle" {
	record_until_hung sh -c ': >hung; exec "$0"' "$WORKLOADS/deadlock"
	assert_equal "$(ask '.deadlock | map(.site) | sort | join(" ")')" 'lock_a_then_b lock_b_then_a'
	assert_equal "$(ask '.deadlock | .[0].waits_for_tid == .[1].tid and .[1].waits_for_tid == .[0].tid')" true
	run -0 "$OFFCPU" why
	assert_contains "${lines[0]}" 'It is a deadlock.'
	assert_contains "$output" 'forward (tid '
}

@test "a hang is found beside a heartbeat, also when the recording ends first" {
	cat >job.sh <<-'EOF'
		exec 9>lock; flock 9
		flock lock true 9>&- & job=$!
		echo $job >>orphans
		(while :; do sleep 0.1; done) 9>&- &
		echo $! >>orphans
		until grep -q "> FLOCK.* $job " /proc/locks; do :; done
		: >hung
		wait $job
	EOF
	record_until_hung sh job.sh
	assert_equal "$(ask 'worst | "\(.comm) \(.reason)"')" 'flock file lock'

	rm hung
	background sh job.sh
	wait_until test -e hung
	# shellcheck disable=SC2154 # background sets it
	wait_until is_asleep "$started"
	"$OFFCPU" -q -p "$started,$(tail -n 2 orphans | paste -sd,)" -- sleep 0.4
	assert_equal "$(ask '"\(.finished) \(.path[0].reason)"' -p "$started")" 'false file lock'
}

@test "a watchdog is not blamed for the hang that it ends" {
	mkfifo never
	# Each begins to count once the reader is on its way.
	local watchdogs=(
		'cat never & job=$!; (sleep 0.6; kill $job) & wait $job'
		'python3 -Sc "import subprocess; subprocess.run([\"cat\", \"never\"], timeout=0.6)"'
		'python3 -Sc "import os, threading; threading.Timer(0.6, os._exit, [3]).start(); open(\"never\")"'
	) watchdog
	for watchdog in "${watchdogs[@]}"; do
		PATH=/usr/bin:/bin "$OFFCPU" -q -- sh -c "$watchdog" 2>messages || true
		assert_equal "$(ask worst.object)" "$PWD/never" "the hang under '$watchdog'"
	done
}

@test "a helper that is cleared away has not hung" {
	mkfifo never
	"$OFFCPU" -q -- sh -c 'cat never & helper=$!; sleep 0.3; kill $helper; wait $helper; true' 2>messages
	assert_equal "$(ask '"\(worst.command) \(.killed)"')" 'sleep 0.3 null'
}

@test "a server that a fixture kills has not hung, though the test had waited for a timer" {
	cat >test_shop.py <<-'EOF'
		import subprocess, threading
		def test_drain():
		    server = subprocess.Popen(["sleep", "60"])
		    threading.Event().wait(0.4)
		    server.kill()
		    assert False
	EOF
	run -1 "$OFFCPU" -q -- /usr/bin/python3 -m pytest -q -p no:cacheprovider
	assert_equal "$(ask '"\(worst.source) \(.killed)"')" 'test_shop.py:4 null'
}

@test "a time limit within a process shows what it cut short" {
	cat >future.py <<-'EOF'
		import concurrent.futures, os
		never, release = os.pipe()
		task = concurrent.futures.ThreadPoolExecutor().submit(lambda: os.read(never, 1))
		try: task.result(0.4)
		except TimeoutError: os.write(release, b"x")
	EOF
	"$OFFCPU" -q -- /usr/bin/python3 -S future.py
	assert_contains "$(ask .sentence)" 'at future.py:3 until a time limit ran out at future.py:4'
	assert_equal "$(ask worst.reason)" pipe

	run -1 "$OFFCPU" -q -- ruby --disable-gems -rtimeout -e 'ends = IO.pipe; Timeout.timeout(0.4) { ends[0].read }'
	assert_equal "$(ask worst.object)" pipe
}

@test "a program that fails after its own timers has not hung" {
	cat >fail.py <<-'EOF'
		import os, selectors, threading
		def work():
		    selectors.DefaultSelector().select(0.3)
		    os._exit(1)
		threading.Thread(target=work).start()
		threading.Event().wait()
	EOF
	run -1 "$OFFCPU" -q -- /usr/bin/python3 -S fail.py
	assert_equal "$(ask '"\(worst.source) \(.killed)"')" 'fail.py:3 null'
}

@test "a row lock is followed from the test to what its holder did" {
	PATH=$(find /usr/lib/postgresql -maxdepth 2 -name bin | sort -V | tail -n 1):$PATH
	# The server will not run as root, and nobody else can enter the test's folder.
	PGHOST=$(mktemp -d /tmp/offcpu-test.XXXXXX)
	export PGHOST PGUSER=shop PGDATABASE=postgres
	chown nobody "$PGHOST"
	cat >test_stock.py <<-'EOF'
		import subprocess
		def test_reserve():
		    subprocess.run(["psql", "-qc", "update stock set n = 2"], check=True)
	EOF
	cat >scene.sh <<-'EOF'
		set -e
		as_nobody='setpriv --reuid nobody --regid nogroup --clear-groups env -C /'
		$as_nobody initdb -N -A trust -U shop -D "$PGHOST"
		$as_nobody postgres -D "$PGHOST" -k "$PGHOST" -h '' -F -c deadlock_timeout=1h &
		until psql -qc 'create table stock as select 1 as n'; do sleep 0.05; done
		{
			echo 'begin; update stock set n = 3; \! touch locked'
			until psql -Atc 'select 1 from pg_locks where not granted' | grep -q 1; do :; done
			sleep 0.7
			echo 'commit;'
		} | psql -q &
		until [ -e locked ]; do sleep 0.02; done
		"$OFFCPU" -q -a -- /usr/bin/python3 -m pytest -q -p no:cacheprovider
	EOF
	run in_pid_namespace timeout 200 sh scene.sh
	rm -rf "$PGHOST"
	((status == 0)) || fail "$output"

	local step='first(.path[] | select(.command == "sleep 0.7" and .reason == "sleep"))'
	assert_equal "$(ask "$step.test")" test_stock.py::test_reserve
	assert_equal "$(ask "$step.via[:5] | map(.comm) | join(\" \")")" 'python3 psql postgres postgres psql'
	assert_equal "$(ask "$step.via[1].object")" "unix $PGHOST/.s.PGSQL.5432"
	assert_equal "$(ask "$step.via[2].stack | any(. == \"ProcSleep\")")" true
	assert_equal "$(ask '.wall_ns - .estimate.wall_ns > 650e6 or (.no_estimate // "" | test("unchanged"))' --faster PGSQL)" true
	run -0 "$OFFCPU" why
	[[ $output == *'(sleep 0.7)'*test_reserve*PGSQL*ProcSleep* ]] || fail "$output"
}
