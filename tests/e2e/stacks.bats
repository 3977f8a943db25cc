#!/usr/bin/env bats
# Stacks are whole without frame pointers, or else visibly cut; no frame is ever made up.
# shellcheck disable=SC2154 # the helpers set variables

load recording
load stacks

NO_TABLES=(-fno-asynchronous-unwind-tables -fno-unwind-tables)

# check_build COMPILER [FLAG...]
check_build() {
	build_stacks program "$@"
	record_folded -- ./program 30000 "${SHAPES[@]}"
	judge_shapes
}

@test "a stock program's stacks are whole, with the kernel's frames last" {
	record_folded -- "$WORKLOADS/stacks" 30000 "${SHAPES[@]}"
	judge_shapes
	assert_stack outer 'main;outer;inner;usleep;([^;]*[^]];|\[[^;]*;)+([^;]+_\[k\];)+_*schedule_\[k\] [0-9]+$'
	refute_contains "$(<folded)" bpf_
}

@test "static, and not position-independent" {
	check_build gcc -static
}

@test "musl, whose C library has no unwind tables" {
	check_build musl-gcc
}

@test "musl, static" {
	check_build musl-gcc -static
}

@test "clang, and other layouts of segments" {
	check_build clang -no-pie -Wl,-z,noseparate-code,-z,max-page-size=0x200000,--section-start=.text=0x10003000
}

@test "gold, which puts code and tables in one segment" {
	command -v ld.gold >/dev/null || skip 'this binutils has no gold'
	check_build gcc -fuse-ld=gold -Wl,--no-eh-frame-hdr
}

@test "tables in .debug_frame, also when that is in a separate file" {
	build_stacks program gcc -g "${NO_TABLES[@]}"
	objcopy --only-keep-debug --compress-debug-sections program program.debug
	objcopy --strip-all --add-gnu-debuglink=program.debug program
	assert_contains "$(readelf -S program.debug 2>&1)" .debug_frame
	record_folded -- ./program 30000 "${SHAPES[@]}"
	judge_shapes
}

@test "frame pointers and no tables" {
	check_build gcc -fno-omit-frame-pointer "${NO_TABLES[@]}"
}

@test "a frame larger than any dump is stepped over, and a second one cuts the stack" {
	record_folded -- "$WORKLOADS/stacks" 100000 vast buried
	assert_stack vast '^stacks;_start;([^;]+;){2}main;vast;raw_sleep;syscall;'
	assert_stack buried '^stacks;\[cut\];vast;raw_sleep;syscall;'
	assert_contains "$("$OFFCPU" report)" 'could not be followed to their root'
}

@test "frame pointers lead on where the dump ends" {
	build_stacks program gcc -fno-omit-frame-pointer
	record_folded -- ./program 100000 buried
	assert_stack buried ';main;buried;vast;raw_sleep;syscall;'
}

# check_open_wait PATTERN COMMAND...: once it has printed something, it sleeps for good on that stack.
check_open_wait() {
	background "${@:2}" >truth
	wait_until test -s truth
	wait_until is_settled "$started"
	"$OFFCPU" -q -p "$started" --duration 20ms
	fold
	grep -Eq -e "$1" folded || fail "no /$1/ in $(<folded)"
}

@test "a wait that is still open has its second stack too" {
	check_open_wait ';main;vast;raw_sleep;' sh -c 'echo; exec "$0" 100000000 vast' "$WORKLOADS/stacks"
	check_open_wait ';main;diverted;.*;handler;inner;' \
		sh -c 'echo; exec "$0" 100000000 diverted' "$WORKLOADS/stacks"
}

@test "Ruby: a thread, with its megabyte frame, and a fiber" {
	record_folded -- ruby -e 'Thread.new { sleep 0.05 }.join; Fiber.new { sleep 0.05 }.resume'
	grep -Eq ';clone3?;start_thread;.*;rb_vm_exec;' folded.asleep
	grep -Eq '^ruby;(ruby[^;]*;)?(\[libruby[^;]*;|[a-z_]*fiber[a-z_]*;)+rb_vm_invoke_proc;' folded.asleep
	refute_contains "$(<folded.asleep)" '[cut]'
}

@test "code in a .NET assembly, which is no ELF file, is passed by its frame pointer" {
	record_folded -- "$WORKLOADS/assembly" 30000
	assert_stack managed '^[^;]+;_start;([^;]+;){2}main;\[Managed.dll\+0x[0-9a-f]+\];native;usleep;'
}

@test "a wait in C that Go called has its Go callers, also while it is open" {
	local stack=';runtime.goexit;runtime.main;main.main;main.askLibrary;main._Cfunc_wait_in_c;runtime.cgocall;runtime.asmcgocall;([^;]+;)?wait_in_c;'
	GOCACHE=$BATS_RUN_TMPDIR/go "${GO:-go}" build "$ROOT/tests/workloads/calls_c.go"
	record_folded -- ./calls_c 30000
	grep -Eq -e "$stack" folded.asleep || fail "no /$stack/ in $(<folded.asleep)"
	check_open_wait "$stack" ./calls_c 100000000
}

@test "small dumps give a part of the true stack" {
	record_folded --call-graph dwarf,4096 -- "$WORKLOADS/stacks" 50000 deep heavy
	assert_stack deep '^stacks;\[cut\];(descend;){10,20}inner;usleep;'
	assert_stack heavy '^stacks;\[cut\];(kibibytes;){3,4}inner;usleep;'
}

@test "running code is unwound at any instruction: in the vdso, in PLT stubs, in prologues" {
	perf record -q -e cpu-clock:u -c 100000 --call-graph dwarf,2048 -o dumps \
		"$WORKLOADS/stacks" 300000 spinning
	"$OFFCPU" inject --convert-callchain -i dumps -o perf.data
	fold --match spinning
	assert_whole_share 99 '^stacks;_start;([^;]+;){2}main;spinning[; ]'
	grep -Eq 'spinning;.*@plt ' folded
	grep -Eq 'clock_ns;[^;]*clock_gettime;[^;]*(vdso|clock_gettime)' folded
	fold
	assert_whole_share 97 ';main;'
}

@test "bash, perl, pipelines and a deep program: 99% of the time reaches __libc_start_main" {
	# shellcheck disable=SC2016 # for that shell
	record_folded -- bash -c 'perl -e "select undef, undef, undef, .2"
		for i in {1..30}; do sleep .01 | cat; done; "$0" 200000 deep; true' "$WORKLOADS/stacks"
	assert_stack deep 'main;deep;(descend;){100}inner;'
	assert_between "$(folded_ns '\[cut\]')" 0 $(($(folded_ns .) / 100)) 'the time with a cut stack'
	# On a loaded machine, much time is spent runnable in the loader, in exec and in exit.
	fold --state sleep
	assert_whole_share 99 '^([^;]+;){2,3}__libc_start_main;'
}

@test "Go, stripped and without cgo: names, inlined calls, and no GNU build id" {
	GOCACHE=$BATS_RUN_TMPDIR/go CGO_ENABLED=0 go build -ldflags='-s -w' "$ROOT/tests/workloads/fetch.go"
	record_folded -- ./fetch 200ms
	assert_stack main.fetch '^fetch;runtime.goexit;runtime.main;main.main;main.request;main.fetch;syscall.Read;'
	assert_equal "$(perf buildid-list | awk '/^[0-9a-f]+ .*fetch$/ { print $1 }')" "$(build_id_of fetch)"
}

# Prints a line for each thread: its id, and its user addresses from the leaf on.
our_addresses() {
	perf script -D | awk '/PERF_RECORD_SAMPLE/ { line = ""; user = 0
			for (i = 1; i <= NF; i++) if ($i ~ /^[0-9]+\/[0-9]+:$/) { split($i, ids, /[\/:]/); tid = ids[2] } }
		/^\.\.\.\.\. +[0-9]+: / { address = $3; sub(/^0+/, "", address)
			if (user) last[tid] = (line = line " " address)
			if (address == "fffffffffffffe00") user = 1 }
		END { for (tid in last) print tid last[tid] }' | sort
}

their_addresses() {
	eu-stack -n 0 -q -p "$1" | awk '/^TID/ { tid = $2 + 0 }
		/^#/ { sub(/^0x0*/, "", $2); stack[tid] = stack[tid] " " $2 }
		END { for (tid in stack) print tid stack[tid] }' | sort
}

# check_agreement COMMAND...
check_agreement() {
	background "$@"
	wait_until is_settled "$started"
	"$OFFCPU" -q -p "$started" --duration 20ms
	our_addresses >ours
	their_addresses "$started" >theirs
	kill "$started"
	assert_between "$(wc -w <theirs)" 6 1000 'the number of frames'
	diff theirs ours
}

is_settled() {
	local before
	before=$(cat "/proc/$1"/task/*/schedstat)
	sleep 0.1
	is_asleep "$1" && ! grep -Eqv 'futex|nanosleep' "/proc/$1"/task/*/wchan &&
		[[ $before == "$(cat "/proc/$1"/task/*/schedstat)" ]]
}

@test "every address agrees with eu-stack's, on sleeping processes" {
	check_agreement "$WORKLOADS/stacks" 100000000 deep
	check_agreement "$WORKLOADS/stacks" 100000000 realigned
	check_agreement "$WORKLOADS/deadlock"
	check_agreement perl -e 'my @sorted = sort { sleep 100 } 1, 2'
	check_agreement python3 -c 'import threading, time; threading.Thread(target=time.sleep, args=(100,)).start()'
}
