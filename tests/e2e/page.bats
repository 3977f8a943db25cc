#!/usr/bin/env bats
# The page, in Chromium. tests/web/page.test.js has the steps.

load views

setup_file() {
	shared_setup
	record_as perf.data -- "$WORKLOADS/shop" 12 100
}

@test "the page works in Chromium, by mouse and by keyboard" {
	cat >job.sh <<-'END'
		"$1" phase naps
		for n in 1 2 3 4 5 6 7 8; do sleep "0.0$n"; done
		"$1" phase locks
		"$2/convoy" "$3"
	END
	record_as job.data -- sh job.sh "$OFFCPU" "$WORKLOADS" 700
	record_as short.data -- sh job.sh "$OFFCPU" "$WORKLOADS" 50
	record_lossy lossy.data
	# shellcheck disable=SC2016 # the inner shell expands these
	in_pid_namespace sh -c '"$0/sleeps" 9999 10000 &
		until grep -q nanosleep /proc/$!/wchan; do sleep .01; done
		"$1" -q -a -o all.data -- sleep .2' \
		"$WORKLOADS" "$OFFCPU"

	"$OFFCPU" report -o shop.html
	"$OFFCPU" report -i job.data -o job.html
	"$OFFCPU" report -i all.data -o all.html
	"$OFFCPU" report -i lossy.data -o lossy.html
	"$OFFCPU" report --comm nobody -o empty.html
	"$OFFCPU" diff short.data job.data -o diff.html
	OFFCPU=$OFFCPU timeout 300 node "$ROOT/tests/web/page.test.js"
}
