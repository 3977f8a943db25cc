#!/usr/bin/env bats
# diff and check.
# shellcheck disable=SC2154 # bats and the helpers set variables

load views

# A lock, sleeps, a pipe and children; with an argument, one more sleep of that many microseconds.
work() {
	# shellcheck disable=SC2016 # the command's shell expands these
	record_as "$1" -- sh -c '"$0/named" a b c | cat; "$0/sleeps" 10 5000 0 "$1"' "$WORKLOADS" "${2:-0}"
}

setup_file() {
	shared_setup
	work before.data
	work perf.data 700000
}

@test "diff leads with the new wait, in every format" {
	"$OFFCPU" diff before.data perf.data -o diff.json
	assert_json diff.json '[.changes[] | select(.idle | not)][0] |
		.before_ns == 0 and .reason == "sleep" and any(.stack[]; . == "last_site")'
	assert_equal "$(jq '[.changes[].delta_ns] | add' diff.json)" $(($(perf_total) - $(perf_total before.data)))

	"$OFFCPU" diff before.data perf.data | grep -A1 GREW | grep -E '^ +\+[0-9]{3} ms +- .*last_site'
	"$OFFCPU" diff perf.data before.data | grep -A1 SHRANK | grep -E '^ +-[0-9]{3} ms .*last_site'
	"$OFFCPU" diff before.data perf.data -f markdown | cmark-gfm -e table | grep '<td>.*last_site'
}

@test "with a filter, a recording on standard input still has its path" {
	"$OFFCPU" diff before.data - --match last_site -o diff.json <perf.data
	assert_json diff.json '[.path[].reason] == ["sleep"] and [.changes[].reason] == ["sleep"] and
		.path[0].delta_ns >= 700e6'
}

@test "a rebuild at other addresses matches, with symbols and without" {
	for strip in -g -s; do
		for build in 1 2; do
			mkdir -p $build
			# The second has other offsets, another build id and another path.
			cc -D_GNU_SOURCE -O1 -fno-inline $strip -falign-functions=$((build == 1 ? 1 : 256)) \
				-o $build/app "$ROOT/tests/workloads/sleeps.c"
			record_as $build.data -- $build/app 1 150000
		done
		"$OFFCPU" diff 1.data 2.data -o diff.json
		assert_json diff.json '[.changes[] | select(.reason == "sleep")] |
			length == 1 and .[0].before_count == 1 and .[0].after_count == 1'
		"$OFFCPU" check -i 2.data --baseline 1.data
	done
}

@test "a baseline passes 20 reruns of the same work" {
	for _ in {1..20}; do
		work again.data
		"$OFFCPU" check -i again.data --baseline before.data
	done
}

@test "a baseline fails a new wait of 700 ms, and names its stack and the allowance" {
	run -1 "$OFFCPU" check --baseline before.data
	assert_contains "$output" last_site
	assert_contains "$output" '20% + 100 ms'
	"$OFFCPU" check --baseline before.data --noise 1s
	"$OFFCPU" check --baseline before.data --exclude last_site
	"$OFFCPU" check -i before.data --baseline perf.data
}

@test "a wait that grew in an event loop fails, and diff and check begin with its test" {
	for seconds in 0.1 1.5; do
		mkdir $seconds
		cat >$seconds/test_shop.py <<-END
			$([[ $seconds == 0.1 ]] || echo $'# Another folder,\n# and other lines.')
			import asyncio, time, unittest
			class Shop(unittest.TestCase):
			    def test_order(self): time.sleep(0.5)
			    def test_refund(self): asyncio.run(asyncio.sleep($seconds))
		END
		record_as $seconds.data -- env -C $seconds /usr/bin/python3 -m unittest -q
	done
	run -1 "$OFFCPU" check -i 1.5.data --baseline 0.1.data
	((${#lines[@]} < 15))
	assert_contains "$(grep FAIL <<<"$output")" test_refund
	refute_contains "$(grep FAIL <<<"$output")" test_order
	"$OFFCPU" diff 0.1.data 1.5.data -o diff.json
	assert_json diff.json '([.path[].delta_ns] | add) == .after_wall_ns - .before_wall_ns and
		(.path | map(select(.reason != "run queue"))[0].test | contains("test_refund")) and
		any(.path[]; (.site // "" | contains("test_order")) and .before_ns > 0 and .after_ns > 0)'
	assert_equal "$("$OFFCPU" diff 0.1.data 1.5.data | head -n 1)" "$(jq -r .sentence diff.json)"
}

@test "with -a, a server that keeps the command waiting longer fails it" {
	cat >server.py <<-'END'
		import select, socket, sys
		listener = socket.create_server(("127.0.0.1", 0))
		with open("port", "w") as port: print(listener.getsockname()[1], file=port)
		def answer(client):
		    client.recv(1), select.epoll().poll(float(sys.argv[1])), client.send(b"x\n")
		answer(listener.accept()[0])
	END
	mkfifo port
	for seconds in 0.1 1.5; do
		# shellcheck disable=SC2016 # the inner shells expand these
		in_pid_namespace sh -c '/usr/bin/python3 server.py $1 & read -r port <port
			"$0" -q -a -o $1.data -- bash -c "exec 9<>/dev/tcp/127.0.0.1/$port; echo >&9; read <&9"' \
			"$OFFCPU" $seconds
	done
	run -1 "$OFFCPU" check -i 1.5.data --baseline 0.1.data
	assert_contains "$(grep FAIL <<<"$output")" 'tcp 127.0.0.1:'
	assert_contains "$(grep FAIL <<<"$output")" answer
}

@test "--max-wall holds the whole run to a length, or to its baselines" {
	wall=$("$OFFCPU" why -f json | jq .wall_ns)
	"$OFFCPU" check --max-wall "${wall}ns"
	run -1 "$OFFCPU" check --max-wall $((wall - 1))ns
	"$OFFCPU" check --baseline perf.data --baseline perf.data --max-wall +0%
	record_as brief.data -- true
	run -1 "$OFFCPU" check --baseline brief.data --noise 1h --max-wall +0.5% -o check.json
	assert_json check.json '[.checks[] | select(.outcome == "fail").kind] == ["wall"]'
	assert_refusal 2 'give --baseline' "$OFFCPU" check --max-wall +10%
	assert_refusal 2 'such as' "$OFFCPU" check --max-wall +10s
}

@test "a command that failed, where the baseline's did not, is undecided" {
	run -3 "$OFFCPU" -q -o failed.data -- sh -c 'exit 3'
	run -1 "$OFFCPU" check -i failed.data --baseline before.data
	assert_contains "$output" 'UNDECIDED  failed.data: its command ended with status 3'
	"$OFFCPU" check -i failed.data --baseline failed.data
	"$OFFCPU" check -i before.data --baseline failed.data --baseline before.data -o check.md
	refute_contains "$(<check.md)" baselines
}

@test "a wait that a filter chooses is judged, whatever caused it" {
	record_as quick.data -- sh -c 'true | cat'
	record_as slow.data -- sh -c 'sleep 1.5 | cat'
	run -1 "$OFFCPU" check -i slow.data --baseline quick.data --comm cat
	assert_contains "$(grep FAIL <<<"$output")" pipe
}

@test "other processes are listed apart, and fail a baseline only where they are chosen" {
	for microseconds in 1000 700000; do
		# shellcheck disable=SC2016 # the inner shell expands these
		in_pid_namespace sh -c 'mkfifo go$2; (read -r _ <go$2; exec "$0/sleeps" 1 $2 >/dev/null) &
			"$1" -q -a -o $2.data -- sh -c "echo >go$2; sleep .8"' "$WORKLOADS" "$OFFCPU" $microseconds
	done
	"$OFFCPU" diff 1000.data 700000.data | grep -A3 OTHERS | grep first_site
	"$OFFCPU" check -i 700000.data --baseline 1000.data
	run -1 "$OFFCPU" check -i 700000.data --baseline 1000.data --comm sleeps
}

@test "a budget holds to the nanosecond, in all and for each wait" {
	total=$(query '[at("first_site").ns] | add') longest=$(query '[at("first_site").longest_ns] | max')
	"$OFFCPU" check --max "first_site=${total}ns" --max "first_site=${longest}ns each"
	run -1 "$OFFCPU" check --max "first_site=$((total - 1))ns"
	assert_contains "$output" $'sleep_at\n        first_site\n        main'
	run -1 "$OFFCPU" check --max "first_site=$((longest - 1))ns each"
}

@test "a budget counts idle waits unless it says busy" {
	run -1 "$OFFCPU" check --max '.=0' --max '.=0 busy' -o check.json
	assert_equal "$(jq -c '[.checks[].ns]' check.json)" \
		"$(query '[.off_cpu_ns, .off_cpu_ns - .idle_ns] | tojson')"
}

@test "a budget file gives one JUnit case a line, and an unmatched pattern a warning" {
	printf '# limits\r\nfirst_site = 1m\r\nlast_site = 100ms\r\nfirst_sight = 1s\r\n' >budget
	run -1 --separate-stderr "$OFFCPU" check --budget budget -o check.xml
	assert_contains "$stderr" "warning: 'first_sight = 1s' matches no wait"
	assert_contains "$stderr" 'fail: last_site'
	run -0 "$OFFCPU" check --max first_sit3=1ns
	assert_contains "$output" "'first_sit3' is nearest to 'first_site'"
	assert_equal "$(xmllint --xpath 'concat(count(//testcase), //testsuite/@failures,
		count(//failure[contains(., "main")]), count(//skipped))' check.xml)" 3111
	"$OFFCPU" check --max first_sight=1s
}

@test "a recording that was cut short does not pass, on either side" {
	start_recorder -o cut.data -- sleep 30
	wait_until test -s cut.data
	kill -KILL "$recorder"
	wait_for_status "$recorder" 137
	run -1 "$OFFCPU" check -i cut.data --max '.=1h'
	assert_contains "$output" 'UNDECIDED  cut.data: it was cut short'
	run -1 "$OFFCPU" check -i before.data --baseline cut.data --noise 1h
}

@test "a recording that lost too much does not pass" {
	record_lossy lossy.data
	run -1 "$OFFCPU" check -i lossy.data --max '.=1h' -o check.json
	assert_json check.json '(.passed | not) and (.checks[0].message | contains("was lost"))'
}

@test "trouble is exit status 2, with its cause" {
	assert_refusal 2 'nothing to check' "$OFFCPU" check
	assert_refusal 2 'not a duration' "$OFFCPU" check --max fsync=5
	assert_refusal 2 'missing.*No such file' "$OFFCPU" check --budget missing
	assert_refusal 2 'missing.*No such file' "$OFFCPU" check --baseline missing
	assert_refusal 2 'not a text file' "$OFFCPU" check --budget before.data
	assert_refusal 2 'form 20%' "$OFFCPU" check --baseline before.data --noise 5
	assert_refusal 2 'recording itself' "$OFFCPU" check --baseline before.data -o before.data
	assert_refusal 2 'text, json, markdown, junit' "$OFFCPU" check --max a=1s -f html
	assert_refusal 2 'two recordings' "$OFFCPU" diff perf.data
	record_as sleeps.data --state sleep -- true
	assert_refusal 2 'another --state' "$OFFCPU" check --baseline sleeps.data
	perf record -q -e cpu-clock -o cpu.data -- true
	assert_refusal 2 'no off-CPU samples' "$OFFCPU" check -i cpu.data --max a=1s
}
