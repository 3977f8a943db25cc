#!/usr/bin/env bats
# What each release stored still opens. tests/fixtures/make-fixtures adds a release's files.

load recording

FORMS=(plain compressed piped)

# for_each_release FUNCTION: runs it in a copy of the release's files, with an empty cache.
for_each_release() {
	local release
	for release in "$ROOT"/tests/fixtures/*/; do
		echo "$release"
		cp -r "$release" "$BATS_TEST_TMPDIR/release"
		cd "$BATS_TEST_TMPDIR/release" || return
		export PERF_BUILDID_DIR=$PWD/cache
		"$1"
		cd .. && rm -r release
	done
}

# assert_known_waits FORM: in perf.data
assert_known_waits() {
	cp "$1.truth" truth
	EMULATED=yes assert_measured "$(query '[at("wait_for_mutex").ns] | add')" wait_for_mutex
	assert_equal "$(query '[at("wait_for_mutex") | select(.state == "sleep")] | max_by(.ns) |
		.comm, .reason')" $'waiter\nfutex'
	assert_equal "$(main_waker wait_for_mutex comm)" holder
	assert_contains "$(main_waker wait_for_mutex stack)" hold_then_unlock
	assert_contains "$("$OFFCPU" report -f folded 2>&1)" 'do_nanosleep_[k]'
	refute_contains "$("$OFFCPU" report 2>&1)" 'cut short'
	assert_nothing_lost
}

read_recordings() {
	local form
	tar -xf cache.tar.zst
	for form in "${FORMS[@]}"; do
		cp "$form.data" perf.data
		assert_known_waits "$form"
		"$OFFCPU" inject -i "$form.data" -o perf.data -f
		assert_known_waits "$form"
	done
	assert_contains "$("$OFFCPU" why -i plain.data)" hold_then_unlock
	assert_contains "$("$OFFCPU" cache list)" /fixture/program
}

read_archive() {
	cp plain.data perf.data
	[[ -e job.data ]] || refute_contains "$("$OFFCPU" report -f folded)" wait_for_mutex
	cp archive.tar.zst perf.data
	assert_known_waits plain
}

# Only 0.1.0 has no job.data, and no names in its recordings.
read_facts() {
	[[ -e job.data ]] || return 0
	cp plain.data perf.data
	assert_known_waits plain
	cp job.data perf.data
	assert_equal "$(query '.waits[] | select(.site == "Shop.test_order" and .reason == "pipe") |
		"\(.command)|\(.test)|\(.source)|\(.phase)|\(.objects[0].object)"' | sort -u)" \
		'python3 -m unittest|test_shop.Shop.test_order|test_shop.py:3|tests|/fixture/orders'
	assert_contains "$("$OFFCPU" why)" 'sleep 2'
	run -1 "$OFFCPU" check --baseline plain.data
	assert_contains "$output" 'status 3'
	[ "$(perf script -G -F event | grep -c offcpu-time)" -gt 0 ]
}

apply_budget() {
	run -1 "$OFFCPU" check -i archive.tar.zst --budget waits.budget
	assert_equal "$(grep -c '^ok ' <<<"$output")" 3 "budgets kept in '$output'"
	assert_contains "$output" 'FAIL  hold_then_unlock'
	run -0 "$OFFCPU" check -i archive.tar.zst --baseline archive.tar.zst
}

@test "recordings open, with the names from their cache" {
	for_each_release read_recordings
}

@test "an archive opens with an empty cache" {
	for_each_release read_archive
}

@test "labels, objects, phases, script frames and names need no cache" {
	for_each_release read_facts
}

@test "a budget file means the same" {
	for_each_release apply_budget
}
