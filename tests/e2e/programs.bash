# For tests of finding files: `load programs`. Each program has a function name of its own, so a
# frame shows which file was read.
# shellcheck shell=bash

load recording

# make_program FILE FUNCTION [GCC OPTIONS...]
# `FILE MS` sleeps in FUNCTION, `FILE MS spin` runs there, and `FILE wait` stays there.
# A spin is partly in the C library and the vdso, so that what a rare sample would meet, all do.
make_program() {
	gcc -O1 -fno-inline -x c -o "$1" - "${@:3}" <<-EOF
		#include <stdlib.h>
		#include <time.h>
		#include <unistd.h>
		const char name[] = "$2"; /* the linker leaves symbols out of a build id */
		void $2(int ms, int spin)
		{
			struct timespec now;
			if (!spin)
				ms ? usleep(ms * 1000) : pause();
			for (clock_t end = spin ? clock() + ms * 1000 : 0; spin && clock() < end;) {
				for (volatile int i = 0; i < 300000; i++) {}
				for (int i = 0; i < 5000; i++)
					clock_gettime(CLOCK_MONOTONIC, &now);
			}
		}
		int main(int argc, char **argv)
		{
			$2(atoi(argv[1]), argc > 2);
			return 0;
		}
	EOF
}

# perf_record ARGUMENTS...: stock perf, with no build ids and no cache.
perf_record() {
	perf record -q -B -N --no-bpf-event -e cpu-clock -F 2000 "$@"
}

cached() {
	echo "$PERF_BUILDID_DIR/.build-id/${1:0:2}/${1:2}/${2:-elf}"
}

# ids_in FILE: "ID PATH" for each id that stock perf finds, in the table or in mmap records.
ids_in() {
	{
		perf buildid-list -i "$1" | awk 'NF > 1 { $1 = $1; print }'
		perf script -i "$1" --show-mmap-events -F pid |
			sed -nE 's/.*MMAP2.*<([0-9a-f]+)>\]: .... (.*)/\1 \2/p'
	} | sort -u
}

folded() {
	"$OFFCPU" report -f folded "$@"
}

# drop_names [FILE]: makes it as 0.1.0 wrote them, so that a reader must find the files.
drop_names() {
	perl -0777 -i -pe 's/(upcffo\0\0.{8})\x08/$1\xff/gs' "${1:-perf.data}"
}

# assert_named FUNCTION [FILE]: by the names that it carries, by us without them, and by stock perf.
assert_named() {
	cp "${2:-perf.data}" nameless.data && drop_names nameless.data
	assert_contains "$(folded -i "${2:-perf.data}")" ";$1" &&
		assert_contains "$(folded -i nameless.data)" ";$1" &&
		assert_contains "$(perf script -i "${2:-perf.data}" -F ip,sym)" " $1"
}

is_running() {
	[[ $(readlink "/proc/$1/exe") == */$2 ]] && is_asleep "$1"
}
