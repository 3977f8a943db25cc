#!/usr/bin/env bats
# The systemd unit in examples/, and the capabilities in the manual.

load common

UNIT=$ROOT/examples/systemd/offcpu-rec.service

setup() {
	common_setup
	mkdir .tools
	cp "$ROOT/build/static/offcpu-rec" .tools
	PATH=$PWD/.tools:$PATH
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
