# For tests that need a terminal, or a user who is not root. Load it after `recording`.
# shellcheck shell=bash disable=SC2154 # the helpers set variables

# Sets $public to a directory that anyone can use, with the program and a workload in it.
make_public_directory() {
	public=$(mktemp -d /tmp/offcpu-public.XXXXXX)
	chmod 1777 "$public"
	cp "$OFFCPU" "$WORKLOADS/sleeps" "$public"
	cd "$public" || return
	export HOME=$public PERF_BUILDID_DIR=$public/.debug
}

teardown() {
	end_background
	[[ ! ${public:-} ]] || rm -rf "$public"
}

# start_terminal COMMAND_LINE [WRAPPER...]: what it shows goes to `screen`. Sets $started.
start_terminal() {
	mkfifo keys
	SHELL=/bin/sh background env --default-signal=INT,TSTP,TTIN,TTOU "${@:2}" \
		script -qfec "$1" /dev/null <>keys >screen
}

press() {
	printf '%b' "$1" >keys
}

wait_for_screen() {
	wait_until grep -Eq "$1" screen || fail "the screen has: $(<screen)"
}
