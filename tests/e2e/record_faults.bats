#!/usr/bin/env bats
# Whatever happens to the recorder, the command is not harmed and what was written reads.
# shellcheck disable=SC2154 # the helpers set variables

load recording

is_gone_from_kernel() {
	! bpftool "$1" show id "$2" >/dev/null
}

# with_tmpfs OPTIONS SCRIPT: runs SCRIPT where the directory `small` is such a file system.
with_tmpfs() {
	mkdir -p small
	unshare --mount bash -c "mount -t tmpfs -o $1 small small && $2"
}

# file_has FRAME NANOSECONDS [REPORT ARGUMENTS]: while it is being written.
file_has() {
	(($(query "[at(\"$1\").ns] | add // 0" "${@:3}") >= $2))
}

assert_reads_cut_short() {
	run -0 "$OFFCPU" report -f folded
	assert_contains "$output" 'cut short'
	assert_contains "$output" "$1"
	perf_samples >samples
}

@test "after SIGKILL what was written reads, the command goes on, and the kernel is clean" {
	cp "$WORKLOADS/sleeps" .
	mkfifo gate
	start_recorder -- sh -c './sleeps 20 10000 && read -r _ <gate && ./sleeps 1 0 1000'
	objects=$(bpf_objects_of "$recorder")
	assert_contains "$objects" prog
	wait_until grep -q first_site truth
	wait_until file_has first_site $((190 * MS))
	kill -KILL "$recorder"
	wait_for_status "$recorder" 137
	echo >gate
	wait_until has_ended "$command"
	assert_equal "$(measured second_site 3)" 1 'sleeps after the kill'
	rm sleeps
	assert_reads_cut_short 'main;first_site'
	(($(recorded_at first_site) >= 190 * MS))
	command -v bpftool || return 0
	while read -r kind id; do
		wait_until is_gone_from_kernel "$kind" "$id"
	done <<<"$objects"
}

@test "a compressed recording also reads after SIGKILL" {
	start_recorder -z -- "$WORKLOADS/sleeps" 60000 10000
	wait_until file_has first_site $((500 * MS))
	kill -KILL "$recorder"
	assert_reads_cut_short 'main;first_site'
	(($(recorded_at first_site) >= 500 * MS))
}

@test "a hang is in the file of a recorder that was killed, also beyond its last sample" {
	start_recorder -- "$WORKLOADS/deadlock"
	has_more_than_its_samples() {
		cp perf.data copy && perf_samples copy >samples && ((sampled = $(recorded_at lock_a_then_b))) &&
			file_has lock_a_then_b $((sampled + SECOND)) -i copy
	}
	wait_until has_more_than_its_samples
	kill -KILL "$recorder"
	assert_reads_cut_short lock_a_then_b
	file_has lock_a_then_b $((sampled + SECOND))
}

@test "so is a hang that began in an earlier piece, before the piece is cut" {
	start_recorder --switch-output 3s -- "$WORKLOADS/deadlock"
	wait_until compgen -G 'perf.data.2*'
	open_piece_has_it() {
		cp perf.data copy && "$OFFCPU" why -i copy >answer 2>&1 &&
			grep -q 'cut short' answer && file_has lock_a_then_b 1 -i copy
	}
	wait_until open_piece_has_it
}

@test "a full disk gives 125 and says so; the command finishes and the file reads" {
	run -125 with_tmpfs size=1m '"$OFFCPU" --off-cpu-thresh 0 -o small/perf.data -- \
		"$WORKLOADS/sleeps" 10000 20 >truth; status=$?; cp small/perf.data .; exit $status'
	assert_contains "$output" 'No space left'
	assert_equal "$(measured first_site 3)" 10000 'sleeps that the command finished'
	assert_reads_cut_short ';first_site;'
	(($(waits_at first_site | wc -l) > 500))
}

@test "a disk that is full or read-only from the start is found before the command runs" {
	assert_refusal 125 'No space left' with_tmpfs size=4k \
		'head -c 4096 /dev/zero >small/filler && "$OFFCPU" -o small/perf.data -- touch ran'
	assert_refusal 125 'Read-only' with_tmpfs ro '"$OFFCPU" -o small/perf.data -- touch ran'
}

@test "a limit on file size is a message, not SIGXFSZ" {
	run -125 prlimit --fsize=100000 "$OFFCPU" --off-cpu-thresh 0 -- "$WORKLOADS/sleeps" 2000 20
	assert_contains "$output" 'File too large'
	assert_contains "$output" ' 2000 '
}

@test "a closed pipe gives 125 and says so, and the command finishes" {
	# The reader stays until the command runs, which a pipe that closed sooner would prevent.
	mkfifo started closed
	run -125 bash -o pipefail -c '"$OFFCPU" -o - -- sh -c ": >started; : <closed; exec $0 15 10000" |
		{ : <started; exec <&-; : >closed; }' "$WORKLOADS/sleeps"
	assert_contains "$output" 'Broken pipe'
	assert_contains "$output" ' 15 '
}

@test "a reader that stalls does not hold the command, and the loss is counted" {
	"$OFFCPU" -o - --off-cpu-thresh 0 -- sh -c '"$0" 50 5000 50 >truth; : >ended' "$WORKLOADS/crowd" |
		{ wait_until test -e ended && cat >perf.data; }
	read -r lost_samples accounted counted < <(query '[.lost.samples, ([.waits[].ns] | add) + .lost.ns,
		([.threads[].exact.off_cpu_ns] | add)] | @tsv')
	((lost_samples > 0))
	assert_equal "$accounted" "$counted" "recorded plus lost time, beside the kernel's own count,"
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
	# Sampling can move a millisecond in each.
	assert_between "$(recorded_at do_nanosleep)" $((945 * MS - 30 * MS)) $(($(measured first_site 5) + 30 * MS))
}

@test "a JIT that flips its pages between writable and executable adds few records" {
	record -- "$WORKLOADS/flip_pages" 4 1000
	assert_nothing_lost
	assert_between "$(perf script --show-mmap-events -F comm | grep -c //anon)" 4 1000 'mappings of 4,000'
}

@test "a target that hangs on a stalled FUSE mount is recorded, and does not hang the recorder" {
	[[ -c /dev/fuse ]] || skip 'this kernel has no FUSE'
	mkdir root mount
	cp "$(command -v bash)" root && echo text >root/config
	mksquashfs root image -quiet -no-progress
	mkfifo gate
	background unshare --mount squashfuse -f image mount
	server=$started inside=(nsenter --mount -t "$started" env -C "$PWD")
	wait_until "${inside[@]}" test -x mount/bash
	background "${inside[@]}" mount/bash -c 'read -r _ <gate; read -r _ <mount/config'
	wait_until grep -Eq 'wait_for_partner|fifo_open|pipe' "/proc/$started/wchan"
	kill -STOP "$server"
	wait_until grep -q '^State:.*stopped' "/proc/$server/status"
	echo >gate
	wait_until grep -Eq 'request_wait_answer|fuse|folio_wait|filemap' "/proc/$started/wchan"
	target=$started
	background "$OFFCPU" -p "$target" --duration 300ms 2>messages
	wait_until has_ended "$started" || stuck=1
	kill -KILL "$server"
	[[ ! ${stuck:-} ]]
	wait_for_status "$started" 0
	assert_equal "$(query '[.waits[].ns] | add')" "$(query .duration_ns)"
}

@test "nor does a target whose mappings cannot be read, and that counts as a loss" {
	start_deadlock
	mkfifo never
	timeout -s KILL "$PATIENCE_SECONDS" unshare --mount sh -c 'mount --bind never /proc/$1/maps &&
		exec "$OFFCPU" -q -p $1 --duration 100ms' sh "$started" 5<>never
	assert_equal "$(query .lost.sideband_records)" 1
	assert_equal "$(query '[.waits[] | select(.comm == "forward").reason][]')" futex
}

@test "memory, descriptors and BPF maps stay flat over 300,000 waits, and after a backlog" {
	source "$ROOT/scripts/lib/footprint.bash"
	mkfifo stream gate
	background grep -aoz --line-buffered 'step-[0-9]' <>stream >seen
	reader=$started
	background "$OFFCPU" -q -o stream --off-cpu-thresh 0 -- sh -c 'while read -r step && [ "$step" ]; do
		"$WORKLOADS/crowd" 50 1000 100 >/dev/null; "$OFFCPU" phase step-$step; : >ran.$step; done' <>gate
	for step in 1 2 3 4 5 6 7; do
		((step != 3)) || kill -STOP "$reader"
		echo "$step" >gate
		wait_until test -e "ran.$step"
		kill -CONT "$reader"
		wait_until grep -aq "step-$step" seen
		((step > 1)) || read -ra before < <(footprint "$started")
	done
	# The queue keeps up to five batches of 512 KiB. The smallest leak for each wait is 9 MiB.
	is_flat() {
		read -r memory descriptors maps < <(footprint "$started")
		((memory <= before[0] + 3072 && descriptors <= before[1] + 4 && maps <= before[2] + 64))
	}
	wait_until is_flat || fail "from ${before[*]} to $memory $descriptors $maps"
	((memory > 100 && maps > 0))
	echo >gate
	wait_for_status "$started" 0
}
