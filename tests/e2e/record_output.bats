#!/usr/bin/env bats
# The file at the output's name is this run's, whatever the command and other runs do to it.
# shellcheck disable=SC2154,SC2016 # the helpers set variables; scripts are for other shells

load recording

# record_around HARM OPTIONS...: HARM runs between two sleeps.
record_around() {
	"$OFFCPU" "${@:2}" -- sh -c '"$0" 1 50000; '"$1"'; "$0" 1 0 50000' "$WORKLOADS/sleeps" \
		>"$BATS_TEST_TMPDIR/truth" 2>"$BATS_TEST_TMPDIR/messages"
}

assert_has_both_sleeps() {
	read_samples "$1"
	assert_site first_site
	assert_site second_site
	refute_contains "$("$OFFCPU" report -i "$1" 2>&1)" 'cut short'
}

AWAIT_FILE='until [ -e "$FILE" ]; do sleep 0.01; done'

@test "an output that the command removes is put back at the end, and not before" {
	FILE=perf.data record_around "$AWAIT_FILE; rm perf.data; sleep 0.3; [ ! -e perf.data ] || exit 1"
	assert_has_both_sleeps perf.data
	assert_equal "$(stat -c %a perf.data)" 600
}

@test "so is its folder, though that was the working directory, or was made anew" {
	export FILE=$PWD/out/deep/data
	for harm in 'rm -r out' 'rm -r out; mkdir -p out/deep' 'mv out moved'; do
		mkdir -p out/deep && rm -f "$FILE"
		record_around "$AWAIT_FILE; $harm" -o out/deep/data
		assert_has_both_sleeps out/deep/data
	done
	rm "$FILE"
	(cd out/deep && SUDO_UID=65534 SUDO_GID=65534 record_around "$AWAIT_FILE; cd ../..; rm -r out" -N -o data)
	assert_equal "$(stat -c %u out out/deep "$FILE" | sort -u)" 65534 'the owner'
	chown 0 "$FILE"
	assert_has_both_sleeps "$FILE"
}

@test "pieces and flights survive that too" {
	mkdir out
	record_around 'rm -r out' -o out/data --flight 60s
	assert_has_both_sleeps out/data
	rm out/data
	FILE=out/data record_around "$AWAIT_FILE; rm -r out" -o out/data --switch-output signal
	assert_has_both_sleeps out/data.2*
}

@test "a link that is left in the folder's place is not followed" {
	mkdir out elsewhere
	FILE=out/data run -125 record_around "$AWAIT_FILE; rm -r out; ln -s elsewhere out" -o out/data
	assert_contains "$(<messages)" out/data
	assert_equal "$(ls elsewhere)" ''
}

@test "of runs that share an output, each ends with its own, and says so" {
	mkfifo gate
	start_recorder -- sh -c 'read -r _ <gate; exec "$0" 1 50000' "$WORKLOADS/sleeps"
	wait_until test -e perf.data
	for _ in 1 2; do
		run -0 "$OFFCPU" -- "$WORKLOADS/sleeps" 0 0 0 50000
	done
	assert_contains "$("$OFFCPU" report)" last_site
	echo >gate
	wait_for_status "$recorder" 0
	assert_contains "$(<messages)" 'its own -o'
	assert_contains "$(<messages)" first_site
	refute_contains "$(<messages)" last_site
	assert_contains "$("$OFFCPU" report)" first_site
	assert_contains "$("$OFFCPU" report -i perf.data.old)" last_site
}

@test "an earlier file is not left to be judged after --best-effort fails, or a flight is killed" {
	echo earlier >perf.data
	run -7 "$OFFCPU" --best-effort --btf no-such.btf -- sh -c 'exit 7'
	[[ ! -e perf.data ]]
	mv perf.data.old perf.data
	start_recorder --flight 1s -- sleep 600
	wait_until test ! -e perf.data
	kill -KILL "$recorder"
	wait_for_status "$recorder" 137
	assert_equal "$(<perf.data.old)" earlier
}

@test "a folder that the command removes at once is put back too" {
	# On one CPU, and in real time where that is allowed, rm runs before the recorder goes on.
	first=(taskset -c "$(awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status)")
	! chrt -f 1 true 2>/dev/null || first+=(chrt -f 1)
	for options in -q --flight=1s --switch-output=signal; do
		rm -rf out && mkdir out
		"${first[@]}" "$OFFCPU" "$options" -o out/data -- rm -r out
		"$OFFCPU" report -i out/data*
	done
	for _ in {1..5}; do
		rm -r out && mkdir out
		"$OFFCPU" -q -o out/data -- rm out/data
		"$OFFCPU" -q -o out/data -- rm -r out
		[[ -s out/data ]]
	done
}
