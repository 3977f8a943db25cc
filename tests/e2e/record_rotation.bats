#!/usr/bin/env bats
# --switch-output and --flight.
# shellcheck disable=SC2154 # the helpers set variables

load recording

pieces() {
	find . -maxdepth 1 -name 'perf.data*' ! -name '*.old' -size +0 | sort
}

has_pieces() {
	(($(pieces | grep -c 'perf\.data\.') >= $1))
}

# Reads every piece alone into `samples`. Each must name the frames that it holds.
read_pieces() {
	local piece
	: >all
	for piece in $(pieces); do
		read_samples "$piece"
		refute_contains "$("$OFFCPU" report -i "$piece" 2>&1)" 'cut short'
		cat samples >>all
	done
	mv all samples
}

@test "pieces cut by time stand alone and add up, even through one long wait" {
	cp "$WORKLOADS/sleeps" .
	"$OFFCPU" --switch-output 500ms -- ./sleeps 100 10000 0 1500000 >truth
	rm sleeps
	has_pieces 4
	read_pieces
	assert_site first_site 2
	assert_site last_site 2
	(($(waits_at last_site | wc -l) >= 2))
	mapfile -t inputs < <(pieces | sed 's/^/-i/')
	assert_near "$(query '[at("last_site").ns] | add' "${inputs[@]}")" "$(measured last_site)" 2
	assert_near "$(query '[.threads[].off_cpu_ns] | add' "${inputs[@]}")" "$(measured '.*_site')" 5
}

@test "every piece of a deadlock shows the deadlock" {
	start_deadlock
	"$OFFCPU" -p "$started" --switch-output 500ms --duration 1750ms -z
	has_pieces 3
	for piece in $(pieces); do
		read_samples "$piece"
		assert_near "$(recorded_at lock_a_then_b)" "$(query .duration_ns -i "$piece")" 5 "$piece"
		assert_contains "$(perf script -i "$piece" -F comm)" backward
	done
}

@test "pieces cut by size are near that size" {
	"$OFFCPU" --switch-output 100K -- "$WORKLOADS/sleeps" 1500 1200 >truth
	has_pieces 2
	assert_equal "$(find . -maxdepth 1 -name 'perf.data*' -size +400k)" ''
	read_pieces
	assert_site first_site 3
}

@test "SIGUSR2 cuts a piece, and does not reach the command" {
	start_recorder --switch-output signal -- "$WORKLOADS/sleeps" 200 10000
	sleep 0.3
	kill -USR2 "$recorder"
	wait_for_status "$recorder" 0
	assert_equal "$(pieces | wc -l)" 2 pieces
	read_pieces
	assert_site first_site 2
}

@test "--switch-max-files keeps the newest pieces, and nobody else's files" {
	touch perf.data.notes
	"$OFFCPU" --switch-output 300ms --switch-max-files 2 -- "$WORKLOADS/sleeps" 150 10000 0 100000 >truth
	[[ -e perf.data.notes ]]
	assert_equal "$(pieces | wc -l)" 2 pieces
	read_pieces
	assert_site last_site
}

@test "--flight keeps the end, with the names and mappings from the start" {
	"$OFFCPU" --flight 1s -- "$WORKLOADS/sleeps" 300 10000 0 300000 >truth
	assert_equal "$(pieces | wc -l)" 1 files
	read_pieces
	assert_site last_site
	assert_between "$(recorded_at 'first_site|last_site')" $((900 * MS)) $((1600 * MS))
	assert_near "$(query .duration_ns -i "$(pieces)")" "$(recorded_at 'first_site|last_site')" 10
}

@test "--flight writes at SIGUSR2, with the waits that are still open" {
	start_recorder --flight 1s -- "$WORKLOADS/deadlock"
	sleep 2
	assert_equal "$(pieces)" ''
	kill -USR2 "$recorder"
	wait_until has_pieces 1
	dump=$(pieces)
	kill "$command"
	wait_for_status "$recorder" 143
	read_samples "$dump"
	assert_between "$(recorded_at lock_a_then_b)" $((900 * MS)) $((1600 * MS))
}

@test "--trigger writes when a long wait is not idle, and only then" {
	"$OFFCPU" --flight 2s --trigger 400ms -- "$WORKLOADS/sleeps" 50 10000
	assert_equal "$(pieces | wc -l)" 1 'files without a long wait'
	rm perf.data*
	"$OFFCPU" --flight 1s --trigger 400ms -- sh -c '"$0/wakes" mutex; exec "$0/sleeps" 200 10000' \
		"$WORKLOADS" >truth
	(($(pieces | wc -l) >= 2))
	read_pieces
	(($(recorded_at wait_for_mutex) >= 400 * MS))
}

@test "--trigger catches a deadlock, which never ends" {
	start_recorder --flight 2s --trigger 500ms -- "$WORKLOADS/deadlock"
	wait_until has_pieces 1
	dump=$(pieces | head -n 1)
	kill "$command"
	wait_for_status "$recorder" 143
	read_samples "$dump"
	(($(recorded_at lock_a_then_b) >= 450 * MS))
}
