#!/usr/bin/env bats
# The project's own checks must be able to fail, and must count truly.

load common

# tally STATUS OUTPUT
tally() {
	printf '%b' "$2" | awk -v status="$1" -f "$ROOT/scripts/lib/tally.awk"
}

@test "the tally counts passes, failures and skips, in bats's and cmocka's words" {
	[ "$(tally 1 '1..3\nok 1 a\nnot ok 2 b\nok 3 c in 2ms # skip no BTF\n')" = "1 1 1" ]
	[ "$(tally 0 '1..1\nok 1 - a\n# ok - tests\n1..1\nnot ok 1 # SKIP b\n')" = "1 0 1" ]
}

@test "the tally counts a crash, a leak at exit and an empty file as failures" {
	[ "$(tally 0 '1..3\nok 1 a\n')" = "1 2 0" ]
	[ "$(tally 1 '1..1\nok 1 a\nLeakSanitizer: detected memory leaks\n')" = "1 1 0" ]
	[ "$(tally 0 '1..0\n')" = "0 1 0" ]
}

@test "a job without a plan is one test" {
	[ "$(tally 0 '')" = "1 0 0" ]
	[ "$(tally 2 'error: unused variable\n')" = "0 1 0" ]
}

@test "the include check allows folders below and refuses the rest" {
	mkdir -p base tool library attic record/sink record/host
	echo '#include "base/error.h"' >tool/fine.c
	"$ROOT/scripts/check-includes" .

	echo '#include "tool/track.h"' >base/up.c
	echo '#include <cli/console.h>' >library/sideways.c
	echo '#include "../cli/console.h"' >tool/around.c
	echo '	fprintf(stderr, "oops");' >tool/loud.c
	echo 'int unplaced;' >attic/new.c
	echo '#include "record/sink/piece.h"' >record/host/nested.c
	run -1 "$ROOT/scripts/check-includes" .
	[ "${#lines[@]}" = 6 ]
	assert_contains "$output" "record/host may not include record/sink"
	assert_contains "$output" "base/up.c:1: base may not include tool"
	assert_contains "$output" "library may not include cli"
}

@test "a failed fetch leaves nothing in the cache, and a good one runs once" {
	export OFFCPU_FETCH_CACHE=$PWD/cache
	# shellcheck source=../../scripts/lib/debian.bash
	source "$ROOT/scripts/lib/debian.bash"
	run -1 cached thing sh -c 'touch "$0/half"; false'
	[ ! -e cache/thing ]

	fetches=()
	for _ in 1 2 3; do
		cached thing sh -c 'echo run >>runs; sleep 0.2; touch "$0/whole"' &
		fetches+=($!)
	done
	wait "${fetches[@]}"
	[ "$(ls cache/thing)" = whole ]
	[ "$(cat runs)" = run ]
}
