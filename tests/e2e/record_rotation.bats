#!/usr/bin/env bats
# --switch-output and --flight.
# shellcheck disable=SC2154,SC2030,SC2031 # the helpers set variables

load recording

pieces() {
	find . -maxdepth 1 -name 'perf.data*' ! -name '*.old' -size +0 | sort
}

has_pieces() {
	(($(pieces | grep -c 'perf\.data\.') >= $1))
}

newest_piece() {
	pieces | grep 'perf\.data\.' | tail -n 1
}

is_not_newest() {
	[[ $(newest_piece) != "$1" ]]
}

# Has $recorder write a piece, and sets $piece.
request_piece() {
	piece=$(newest_piece || true)
	kill -USR2 "$recorder"
	wait_until is_not_newest "$piece"
	piece=$(newest_piece)
}

end_command() {
	kill "$command"
	wait_for_status "$recorder" 143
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
	"$OFFCPU" --switch-output 200ms -- ./sleeps 40 10000 0 1000000 >truth
	rm sleeps
	has_pieces 2
	read_pieces
	assert_site first_site
	assert_site last_site
	(($(waits_at last_site | wc -l) >= 2))
	mapfile -t inputs < <(pieces | sed 's/^/-i/')
	assert_equal "$(query '[at("last_site").ns] | add' "${inputs[@]}")" "$(recorded_at last_site)"
	assert_equal "$(query '[.threads[].off_cpu_ns] | add' "${inputs[@]}")" "$(waits_at '.*' | total_period)"
}

@test "every piece of a deadlock shows the deadlock" {
	start_deadlock
	background "$OFFCPU" -p "$started" --switch-output 200ms -z
	wait_until has_pieces 3
	kill "$started"
	wait_for_status "$started" 0
	for piece in $(pieces); do
		read_samples "$piece"
		assert_equal "$(recorded_at lock_a_then_b)" "$(query .duration_ns -i "$piece")" "$piece"
		assert_contains "$(perf script -i "$piece" -F comm)" backward
	done
}

@test "a piece is cut once it has passed its size, and not before" {
	start_recorder --switch-output 50K --off-cpu-thresh 0 -- "$WORKLOADS/sleeps" 600000 1000
	wait_until has_pieces 2
	end_command
	for piece in $(pieces | head -n -1); do
		(($(stat -c %s "$piece") >= 50 * 1024))
	done
	read_pieces
}

@test "SIGUSR2 cuts a piece, and does not reach the command" {
	start_recorder --switch-output signal -- "$WORKLOADS/sleeps" 0 0 0 600000000
	wait_until is_in_nanosleep "$command"
	request_piece
	end_command
	assert_equal "$(pieces | wc -l)" 2 pieces
	read_pieces
	(($(recorded_at last_site) > 0))
}

@test "--switch-max-files keeps the newest pieces, and nobody else's files" {
	touch perf.data.notes
	start_recorder --switch-output signal --switch-max-files 2 -- sleep 600
	for _ in 1 2 3; do
		request_piece
	done
	end_command
	[[ -e perf.data.notes ]]
	assert_equal "$(pieces | wc -l)" 2 pieces
	assert_equal "$(pieces | head -n 1)" "$piece" 'the older piece'
}

@test "rotation goes on once a full disk has room again, and counts what was lost meanwhile" {
	mkdir small
	background unshare --mount sh -c 'mount -t tmpfs -o size=2m small small && : >mounted && exec sleep 600'
	wait_until test -e mounted
	disk=/proc/$started/root$PWD/small
	mkfifo gate
	background nsenter --mount --wd -t "$started" "$OFFCPU" -o small/perf.data --switch-output 200ms \
		--off-cpu-thresh 0 -- sh -c 'for _ in 1 2 3; do read -r _; "$0" 200 1000; done' \
		"$WORKLOADS/sleeps" <>gate >truth 2>messages
	wait_until compgen -G "$disk/perf.data.2*"
	run -1 cp /dev/zero "$disk/filler"
	echo >gate
	wait_until grep -q 'No space left.*until there is room' messages
	echo >gate
	wait_until awk '$1 == "first_site" { runs++ } END { exit runs < 2 }' truth
	rm "$disk/filler"
	echo >gate
	wait_for_status "$started" 0
	cp "$disk"/perf.data.2* .
	mapfile -t inputs < <(pieces | sed 's/^/-i/')
	read -r lost recorded < <(query '[.lost.ns, ([at("first_site").ns] | add)] | @tsv' "${inputs[@]}")
	assert_contains "$(<messages)" 'while the disk was full'
	refute_contains "$(<messages)" 'Nothing lost'
	((lost > 0 && recorded > 0 && lost + recorded >= 600 * MS))
	read_samples "$(newest_piece)"
}

@test "a piece has the JIT's names that it needs, and not the whole map" {
	start_recorder --switch-output signal -- node --perf-basic-prof --interpreted-frames-native-stack \
		"$ROOT/tests/workloads/stall.js" 600000
	names_stall() {
		request_piece && "$OFFCPU" report -i "$piece" -f folded | grep -q 'serve .*stall '
	}
	wait_until names_stall
	request_piece
	end_command
	unused=$(grep -om1 'Builtin:RegExpPrototypeSplit' "/tmp/perf-$command.map")
	rm "/tmp/perf-$command.map"
	"$OFFCPU" report -i "$piece" -f folded | grep -q 'serve .*stall '
	run -1 grep -a "$unused" perf.data*
}

@test "--flight forgets the start but for its names and mappings, and writes at SIGUSR2 and the end" {
	start_recorder --flight 300ms -- "$WORKLOADS/sleeps" 1 50000 0 600000000
	wait_until is_in_nanosleep "$command"
	assert_equal "$(pieces)" ''
	has_only_the_open_wait() {
		request_piece && read_samples "$piece" && (($(recorded_at last_site) == $(query .duration_ns -i "$piece")))
	}
	wait_until has_only_the_open_wait
	(($(recorded_at last_site) >= 300 * MS))
	end_command
	read_samples
	assert_equal "$(recorded_at first_site)" 0
	assert_between "$(recorded_at 'main;last_site')" 1 "$(query .duration_ns)"
}

@test "--trigger writes when a wait that is not idle passes it, and only then" {
	"$OFFCPU" --flight 200ms --trigger 60s -- "$WORKLOADS/sleeps" 1 300000
	assert_equal "$(pieces | wc -l)" 1 'files without such a wait'
	rm perf.data*
	start_recorder --flight 60s --trigger 200ms -- sh -c '"$0/wakes" mutex; exec sleep 600' "$WORKLOADS"
	wait_until has_pieces 1
	end_command
	(($(query '[.waits[] | select(.idle | not).ns] | max' -i "$(newest_piece)") >= 200 * MS))
}

@test "--trigger catches a deadlock, which never ends" {
	start_deadlock
	background "$OFFCPU" --flight 2s --trigger 500ms -p "$started"
	wait_until has_pieces 1
	read_samples "$(pieces | head -n 1)"
	(($(recorded_at lock_a_then_b) >= 500 * MS))
}
