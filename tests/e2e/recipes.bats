#!/usr/bin/env bats
# The CI recipes and the systemd unit in examples/: their syntax, and their commands run for real.

load common

GITHUB=$ROOT/examples/ci/github.yml
GITLAB=$ROOT/examples/ci/gitlab.yml
UNIT=$ROOT/examples/systemd/offcpu-rec.service

# A project whose tests sleep 300 ms, with the recorder in place as the recipes' first steps leave it.
setup() {
	common_setup
	mkdir .tools
	cp "$ROOT/build/static/offcpu-rec" .tools
	printf '#!/bin/sh\n[ "$1" != -E ] || shift\nexec "$@"\n' | install /dev/stdin .tools/sudo
	PATH=$PWD/.tools:$PATH
	export GITHUB_STEP_SUMMARY=$PWD/summary.md
	printf 'test:\n\t@sleep 0.3 && touch tested && exit $(STATUS)\n' >Makefile
	echo 'nanosleep = 1m' >budget.txt
}

# github_step NAME [WRAPPER...]
github_step() {
	yq -er --arg name "$1" '.jobs.test.steps[] | select(.name == $name) | .run' "$GITHUB" >step.sh
	"${@:2}" bash -e step.sh
}

# gitlab_script KEY [WRAPPER...]
gitlab_script() {
	yq -er ".test.$1[]" "$GITLAB" >step.sh
	"${@:2}" sh -e step.sh
}

assert_artifacts_hold_the_wait() {
	grep -q '</html>' waits.html
	PERF_BUILDID_DIR=$PWD/empty run -0 offcpu-rec report -i waits.tar.zst -f folded
	grep -q '^sleep;.*nanosleep' <<<"$output"
}

# only_with 'CAP_A CAP_B' COMMAND...: as root in a container that has no other capability.
only_with() {
	local kept
	kept=$(sed -E 's/ *CAP_/,+/g' <<<"$1")
	setpriv --bounding-set="-all${kept,,}" --inh-caps=-all "${@:2}"
}

@test "actionlint accepts the GitHub recipe" {
	# shellcheck source=../../scripts/lib/debian.bash
	source "$ROOT/scripts/lib/debian.bash"
	fetch_actionlint() {
		micromamba create --quiet --yes --prefix "$1/env" -c conda-forge actionlint
	}
	if ! actionlint=$(command -v actionlint); then
		command -v micromamba || skip "Debian has no actionlint: install it, or micromamba"
		actionlint=$(cached actionlint fetch_actionlint)/env/bin/actionlint
	fi
	"$actionlint" "$GITHUB"
}

@test "the GitHub recipe records, reports, keeps an archive and gates" {
	github_step Test
	github_step 'Report the waits'
	grep -q sleep summary.md
	assert_artifacts_hold_the_wait
	github_step 'Check the budget'

	echo 'nanosleep = 100ms' >budget.txt
	run -1 github_step 'Check the budget'
	STATUS=1 run -2 github_step Test
}

@test "the GitLab recipe records, keeps an archive and gates" {
	gitlab_script script
	gitlab_script after_script
	assert_artifacts_hold_the_wait
	[ "$(xmllint --xpath 'count(//failure)' budget.xml)" = 0 ]

	echo 'nanosleep = 100ms' >budget.txt
	run -1 gitlab_script script
	[ "$(xmllint --xpath 'count(//failure)' budget.xml)" = 1 ]
	assert_contains "$output" nanosleep
}

@test "on a runner that cannot record, both recipes run the tests and pass with one warning" {
	for step in 'github_step Test' 'gitlab_script script'; do
		rm -f tested
		# shellcheck disable=SC2086 # a function and its argument
		run -0 $step only_with 'CAP_SETUID CAP_SETGID'
		[ -e tested ]
		[ ! -e perf.data ]
		[ "${#lines[@]}" = 1 ]
	done
	gitlab_script after_script
}

@test "systemd accepts the unit" {
	sed -E "s|^(Exec[A-Za-z]*=)|\1$PWD/.tools/|" "$UNIT" >offcpu-rec.service
	run -0 systemd-analyze verify --man=no ./offcpu-rec.service
	refute_contains "$output" offcpu-rec
}

@test "the unit's commands record with only its capabilities, and stop cleanly" {
	setting() {
		sed -e ':join' -e '/\\$/{N;s/\\\n\s*//;b join}' "$UNIT" | sed -n "s/^$1=//p"
	}
	mkdir cache logs
	export CACHE_DIRECTORY=$PWD/cache LOGS_DIRECTORY=$PWD/logs
	only_with "$(setting CapabilityBoundingSet)" \
		unshare --fork --pid --mount-proc --kill-child timeout 60 sh -ec "
		$(setting ExecStartPre)
		$(setting ExecStart) &
		until [ \"\$(find logs -type f -size +0)\" ]; do sleep 0.1; done
		sleep 0.3
		kill \$! && wait \$!"
	run -0 offcpu-rec report -i logs/perf.data.* --buildid-dir cache -f folded
	grep -q '^sleep;.*nanosleep.*_\[k\]' <<<"$output"
}

# Prints the capabilities of docs/ci.md's table, but for the one named.
capabilities_but() {
	grep '^| `CAP_' "$ROOT/docs/ci.md" | grep -o 'CAP_[A-Z_]*' | grep -vx "$1" | xargs
}

# Prints the folded stacks of another user's deadlocked program, whose file is gone.
record_stranger() {
	(($(</proc/sys/kernel/perf_event_paranoid) <= 2)) ||
		skip 'perf_event_paranoid is above 2, so only CAP_SYS_ADMIN will do'
	rm -rf perf.data "$PERF_BUILDID_DIR"
	install -D "$WORKLOADS/deadlock" private/deadlock
	chown -R nobody private && chmod 700 private
	env -C private setpriv --reuid=nobody --regid=nogroup --clear-groups ./deadlock 3>&- &
	local pid=$! status=0
	until [ "$(grep -l futex /proc/$pid/task/*/wchan | wc -l)" = 3 ]; do sleep 0.05; done
	rm private/deadlock
	only_with "$1" prlimit --memlock=8388608 \
		offcpu-rec -q -m 16M -p $pid --duration 100ms 2>warnings || status=$?
	kill $pid
	((status == 0)) || return $status
	offcpu-rec report -f folded | grep ^backward >stacks
}

@test "the capabilities in the manual are enough" {
	record_stranger "$(capabilities_but none)"
	[ "$(<warnings)" = "" ]
	grep -q ';lock_b_then_a;.*futex.*_\[k\]' stacks
	refute_contains "$(<stacks)" '[cut]'
}

@test "each capability in the manual is needed for what it says" {
	record_stranger "$(capabilities_but CAP_SYSLOG)"
	grep -q CAP_SYSLOG warnings
	run -1 grep '[a-z]_\[k\]' stacks
	record_stranger "$(capabilities_but CAP_IPC_LOCK)"
	grep -q CAP_IPC_LOCK warnings
	for capability in CAP_SYS_PTRACE CAP_DAC_READ_SEARCH CAP_CHECKPOINT_RESTORE; do
		record_stranger "$(capabilities_but $capability)"
		grep -qF '[cut]' stacks || fail "$capability is not needed: $(<stacks)"
	done
	for capability in CAP_BPF CAP_PERFMON; do
		run -125 record_stranger "$(capabilities_but $capability)"
		grep -q $capability warnings
	done
}
