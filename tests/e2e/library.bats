#!/usr/bin/env bats
# liboffcpu as its users meet it: installed, and found through pkg-config. The cases are in
# tests/library.

load common

SMALL_LOCK_LIMIT=(prlimit --memlock=8388608 setpriv --bounding-set=-ipc_lock --inh-caps=-ipc_lock)

# build PROGRAM ARGUMENT...
build() {
	local flags
	read -ra flags < <(pkg-config --cflags --libs offcpu)
	cc -Wall -Wextra -Werror -o "$@" "${flags[@]}"
}

setup_file() {
	export PREFIX=$BATS_FILE_TMPDIR/prefix
	export PKG_CONFIG_PATH=$PREFIX/lib/pkgconfig LD_LIBRARY_PATH=$PREFIX/lib
	make -s -C "$ROOT" install PREFIX="$PREFIX"
	build "$PREFIX/user" -D_GNU_SOURCE -pthread -fsanitize=leak "$ROOT"/tests/library/*.c
}

# passes CASE [WRAPPER...]: and prints nothing.
passes() {
	run -0 "${@:2}" "$PREFIX/user" "$1"
	[ "$output" = "" ]
}

@test "both libraries export just what the header declares" {
	declared=$(cc -E -P "$PREFIX/include/offcpu.h" | grep -v ^typedef |
		grep -oP 'offcpu_\w+(?=\()' | sort)
	diff -u - <(nm -D --defined-only "$PREFIX/lib/liboffcpu.so" |
		awk '$2 != "A" { sub(/@.*/, "", $3); print $3 }' | sort) <<<"$declared"
	diff -u - <(nm -g --defined-only "$PREFIX/lib/liboffcpu.a" | awk 'NF == 3 { print $3 }' |
		sort) <<<"$declared"
	[ "offcpu-rec $(pkg-config --modversion offcpu)" = "$("$OFFCPU" --version)" ]
}

@test "the library imports nothing that prints, exits or handles a signal" {
	nm -D --undefined-only "$PREFIX/lib/liboffcpu.so" >imports
	grep -qw malloc imports
	run -1 grep -wE 'std(out|err)|(__)?v?printf(_chk)?|puts|perror|_?exit|signal|sigaction' imports
}

@test "the header is clean C99 and C++" {
	echo '#include <offcpu.h>
		int main(void) { return !*offcpu_version(); }' >use.c
	build use -std=c99 -pedantic use.c
	./use
	build use -x c++ -pedantic use.c
	./use
}

@test "the example that records itself works, linked either way" {
	build shared "$ROOT/examples/library/record_self.c"
	read -ra flags < <(pkg-config --static --cflags --libs offcpu)
	cc -o static "$ROOT/examples/library/record_self.c" "${flags[@]/#-loffcpu/-l:liboffcpu.a}"
	refute_contains "$(readelf -d static)" liboffcpu
	for program in ./shared ./static; do
		run -0 $program
		grep -qE '^[0-9]+\.[0-9] ms, sleep: .* main code_under_test usleep' <<<"$output"
	done
	[ ! -e "$PERF_BUILDID_DIR" ]
}

@test "the example with a tool of its own drops just the short waits" {
	build keep_long "$ROOT/examples/library/keep_long.c"
	"$OFFCPU" -q -- sh -c 'sleep 0.05; for i in 1 2 3 4 5 6 7 8; do sleep 0.001; done'
	periods() {
		perf script -i "$1" -F event,period | awk '/offcpu-time/ { print $1 }'
	}
	run -0 ./keep_long perf.data long.data
	[ "$output" = "dropped $(periods perf.data | awk '$1 < 5e6' | grep -c .) short waits" ]
	diff <(periods perf.data | awk '$1 >= 5e6') <(periods long.data)
	[ "$(periods long.data)" ]
}

@test "a program gets its own waits, with wakers and open ones, and none of the library's threads" {
	passes own-waits
}

@test "children are followed, another process can be the target, and recordings can overlap" {
	passes other-processes
}

@test "the output is read by the library, the program and perf" {
	passes write-and-read
	assert_contains "$("$OFFCPU" report --buildid-dir cache -f folded)" ';record_nap;nap;'
	assert_contains "$(perf script -F ip,sym)" record_nap
	[ -d cache/.build-id ]
}

@test "no_labels keeps a child's command line out of the file" {
	passes no-labels
	grep -qaF 'sleep 0.0123' labels.data
	run -1 grep -qaF 0.0123 bare.data
}

@test "a program names its own phases" {
	passes phases
}

@test "a fallback of the user's can shrink a ring, defer, give up, and cannot loop" {
	passes own-fallback "${SMALL_LOCK_LIMIT[@]}"
}

@test "warnings go to the user's function, or nowhere" {
	passes warnings "${SMALL_LOCK_LIMIT[@]}"
}

@test "a tool of the user's sees, repeats and drops records" {
	passes own-tool
}

@test "a tool's failure comes back, and harms no file" {
	passes failing-tool
}

@test "it injects build ids into perf's own recording" {
	perf record -q -B -N -e cpu-clock -o perf.data -- sleep 0.01
	passes inject-ids
	assert_contains "$(perf buildid-list -i ids.data)" "$(build_id_of "$(command -v sleep)")"
}

@test "handlers, masks, descriptors, threads and priority are left as they were" {
	passes leaves-no-trace
}

@test "its threads take no signal, and a closed pipe is only an error" {
	passes takes-no-signal
	passes closed-pipe
}

@test "bad arguments and missing privileges are errors" {
	passes bad-arguments
	passes unprivileged setpriv --bounding-set=-all --inh-caps=-all
}

@test "options from an older or a newer header are taken" {
	passes other-releases
}
