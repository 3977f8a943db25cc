#!/usr/bin/env bats
# Whatever happens to the recorder, the command is not harmed and what was written reads.
# shellcheck disable=SC2154 # the helpers set variables

load recording

# For the last test. It takes twelve seconds, which pass while the others run.
setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	HOME=$PWD "$OFFCPU" -- sh -c '"$0/deadlock" & sleep 12; kill -KILL $PPID $!; : >killed' \
		"$WORKLOADS" >/dev/null 2>&1 3>&- &
	disown
}

is_gone_from_kernel() {
	! bpftool "$1" show id "$2" >/dev/null
}

# with_tmpfs OPTIONS SCRIPT: runs SCRIPT where the directory `small` is such a file system.
with_tmpfs() {
	mkdir -p small
	unshare --mount bash -c "mount -t tmpfs -o $1 small small && $2"
}

assert_reads_cut_short() {
	run -0 "$OFFCPU" report -f folded
	assert_contains "$output" 'cut short'
	assert_contains "$output" "$1"
	perf_samples >samples
}

@test "after SIGKILL all but the last second reads, the command goes on, and the kernel is clean" {
	cp "$WORKLOADS/sleeps" .
	start_recorder -- ./sleeps 400 10000
	wait_until tid_of "$command" sleeps
	objects=$(bpf_objects_of "$recorder")
	assert_contains "$objects" prog
	sleep 3
	kill -KILL "$recorder"
	wait_until grep -q last_site truth
	assert_equal "$(measured first_site 3)" 400 'sleeps that the command finished'
	rm sleeps
	assert_reads_cut_short 'main;first_site'
	(($(recorded_at first_site) > 1900 * MS))
	command -v bpftool || return 0
	while read -r kind id; do
		wait_until is_gone_from_kernel "$kind" "$id"
	done <<<"$objects"
}

@test "a compressed recording also reads after SIGKILL" {
	start_recorder -z -- "$WORKLOADS/sleeps" 1000 10000
	sleep 2.5
	kill -KILL "$recorder"
	assert_reads_cut_short 'main;first_site'
	(($(recorded_at first_site) > 1300 * MS))
}

@test "a full disk gives 125 and says so; the command finishes and the file reads" {
	run -125 with_tmpfs size=1m '"$OFFCPU" --off-cpu-thresh 0 -o small/perf.data -- \
		"$WORKLOADS/pingpong" 1500 >truth; status=$?; cp small/perf.data .; exit $status'
	assert_contains "$output" 'No space left'
	(($(measured ping 5) >= 1200 * MS))
	assert_reads_cut_short ';ping;'
	(($(waits_at 'ping|pong' | wc -l) > 500))
}

@test "a disk that is full or read-only from the start is found before the command runs" {
	assert_refusal 125 'No space left' with_tmpfs size=4k \
		'head -c 4096 /dev/zero >small/filler && "$OFFCPU" -o small/perf.data -- touch ran'
	assert_refusal 125 'Read-only' with_tmpfs ro '"$OFFCPU" -o small/perf.data -- touch ran'
}

@test "a limit on file size is a message, not SIGXFSZ" {
	run -125 prlimit --fsize=100000 "$OFFCPU" --off-cpu-thresh 0 -- "$WORKLOADS/pingpong" 1000
	assert_contains "$output" 'File too large'
	assert_contains "$output" 'pong '
}

@test "a closed pipe gives 125 and says so, and the command finishes" {
	# The reader stays until the command runs, which a pipe that closed sooner would prevent.
	run -125 bash -o pipefail -c '"$OFFCPU" -o - -- sh -c ": >started; exec $0 150 10000" |
		timeout 60 sh -c "until [ -e started ]; do sleep 0.01; done"' "$WORKLOADS/sleeps"
	assert_contains "$output" 'Broken pipe'
	assert_contains "$output" ' 150 '
}

@test "a reader that stalls does not hold the command, and the loss is counted" {
	"$OFFCPU" -o - --off-cpu-thresh 0 -- sh -c 'exec "$0" 1500 0 "$1" >truth' \
		"$WORKLOADS/pingpong" "$(first_cpu)" |
		{ wait_until grep -q '^ping' truth && cat >perf.data; }
	assert_near "$(query '([.waits[].ns] | add) + .lost.ns')" \
		$(($(measured 'ping|pong') + $(measured ping 5))) 5
}

@test "a read-only or full cache is one warning, and leaves no broken entry" {
	for options in ro size=8k; do
		with_tmpfs $options '"$OFFCPU" --buildid-dir small -- "$WORKLOADS/sleeps" 1 >truth 2>messages &&
			find small -type f >left'
		assert_equal "$(grep -Ec 'Read-only|No space left' messages)" 1 "warnings in '$(<messages)'"
		assert_equal "$(<left)" ''
		read_samples
		assert_site first_site
	done
}

@test "a mapped file that keeps shrinking while it is read harms nothing" {
	libc=$(grep -om1 '/.*/libc\.so.*' /proc/self/maps)
	record --inject-buildid=all -- sh -c 'for size in 0 100 4096 70000 0 100 4096 70000; do
		cp "$1" library$size; "$0/mappings" 20 library$size &
		sleep 0.02; truncate -s $size library$size; done; wait' "$WORKLOADS" "$libc"
	assert_site after_mapping
}

@test "a program that is emptied between its runs harms nothing" {
	record -- sh -c 'for size in 0 100 4096 9000 13000; do for round in 1 2 3 4 5 6; do
		cp "$0" program$round; ./program$round 3 $((round * 3000)); truncate -s $size program$round
		done; done' "$WORKLOADS/sleeps"
	assert_equal "$(waits_at do_nanosleep | cut -f2 | sort -u | wc -l)" 30 'programs that slept'
	assert_between "$(recorded_at do_nanosleep)" $((945 * MS * 95 / 100)) $(($(measured first_site) * 105 / 100))
}

@test "a deadlock is in the file of a recorder that was killed" {
	cd "$BATS_FILE_TMPDIR"
	wait_until test -e killed
	export HOME=$PWD PERF_BUILDID_DIR=$PWD/.debug
	assert_reads_cut_short lock_a_then_b
	(($(recorded_at lock_a_then_b) > 9 * SECOND))
}
