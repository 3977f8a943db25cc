#!/usr/bin/env bats
# scripts/python-versions runs this file on the releases that Debian lacks.

load python

has_gil() {
	"$PYTHON" -c 'import sys; sys.exit(not getattr(sys, "_is_gil_enabled", lambda: True)())'
}

all_are_held() {
	(($(wc -l <truth) == 10)) && is_asleep "$1"
}

# Sets $held to a process that stays on each of its shapes.
# shellcheck disable=SC2154 # background sets $started
hold_shapes() {
	mkfifo input
	background "$PYTHON" "$SCRIPTS/shapes.py" hold <>input >truth
	held=$started
	wait_until all_are_held "$held"
}

@test "layout: the offsets are those of the headers" {
	include=$("$PYTHON" -c 'import sysconfig; print(sysconfig.get_path("include"))')
	cc -I"$include" -I"$include/internal" -I"$ROOT/include" -x c "$SCRIPTS/layout.c.in" -o layout
	./layout
}

@test "waits: functions, files and lines are those of Python's traceback, each in its place" {
	record -- "$PYTHON" "$SCRIPTS/shapes.py"
	judge_tracebacks
	refute_contains "$(<messages)" 'cannot read the frames'

	# A frame is called by another of Python's, or by the interpreter's loop. C may come between.
	assert_equal "$(ask '[.[] | select(.reason == "sleep") | .stack as $stack
		| [.script_frames[].index] as $places | $places[] - 1 | select(IN($places[]) | not)
		| $stack[.][:24]] | unique[]')" _PyEval_EvalFrameDefault
	assert_equal "$(ask '.[] | select(.reason == "sleep" and runs("through_c"))
		| .script_frames | .[2].index - .[1].index > 2')" true
	assert_equal "$(ask '[.[] | select(.reason == "sleep") | "\(.site) \(.source)"] | unique[]')" \
		"pause $(line_of "$SCRIPTS/shapes.py" 'tell(); time.sleep')"
}

@test "frame pointers: a native stack that is cut has all of Python's frames still" {
	record --call-graph fp -- "$PYTHON" "$SCRIPTS/shapes.py"
	judge_tracebacks
}

@test "deep: the innermost frames are kept, and the rest is marked" {
	echo 'import time; down = lambda n: down(n - 1) if n else time.sleep(0.02); down(700)' >deep.py
	record -- "$PYTHON" deep.py
	assert_equal "$(ask '.[] | select(.reason == "sleep") | "\(.script_frames[0].function) \(.site)"')" \
		'[more frames] <lambda>'
}

@test "open waits: those of a process that was there before" {
	hold_shapes
	"$OFFCPU" -q -p "$held" --duration 100ms
	judge_tracebacks
}

@test "py-spy: held waits agree with its dump, frame for frame" {
	[[ ${PY_SPY:-} ]] || skip 'scripts/python-versions brings py-spy'
	hold_shapes
	"$PY_SPY" dump --json --pid "$held" >spied || skip 'py-spy cannot read this release'
	"$OFFCPU" -q -p "$held" --duration 100ms
	# It has no qualified names, and on 3.13 shows the frame under __init__ that Python hides.
	diff <(jq -r '.[].frames | reverse | map(select(.filename != "__init__")
		| "\(.name) \(.filename):\(.line)") | join(";")' spied | sort) \
		<(ask '.[] | (.script_frames[].function |= sub(".*[.]"; "")) | traceback' | sort)
}

@test "wakers: a waker has its frames" {
	record -- "$PYTHON" "$SCRIPTS/threads.py" waker
	assert_contains "$(ask '.[] | select(.reason == "pipe" and runs("consume")) | .woken_by[].source')" \
		"$(line_of "$SCRIPTS/threads.py" 'os.write(writing')"
}

@test "running: time on a CPU has its frames" {
	record --on-cpu -- "$PYTHON" "$SCRIPTS/threads.py" running
	# It spins for 200 ms of its own clock.
	assert_between "$(ask '[.[] | select(.state == "running" and .site == "running").ns] | add')" \
		$((100 * MS)) $((400 * MS))
}

@test "GIL: a wait for it says who held it, in a container too" {
	has_gil || skip 'this build has none'
	record -- unshare --fork --pid --mount --mount-proc "$PYTHON" "$SCRIPTS/threads.py" gil
	assert_equal "$(ask '[.[] | select(runs("want") and .objects[0].object == "the GIL").woken_by[]]
		| max_by(.ns) | "\(.kind) \(.source)"')" "task $(line_of "$SCRIPTS/threads.py" usleep)"
}

@test "short processes: 99% of their waiting is named" {
	echo 'import time; (lambda: time.sleep(0.002))()' >short.py
	# shellcheck disable=SC2016 # for the inner shell
	record -- sh -c 'for _ in $(seq "$1"); do "$2" -I -S short.py; done' sh "${PROCESSES:-100}" "$PYTHON"
	assert_equal "$(ask '[.[] | select(.reason == "sleep")]
		| (map(select(.site == "<lambda>" and .source == "short.py:1").ns) | add) >= (map(.ns) | add) * 0.99')" true
}

@test "pieces: each names its own frames" {
	echo 'import time; [time.sleep(0.05) for _ in range(12)]' >loop.py
	"$OFFCPU" -q --switch-output 200ms -- "$PYTHON" loop.py
	for piece in perf.data.*; do
		ask '[.[] | select(.reason == "sleep").source] | unique[]' -i "$piece"
	done >sources
	assert_equal "$(sort -u sources)" loop.py:1
	(($(wc -l <sources) > 1))
}

@test "safe: a frame that fails its check leaves the native stack, and no value is kept" {
	record -- "$PYTHON" "$SCRIPTS/threads.py" mislead
	assert_equal "$(ask '[.[] | select(.reason == "sleep") | runs("mislead")] | sort | join(" ")')" 'false true'
	assert_equal "$(ask '[.[] | select(.reason == "sleep" and runs("victim"))] | length')" 0
	grep -qa threads.py perf.data
	run ! grep -qa hunter perf.data
}

@test "safe: an unknown release gets native stacks, and one line" {
	cp "$(realpath "$PYTHON")" python3.99
	prefix=$("$PYTHON" -c 'import sys; print(sys.prefix)')
	# shellcheck disable=SC2016 # for the inner shell
	PYTHONHOME=$prefix LD_LIBRARY_PATH=$prefix/lib \
		record -- sh -c 'for _ in 1 2; do ./python3.99 -c "import time; time.sleep(0.02)"; done'
	assert_equal "$(grep -c 'cannot read the frames of this Python 3.99' messages)" 1
	assert_equal "$(ask '[.[].script_frames[]?] | length')" 0
}
