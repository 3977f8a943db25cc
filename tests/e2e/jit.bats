#!/usr/bin/env bats
# Code that was compiled at run time is unwound and named.
# shellcheck disable=SC2154 # run sets output

load recording
load stacks

NODE=(node --perf-basic-prof --interpreted-frames-native-stack "$ROOT/tests/workloads/stall.js")
NODE_STACK='^[^;]+;[^;]+;__libc_start_main;.*serve [^;]*stall.js[^;]*;[^;]*stall [^;]*stall.js'

# Gives a command pids and a /tmp that nobody else sees.
# shellcheck disable=SC2016 # for that shell
APART=(unshare --fork --pid --mount-proc sh -c 'mount -t tmpfs none /tmp && exec "$@"' sh)

# record_jit SCRIPT COMMAND...: SCRIPT runs first, and knows the path of the map, which then goes.
record_jit() {
	"$OFFCPU" -q -- sh -c 'map=/tmp/perf-$$.map; echo $map >map; '"$1"'; exec "$@"' sh "${@:2}" >truth
	rm "$(<map)"
	fold
}

@test "Node's functions are named after its map is gone" {
	record_jit : "${NODE[@]}" 200
	assert_stack stall "$NODE_STACK"
}

@test "Node with pids and a /tmp of its own" {
	record_folded -- "${APART[@]}" "${NODE[@]:0:3}" - 200 <"${NODE[3]}"
	assert_stack stall '__libc_start_main;.*serve [^;]*;[^;]*stall '
}

@test "a map that is written at the exit, as the JVM's is, and one left by an earlier process" {
	record_jit : "$WORKLOADS/jit" 50000 late
	assert_stack compiled ';main;void Job.run\(\);wait_here;'

	# shellcheck disable=SC2016 # for that shell
	record_jit 'echo 0 7fffffffffff stale >$map; touch -d yesterday $map' "$WORKLOADS/jit" 50000 never
	assert_stack compiled ';main;\[[^;]*\];wait_here;'
}

@test "Python's trampolines, which have no frame pointer" {
	gcc -D_GNU_SOURCE -O2 -fno-optimize-sibling-calls -rdynamic -o python "$ROOT/tests/workloads/jit.c"
	record_jit : ./python 50000 trampoline
	assert_stack compiled '^([^;]+;){1,2}_start;.*;main;py::run:job.py;_PyEval_EvalFrameDefault;wait_here;'
}

@test "inject --jit: stock perf and report name Node's functions, in one pass with the other tools" {
	# The ring holds the whole run, so that a late perf cannot lose the dump's mapping.
	perf record -q -m 8M -k mono -e cpu-clock:u -c 2000000 --call-graph dwarf,16384 -o dumps \
		node --perf-prof -e '
		function crunch(n) { let sum = 0; while (n--) sum += Math.sqrt(n); return sum; }
		while (process.cpuUsage().user < 400000) crunch(100000);'
	"$OFFCPU" inject --jit --convert-callchain -b -z -i dumps -o perf.data
	rm jit-*.dump
	assert_equal "$(echo jitted-*)" 'jitted-*' 'what is beside the dump'
	perf report --stdio --no-children -g none --sort dso,sym >theirs
	grep -Eq 'jitted-[0-9]+-[0-9]+\.so .*crunch' <(grep -v '^#' theirs | head -n 3) || fail "$(<theirs)"
	fold --match crunch
	assert_whole_share 90 '__libc_start_main;.*crunch'
}

@test "inject --jit says what is wrong with a recording or a dump" {
	perf record -q -e dummy -o unclocked node --perf-prof -e 1
	run -2 "$OFFCPU" inject --jit -i unclocked -o out
	assert_contains "$output" 'perf record -k mono'
	rm jit-*.dump

	perf record -q -k mono -e dummy -o clocked node --perf-prof -e 1
	dump=$(echo jit-*.dump)
	printf '\0\0\0\0' | dd of="$dump" bs=1 seek=44 conv=notrunc status=none
	run -0 "$OFFCPU" inject --jit -i clocked -o out
	assert_contains "$output" "$dump: it is damaged at byte 40"
	rm "$dump"
	run -0 "$OFFCPU" inject --jit -i clocked -o out
	assert_contains "$output" 'No such file'
}
