#!/usr/bin/env bats
# The injector beside the newest `perf inject`, on fresh recordings. docs/inject.md has the
# differences, and each is a test here.
# shellcheck disable=SC2154 # background sets started

load inject

setup() {
	common_setup
	make_program app work
}

assert_ids_are_true() {
	local id path
	while read -r id path; do
		[[ $path != /* ]] || assert_equal "$id $path" "$(build_id_of "$path") $path" || return
	done
}

# listed_ids FILE: "ID PATH" for the files on disk.
listed_ids() {
	new_perf buildid-list -i "$1" | awk 'NF == 2 && $2 ~ /^\// { $1 = $1; print }' | sort -u
}

# assert_agreement STYLE...: of ours.data and theirs.data, made by `inject_both STYLE`.
assert_agreement() {
	for style in "$@"; do
		inject_both "$style"
		assert_equal "$(count_samples ours.data new_perf)" "$(count_samples theirs.data new_perf)"
		listed_ids ours.data >ours
		assert_ids_are_true <ours
		assert_contains "$(<ours)" "$PWD/app"
		assert_equal "$(<ours)" "$(listed_ids theirs.data)"
	done
	assert_same_samples perf.data ours.data new_perf
}

inject_both() {
	"$OFFCPU" inject "$1" -i perf.data -o ours.data
	new_perf inject "$1" -i "${THEIR_INPUT:-perf.data}" -o theirs.data
}

@test "a plain recording" {
	record_app
	assert_agreement --build-ids --buildid-all --mmap2-buildid-all
}

@test "callchains" {
	record_app -g
	assert_agreement --build-ids
}

@test "two events of different layouts" {
	record_app -e page-faults/call-graph=fp/
	assert_agreement --build-ids
}

@test "a flight recording, whose mappings come after its samples" {
	background ./app 60000 spin
	wait_until test "/proc/$started/exe" -ef app
	perf_record --overwrite -p "$started" -- sleep 0.3
	end_background
	assert_agreement --build-ids
}

@test "compressed: perf does not look inside, so it gets an unpacked copy" {
	record_app -z
	"$OFFCPU" inject -i perf.data -o unpacked.data
	THEIR_INPUT=unpacked.data assert_agreement --build-ids
}

@test "stack dumps: every file gets an id, as any may be needed to unwind" {
	record_app --call-graph dwarf,1024
	assert_agreement --buildid-all
	inject_both --build-ids
	listed_ids ours.data | diff - ours
	assert_equal "$(comm -13 ours <(listed_ids theirs.data))" ''
}

@test "a pipe: perf cannot read the file that it makes of one, so both write a pipe" {
	inject_both() {
		"$OFFCPU" inject "$1" <perf.data >ours.data
		new_perf inject "$1" <perf.data >theirs.data
	}
	record_app -o - >perf.data
	assert_agreement --build-ids
}

# perf renames the vdso to a temporary file.
mapped_files() {
	new_perf script -i "$1" --show-mmap-events -F pid |
		awk '/MMAP/ && $NF ~ /^\// && !/perf-vdso/ { print $NF }' | sort
}

@test "--mmap2-buildids keeps the same mappings; perf leaves their ids empty" {
	record_app -g
	inject_both --mmap2-buildids
	assert_equal "$(mapped_files ours.data)" "$(mapped_files theirs.data)"
	listed_ids ours.data | tee ours | assert_ids_are_true
	assert_equal "$(cut -d ' ' -f 2 ours | sort)" "$(mapped_files ours.data)"
	assert_same_samples perf.data ours.data new_perf
}

@test "a known id of 40 digits comes out whole" {
	id=0123456789abcdef0123456789abcdef01234567
	record_app
	"$OFFCPU" inject -b --known-build-ids "$id $PWD/app" -i perf.data -o ours.data
	assert_contains "$(listed_ids ours.data)" "$id $PWD/app"
}

# record_scheduler [UNSHARE OPTIONS]: sched_stat_runtime needs no sysctl.
record_scheduler() {
	grep -qw tracefs /proc/filesystems || skip 'the kernel has no tracefs'
	# shellcheck disable=SC2016
	unshare -m "$@" sh -c '[ -d /sys/kernel/tracing/events ] || mount -t tracefs none /sys/kernel/tracing
		perf record -q -N --no-bpf-event -g -e sched:sched_switch -e sched:sched_stat_runtime \
			-e sched:sched_process_exit -- "$0" 10 1000 >/dev/null' "$WORKLOADS/sleeps"
}

# Without the frames' names: -b caches the vdso, in which perf then names what it could not before.
joined_samples() {
	new_perf script -i "$1" --ns -F trace:tid,time,period,event,trace,ip,sym |
		sed -E 's/^(\t *[0-9a-f]+) .*/\1/'
}

@test "--sched-stat gives what perf's gives, from a file and through pipes" {
	record_scheduler
	new_perf inject -s -i perf.data -o theirs.data
	joined_samples theirs.data >theirs
	# perf matches by a tid that a container renumbers.
	[[ -s theirs ]] || skip 'perf joins nothing inside a pid namespace'
	"$OFFCPU" inject -s -i perf.data -o ours.data
	joined_samples ours.data | diff - theirs
	"$OFFCPU" inject -i perf.data | "$OFFCPU" inject -s -b -z | joined_samples - | diff - theirs
}

@test "--sched-stat also works inside a pid namespace, and says when there is nothing to join" {
	record_scheduler -fp --mount-proc
	"$OFFCPU" inject -s -i perf.data -o ours.data
	perf script -i ours.data -G -F event | sort | uniq -c >events
	read -r count event <events
	assert_equal "$(wc -l <events) $event" '1 sched:sched_switch:'
	((count >= 10))
	record_app
	run -0 "$OFFCPU" inject -s -i perf.data -o ours.data
	assert_contains "$output" 'nothing to join'
}

@test "a build-id table with perf 6.12's uncounted padding is read, and mended" {
	perf record -q -N --no-bpf-event -e cpu-clock -o good.data -- ./app 30 spin
	python3 - <<-'END'
		import struct
		data = bytearray(open('good.data', 'rb').read())
		slot = sum(struct.unpack_from('<QQ', data, 40)) + 16 * bin(data[72] & 3).count('1')
		at, size = struct.unpack_from('<QQ', data, slot)
		rest, padded = data[at:at + size], b''
		while rest:
		    size, = struct.unpack_from('<H', rest, 6)
		    rest, padded = rest[size:], padded + rest[:size] + bytes(36)
		struct.pack_into('<QQ', data, slot, len(data), len(padded))
		open('padded.data', 'wb').write(data + padded)
	END
	"$OFFCPU" inject -q -i padded.data -o mended.data
	assert_contains "$(ids_in mended.data)" "$(build_id_of app) $PWD/app"
	diff <(ids_in good.data) <(ids_in mended.data)
}

@test "deferred callchains keep their user frames, and those frames' files get ids" {
	gcc -O1 -fno-inline -fno-omit-frame-pointer -static -x c -o reader - <<-'END'
		#include <fcntl.h>
		#include <time.h>
		#include <unistd.h>
		static char room[1 << 24];
		int main(void)
		{
			for (int fd = open("/dev/zero", O_RDONLY); clock() < 50000;)
				if (read(fd, room, sizeof(room)) < 0)
					return 1;
		}
	END
	new_perf record -q -B -N --no-bpf-event -e cpu-clock:k --call-graph fp,defer -- ./reader
	[[ $(new_perf report --stats) == *CALLCHAIN_DEFERRED* ]] || skip 'this kernel defers no callchain'
	assert_contains "$(folded | head -n 1)" 'read;'
	for style in -b -B; do
		"$OFFCPU" inject -q "$style" -i perf.data -o out.data
		assert_contains "$(new_perf buildid-list -i out.data)" "$(build_id_of reader)"
		new_perf script -i out.data -F ip,dso >frames
		grep -q "$PWD/reader" frames
	done
}
