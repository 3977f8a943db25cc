# Attaches the recorder or a peer to a running process, for the benchmarks that compare them.
# shellcheck shell=bash
# shellcheck source=scripts/lib/bench.bash
source "$(dirname "${BASH_SOURCE[0]}")/bench.bash"

mkfifo stop
UNTIL_STOPPED=(sh -c ': >attached; read -r _ <stop')

is_attached() {
	kill -0 "$tracer" || die "$tracer_name has failed: $(<tracer.log)" 2>&"$messages"
	if [[ $tracer_name == offcputime ]]; then
		grep -qs ^link_id "/proc/$tracer"/fdinfo/*
	else
		[[ -e attached ]]
	fi
}
exec {messages}>&2

# Debian's perf has no --off-cpu, so that peer runs only where OFF_CPU_PERF names one that has.
# shellcheck disable=SC2034 # for the benchmarks
OFF_CPU_PEERS=(offcputime ${OFF_CPU_PERF:+perf-off-cpu})

# attach floor|offcputime|perf|perf-off-cpu|offcpu-rec PID[,PID...] [OPTION...]: sets $tracer.
# offcputime can take only the first PID, and follows no children.
attach() {
	rm -f attached trace.data
	tracer_name=$1
	case $1 in
	floor) exec "$WORKLOADS/empty_hooks" "${UNTIL_STOPPED[@]}" ;;
	offcputime) exec env --default-signal=INT offcputime -p "${2%%,*}" ;;
	perf)
		exec perf record -e context-switches -c 1 --switch-events --call-graph dwarf \
			--no-bpf-event -B -N -o trace.data -p "$2" -- "${UNTIL_STOPPED[@]}"
		;;
	perf-off-cpu)
		exec "$OFF_CPU_PERF" record --off-cpu -e dummy -g --no-bpf-event -B -N -o trace.data \
			-p "$2" -- "${UNTIL_STOPPED[@]}"
		;;
	offcpu-rec) exec "$OFFCPU" -q -o trace.data -p "$2" "${@:3}" -- "${UNTIL_STOPPED[@]}" ;;
	esac >tracer.log 2>&1 &
	tracer=$!
	wait_until is_attached
}

# detach [FRAME]: a tracer that has no stack with FRAME did not do the work that was timed.
detach() {
	if [[ $tracer_name == offcputime ]]; then
		kill -INT "$tracer"
	else
		echo >stop
	fi
	# perf ends by raising the signal with which it stops its command.
	wait "$tracer" || [[ $tracer_name == perf* ]] || die "$tracer_name has failed: $(<tracer.log)"
	# For a second after a task's last event is closed, the kernel still runs perf's code at a switch.
	[[ $tracer_name != perf* ]] || sleep 1.2
	[[ ${1:-} ]] || return 0
	case $tracer_name in
	floor) ;;
	offcputime) grep -q "$1" tracer.log ;;
	perf) grep -q "$1" < <(perf script -i trace.data --no-inline -F ip,sym 2>/dev/null) ;;
	# It takes no kernel frames, and no user frames but by frame pointers.
	perf-off-cpu) grep -q offcpu-time < <("$OFF_CPU_PERF" script -i trace.data -F event) ;;
	offcpu-rec) grep -q "$1" < <("$OFFCPU" report -i trace.data -f folded) ;;
	esac || die "$tracer_name recorded no stack with $1"
}
