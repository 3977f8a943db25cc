#!/usr/bin/env bats
# `offcpu-rec phase` and --phases.
# shellcheck disable=SC2154,SC2016 # the helpers set variables; scripts are for other shells

load recording
load terminal

# phase_of SITE [REPORT ARGUMENTS]
phase_of() {
	query "[at(\"$1\") | select(.reason == \"sleep\")] | max_by(.ns).phase" "${@:2}"
}

phase_with_most_sleep() {
	"$OFFCPU" why -f json | jq -r '[.path[] | select(.reason != "cpu" and .reason != "preempted")] | max_by(.ns).phase'
}

@test "phase divides a run, for any user and from a container, and does nothing elsewhere" {
	make_public_directory
	run -0 "$OFFCPU" phase outside
	assert_equal "$output" ''
	assert_refusal 2 'one name' "$OFFCPU" phase
	record -- sh -c './sleeps 1 50000; ./offcpu-rec phase "unit/tests é"; ./sleeps 1 0 50000
		unshare -fpn setpriv --reuid 65534 env -i ./offcpu-rec phase install; ./sleeps 0 0 0 50000'
	assert_equal "$(phase_of first_site)" null
	assert_equal "$(phase_of second_site)" 'unit/tests é'
	assert_equal "$(phase_of last_site)" install
	refute_contains "$(perf script --show-mmap-events -F comm)" memfd
}

@test "with -a, another job's phases are not the command's" {
	mkfifo go gone
	in_pid_namespace sh -c '(read -r _ <go; "$OFFCPU" phase theirs; echo >gone) &
		"$OFFCPU" -q -a -- sh -c "$0"' \
		'"$OFFCPU" phase ours; echo >go; read -r _ <gone; "$WORKLOADS/sleeps" 1 50000' >truth
	assert_equal "$(phase_of first_site)" ours
}

@test "--phases names by the group or the match, on either stream, and keeps nothing else" {
	cat >job <<-'END'
		printf '\033[32m=== RUN TestCart\033[0m token hush1\n'
		until grep -q hush1 truth; do :; done; "$WORKLOADS/sleeps" 1 50000
		echo hush2; echo 'step 2 hush3' >&2
		until grep -q hush3 messages; do :; done; "$WORKLOADS/sleeps" 1 0 50000
	END
	record --phases '=== RUN (\S+)|^step \d' -- sh job
	assert_equal "$(phase_of first_site)" TestCart
	assert_equal "$(phase_of second_site)" 'step 2'
	run -1 grep -a hush perf.data
	assert_contains "$("$OFFCPU" --phases x -- echo y 2>&1)" 'no line of the output names a phase'
	assert_refusal 125 --phases "$OFFCPU" --phases '(' -- touch ran
	assert_refusal 125 'give one after' "$OFFCPU" --phases x -p $$
}

@test "a line counts from its first byte, and is passed on before it ends" {
	mkfifo gate
	start_recorder --phases '(\w+)\.\.\. ok' -- sh -c 'printf "slow... "; read -r _ <gate
		"$WORKLOADS/sleeps" 1 50000 >/dev/null; echo ok'
	wait_until grep -q slow truth
	echo >gate
	wait_for_status "$recorder" 0
	assert_equal "$(phase_of first_site)" slow
}

@test "--phase-ends names what came before the line, and not what follows" {
	record --phase-ends '^ok - (.*)' -- sh -c '"$0" 1 50000; echo "ok - first"
		until grep -q "ok - first" truth; do :; done; "$0" 1 0 50000; echo "ok - second"
		until grep -q "ok - second" truth; do :; done; "$0" 0 0 0 50000' "$WORKLOADS/sleeps"
	assert_equal "$(phase_of first_site)" first
	assert_equal "$(phase_of second_site)" second
	assert_equal "$(phase_of last_site)" '[after second]'

	record --phase-ends '^ok - (.*)' -- sh -c '"$0" 1 50000; printf "ok - unended"' "$WORKLOADS/sleeps"
	assert_equal "$(phase_of first_site)" unended
}

@test "the output is the same bytes in the same order, and a reader that leaves is felt" {
	head -c 3000000 /dev/urandom >bytes
	"$OFFCPU" -q --phases 'a(b)' -- sh -c 'cat bytes; cat bytes >&2' 2>errors | cmp - bytes
	cmp errors bytes
	"$OFFCPU" -q --phases 5 -- sh -c 'for i in $(seq 300); do echo $i >&$((i % 2 + 1)); done' >both 2>&1
	seq 300 | cmp - both
	run -141 env --default-signal=PIPE bash -o pipefail -c '"$OFFCPU" -q --phases x -- yes | head -n 1'
	"$OFFCPU" -q --phases x -- sh -c '[ ! -e /proc/$$/fd/1 ] && ls /proc/$$/fd >&2' >&- 2>wrapped
	sh -c '[ ! -e /proc/$$/fd/1 ] && ls /proc/$$/fd >&2' >&- 2>plain
	diff plain wrapped
}

@test "a terminal stays a terminal, with its size" {
	cat >job <<<'[ -t 0 ] && [ -t 1 ] && [ -t 2 ] && stty size <&1 && printf "a\tb\nc\r\n"'
	script -qec 'stty rows 33 cols 77; sh job' /dev/null >plain </dev/null
	script -qec 'stty rows 33 cols 77; "$OFFCPU" -q --phases a -- sh job' /dev/null >wrapped </dev/null
	grep -q '33 77' plain
	cmp plain wrapped
}

@test "what outlives the recorder can still write" {
	mkfifo gate
	"$OFFCPU" -q --phases x -- sh -c '(read -r _ <gate; echo late) & echo $! >orphans' >out 3>&-
	echo >gate
	wait_until grep -q late out
}

@test "a phase goes on in later pieces, and in a flight" {
	for mode in '--switch-output 100ms' '--flight 100ms'; do
		rm -f perf.data*
		# shellcheck disable=SC2086 # two words
		"$OFFCPU" -q $mode -- sh -c '"$OFFCPU" phase old; "$OFFCPU" phase long
			exec "$WORKLOADS/sleeps" 1 400000 0 200000' >truth
		for piece in perf.data*; do
			phase_of last_site -i "$piece"
		done >phases
		assert_equal "$(grep -vx null phases | sort -u)" long "the phase with $mode"
	done
}

@test "./configure: why names the slow check" {
	cat >configure.ac <<-'END'
		AC_INIT([shop], [1])
		AC_PROG_SED
		AC_MSG_CHECKING([whether the mirror answers])
		sleep 1
		AC_MSG_RESULT([no])
		AC_PROG_AWK
		AC_OUTPUT
	END
	autoconf
	record --phases '^checking' -- ./configure
	assert_equal "$(phase_with_most_sleep)" 'checking whether the mirror answers'
	assert_contains "$("$OFFCPU" why)" 'checking whether the mirror answers'
}

@test "output that finds no room is a failure, as it would be without --phases" {
	run -125 sh -c '"$OFFCPU" -q --phases x -- echo lost >/dev/full'
	assert_contains "$output" "the command's output: No space left"
}

@test "node --test: why names the slow test, and --phases on its results is warned of" {
	cat >shop.test.js <<-'END'
		const { test } = require('node:test');
		const { setTimeout } = require('node:timers/promises');
		test('adds to the cart', () => {});
		test('waits for the bank', () => setTimeout(1500));
		test('prints a receipt', () => setTimeout(100));
	END
	record --phase-ends '^ok \d+ - (.*)' -- node --test --test-reporter=tap shop.test.js
	assert_contains "$("$OFFCPU" why)" 'waits for the bank'
	assert_equal "$(phase_with_most_sleep)" 'waits for the bank'
	refute_contains "$(<messages)" phase-ends
	assert_contains "$("$OFFCPU" -q --phases 'ok 1 - (.*)' -- echo ok 1 - quick 2>&1)" --phase-ends
}
