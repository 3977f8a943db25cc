# Sourced by the benchmarks: a scratch directory to work in, figures, and Markdown rows.
# shellcheck shell=bash
set -euo pipefail
shopt -s inherit_errexit
export LC_ALL=C PATH=$PATH:/usr/sbin

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
export OFFCPU=${OFFCPU:-$ROOT/build/offcpu-rec} WORKLOADS=${WORKLOADS:-$ROOT/build/workloads}

die() {
	echo "${0##*/}: $*" >&2
	exit 1
}

leave_scratch() {
	local running
	mapfile -t running < <(jobs -pr)
	((${#running[@]} == 0)) || kill "${running[@]}" 2>/dev/null || true
	wait
	rm -rf "$SCRATCH"
}

SCRATCH=$(mktemp -d /tmp/offcpu-bench.XXXXXX)
trap leave_scratch EXIT
cd "$SCRATCH"
export PERF_BUILDID_DIR=$SCRATCH/cache
unset DEBUGINFOD_URLS

# need COMMAND...
need() {
	local command
	((EUID == 0)) || die 'tracing needs root: use sudo'
	for command in "$@"; do
		command -v "$command" >/dev/null || die "$command is missing: run scripts/setup bench"
	done
}

wait_until() {
	local deadline=$((SECONDS + 60))
	until "$@" 2>/dev/null; do
		((SECONDS < deadline)) || die "gave up waiting for: $*"
		sleep 0.02
	done
}

# cpu_ns PID...: the time that their living threads have run.
cpu_ns() {
	local pid
	for pid in "$@"; do
		cat "/proc/$pid"/task/*/schedstat 2>/dev/null || true
	done | awk '{ ns += $1 } END { printf "%.0f\n", ns }'
}

calculate() {
	awk "BEGIN { printf \"%.6f\\n\", ($1) }"
}

# keep FIGURE EXPRESSION: adds one round's value to a figure.
keep() {
	calculate "$2" >>"$SCRATCH/$1.figure"
}

has_figure() {
	[[ -s $SCRATCH/$1.figure ]]
}

# median FIGURE [FORMAT]
median() {
	sort -g "$SCRATCH/$1.figure" | awk -v format="${2:-%f}" '{ v[NR] = $1 }
		END { printf format, (v[int((NR + 1) / 2)] + v[int(NR / 2) + 1]) / 2 }'
}

# spread FIGURE FORMAT: "median (lowest to highest)"
spread() {
	median "$@"
	sort -g "$SCRATCH/$1.figure" | awk -v format="$2" '{ v[NR] = $1 }
		END { printf " (" format " to " format ")", v[1], v[NR] }'
}

# interval FIGURE FORMAT: "median (from to)", where the true median is with a confidence of 95%.
interval() {
	median "$@"
	sort -g "$SCRATCH/$1.figure" | awk -v format="$2" '{ v[NR] = $1 } END {
		outside = int((NR - 1.96 * sqrt(NR) - 1) / 2)
		if (outside < 0)
			outside = 0
		printf " (" format " to " format ")", v[1 + outside], v[NR - outside] }'
}

# ratio FIGURE OTHER [FORMAT]: of their medians.
ratio() {
	if has_figure "$1" && has_figure "$2"; then
		awk -v a="$(median "$1")" -v b="$(median "$2")" -v format="${3:-%.2f}" \
			'BEGIN { if (b > 0) printf format, a / b }'
	fi
}

row() {
	printf '| %s ' "$@"
	echo '|'
}

heading() {
	row "$@"
	printf '|---%.0s' "$@"
	echo '|'
}
