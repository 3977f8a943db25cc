#!/usr/bin/env bats
# A recording carries the names of its frames, and needs nothing else to be read.
# shellcheck disable=SC2154 # start_recorder sets recorder and command

load programs

setup_file() {
	make_program "$BATS_FILE_TMPDIR/app" own_wait -g
}

setup() {
	common_setup
	cp "$BATS_FILE_TMPDIR/app" .
}

# read_elsewhere FILE [REPORT ARGUMENTS]: with no cache, no capabilities and no kernel symbols.
read_elsewhere() {
	unshare -m sh -c 'mount --bind /dev/null /proc/kallsyms && exec "$@"' sh \
		setpriv --bounding-set=-all --inh-caps=-all \
		"$OFFCPU" report --buildid-dir nowhere -i "$@"
}

# assert_stands_alone FILE
assert_stands_alone() {
	assert_equal "$(read_elsewhere "$1" -f json | jq -r '[.waits[] | select(.site == "own_wait" and
		.reason == "sleep" and any(.stack[]; . == "do_nanosleep_[k]")).source] | unique[]')" \
		'<stdin>:9' "the line of the sleep in $1"
}

@test "another reader gets the same bytes, with the program and the cache gone" {
	"$OFFCPU" -q -- ./app 30
	"$OFFCPU" report -f json >here
	rm -r app .debug
	read_elsewhere perf.data -f json | diff here -
	assert_stands_alone perf.data
	read_samples
	drop_names
	refute_contains "$(read_elsewhere perf.data -f folded)" own_wait
}

@test "with -N, in a pipe, compressed, in each style of build ids, and after inject" {
	"$OFFCPU" -q -N -o - -- ./app 20 | cat >piped.data
	"$OFFCPU" -q -N -z -o packed.data -- ./app 20
	for style in none all mmap2 mmap2-all; do
		"$OFFCPU" -q -N --inject-buildid=$style -o $style.data -- ./app 20
	done
	"$OFFCPU" inject -N --mmap2-buildid-all -i none.data -o injected.data
	rm app
	for file in *.data; do
		assert_stands_alone "$file"
	done
}

has_pieces() {
	(($(find . -name 'perf.data.2*' | wc -l) >= $1))
}

@test "each rotated piece and each flight has the names that it needs" {
	for mode in --switch-output=signal --flight=1s; do
		rm -f perf.data* && cp "$BATS_FILE_TMPDIR/app" .
		start_recorder -N $mode -- ./app 1000000
		wait_until is_in_nanosleep "$command"
		for count in 1 2 3; do
			kill -USR2 "$recorder"
			wait_until has_pieces $count
		done
		kill -TERM "$command"
		wait_for_status "$recorder" 143
		rm app
		for piece in $(find . -name 'perf.data.2*' | sort | head -n 3); do
			assert_stands_alone "$piece"
		done
	done
}

@test "inlined calls are there for whoever asks" {
	gcc -O2 -g -x c -o inlining - <<-EOF
		#include <unistd.h>
		static inline void inlined(void) { usleep(20000); }
		int main(void) { inlined(); return 0; }
	EOF
	"$OFFCPU" -q -N -- ./inlining
	rm inlining
	assert_contains "$(read_elsewhere perf.data -f folded --inline)" ';main;inlined;usleep;'
	assert_contains "$(read_elsewhere perf.data -f folded)" ';main;usleep;'
}

@test "a debug file that comes later adds what the recording lacks" {
	objcopy --only-keep-debug app app.debug && strip app
	"$OFFCPU" -q -- ./app 20
	refute_contains "$(folded)" own_wait
	"$OFFCPU" cache add app.debug
	assert_equal "$(query '.waits[] | select(.reason == "sleep") | "\(.site) \(.source)"')" 'own_wait <stdin>:9'
}

@test "a rebuild that only renames a function leaves an earlier recording as it was" {
	objcopy --redefine-sym own_wait=renamed app twin
	"$OFFCPU" -q -o first.data -- ./app 20
	"$OFFCPU" -q -o second.data -- ./twin 20
	assert_contains "$(folded -i first.data)" 'main;own_wait'
	assert_contains "$(folded -i second.data)" 'main;renamed'
}
