# For the tests of Python's frames: `load python`. $PYTHON is the interpreter under test.
# shellcheck shell=bash

load recording

PYTHON=${PYTHON:-/usr/bin/python3}
# shellcheck disable=SC2034 # for the tests
SCRIPTS=$ROOT/tests/workloads/python
export PYTHONDONTWRITEBYTECODE=1

# ask 'FILTER' [REPORT ARGUMENT...]: jq over the report's waits.
ask() {
	"$OFFCPU" report --format json "${@:2}" |
		jq -r 'def traceback: [.script_frames[]? | "\(.function) \(.file):\(.line)"] | join(";");
			def runs(name): any(.script_frames[]?; .function | test("(^|[.])" + name + "$"));
			.waits | '"$1"
}

# line_of FILE TEXT: "FILE:LINE", without the folder.
line_of() {
	echo "${1##*/}:$(grep -nF -m1 -- "$2" "$1" | cut -d: -f1)"
}

# Each stack that shapes.py printed to `truth` was recorded asleep, and no other in its `pause`.
judge_tracebacks() {
	[[ -s truth ]] || fail 'the workload printed nothing' || return
	ask '.[] | select(.reason == "sleep" and runs("pause")) | traceback' "$@" | sort -u >recorded
	sort -u truth | diff - recorded
}
