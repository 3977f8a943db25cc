#!/usr/bin/env bats
# Frames are named from every place where a program may keep its names.

load programs
load stacks

setup_file() {
	build_stacks "$BATS_FILE_TMPDIR/program" gcc -g
}

setup() {
	common_setup
	cp "$BATS_FILE_TMPDIR/program" .
}

INLINED='main;inlined;folded_once;folded_twice;inner;'

# check_names PATTERN [REPORT ARGUMENTS]
check_names() {
	"$OFFCPU" -q -- ./program 30000 inlined >truth
	fold --inline "${@:2}"
	assert_stack inlined "$1"
	drop_names
	fold --inline "${@:2}"
	assert_stack inlined "$1"
}

@test "DWARF gives inlined frames, from gcc and from clang" {
	check_names "$INLINED"
	build_stacks program clang -g
	check_names "$INLINED"
}

@test "the symbol table" {
	strip --strip-debug program
	check_names 'main;inlined;inner;usleep;'
}

@test "exported symbols name their own functions, and no neighbour" {
	build_stacks program gcc -s -rdynamic
	check_names ';main;\[program\+0x[0-9a-f]+\];\[program\+0x[0-9a-f]+\];usleep;'
}

@test "a separate debug file, by its link; not one of another build" {
	objcopy --only-keep-debug program program.debug
	objcopy --strip-all --add-gnu-debuglink=program.debug program
	check_names "$INLINED"
	build_stacks program.debug gcc -g -O1
	fold
	assert_stack inlined '(\[program\+0x[0-9a-f]+\];){3}usleep;'
}

@test "a separate debug file, by build id" {
	id=$(build_id_of program)
	mkdir -p "root/usr/lib/debug/.build-id/${id:0:2}"
	objcopy --only-keep-debug --compress-debug-sections program \
		"root/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug"
	strip program
	check_names "$INLINED" --symfs root
}

@test "DWARF that dwz has moved to a shared file, with that file and without it" {
	cp program twin
	dwz -m shared.debug -M "$PWD/shared.debug" program twin
	check_names "$INLINED"
	rm shared.debug && mkfifo shared.debug
	fold --inline
	assert_stack inlined 'main;inlined;inner;usleep;'
}

@test "MiniDebugInfo" {
	objcopy --only-keep-debug program symbols
	strip --strip-debug symbols
	xz symbols
	objcopy --strip-all --add-section .gnu_debugdata=symbols.xz program
	check_names 'main;inlined;inner;usleep;'
}

@test "C++ and Rust names are demangled" {
	g++ -O0 -o queue "$ROOT/tests/workloads/queue.cc"
	record_folded -- ./queue
	assert_contains "$(<folded)" ';main;jobs::Queue<int>::take;runner::pool::park;runner::timer::wait;usleep;'
}

@test "kernel frames have the names that stock perf gives them" {
	record -- ./program 30000 outer
	fold
	theirs=$(waits_at outer | sort -k6,6n | tail -n 1 | cut -f7 | grep -o ';do_syscall.*\|;el0_svc;.*')
	assert_contains "$(sed 's/_\[k\]//g' folded)" "$theirs "
}
