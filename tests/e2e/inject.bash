# For tests of the injector: `load inject`.
# shellcheck shell=bash

load programs

# shellcheck disable=SC2034 # for the files that load this one
STYLES=(--build-ids --buildid-all --mmap2-buildids --mmap2-buildid-all)

is_pipe_mode() {
	[[ $(od -An -j8 -N8 -tx1 "$1") =~ ^(\ 00)*\ 10(\ 00)*$ ]]
}

# count_samples FILE [PERF]: fails if that perf cannot read it.
count_samples() {
	"${2:-perf}" report --stats -i "$1" |
		awk '/TOTAL events/ { read = 1 } /SAMPLE events/ && !count { count = $3 }
			END { if (read) print count + 0; exit !read }'
}

# samples_of FILE [PERF]: each with its time, address and function.
samples_of() {
	"${2:-perf}" script --ns -i "$1" -F comm,tid,time,event,ip,sym,dso | grep .
}

# assert_same_samples BEFORE AFTER [PERF]: and that perf reads AFTER in silence.
assert_same_samples() {
	samples_of "$1" "${3:-perf}" >before.txt
	samples_of "$2" "${3:-perf}" >after.txt 2>complaints
	assert_equal "$(<complaints)" '' && diff before.txt after.txt
}

# A recording of `app`, which the test makes first.
record_app() {
	perf_record "$@" -- ./app 30 spin
}

# on_terminal COMMAND: prints what the terminal got.
on_terminal() {
	script -qec "$1" /dev/null </dev/null
}
