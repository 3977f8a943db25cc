#!/usr/bin/env bats
# The page, in Chromium and in Firefox. tests/web has the steps.

load views

setup_file() {
	shared_setup
	record_as perf.data --off-cpu-thresh 0 -- "$WORKLOADS/shop" 12 100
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
	record_as sampled.data --off-cpu-thresh 50 -- "$WORKLOADS/shop" 12 100
	for build in 1 2; do
		mkdir $build
		cc -D_GNU_SOURCE -O1 -fno-inline -s -falign-functions=$((build == 1 ? 1 : 256)) \
			-o $build/app "$ROOT/tests/workloads/sleeps.c"
		record_as $build.data -- $build/app 1 $((build * 100000))
	done
	record_lossy lossy.data
	cp "$ROOT/tests/fixtures/0.1.0/plain.data" old.data
	# shellcheck disable=SC2016 # the inner shell expands these
	in_pid_namespace sh -c '"$0/sleeps" 9999 10000 &
		until grep -q nanosleep /proc/$!/wchan; do sleep .01; done
		"$1" -q -a -o all.data -- sleep .2' \
		"$WORKLOADS" "$OFFCPU"

	"$OFFCPU" report -o shop.html
	for name in job all lossy sampled old; do "$OFFCPU" report -i $name.data -o $name.html; done
	"$OFFCPU" report -i job.data -i short.data -o merged.html
	"$OFFCPU" report --comm worker -o part.html
	"$OFFCPU" report --comm nobody -o empty.html
	"$OFFCPU" diff short.data job.data -o diff.html
	"$OFFCPU" diff 1.data 2.data -o rebuilt.html
	OFFCPU=$OFFCPU timeout 300 node "$ROOT/tests/web/page.test.js"
}

@test "the page works in Firefox" {
	"$OFFCPU" report -o shop.html
	# With no network but its own loopback.
	timeout 300 unshare -n sh -c 'ip link set lo up && node "$0" shop.html' \
		"$ROOT/tests/web/firefox.js" >seen
	assert_equal "$(jq -r .sentence seen)" "$("$OFFCPU" why | head -n 1)"
	assert_json seen '.chosen == .step and .painted == [true, true]'
	assert_json seen '(.view | test("selected=(span|thread)")) and (.viewBefore | contains("selected") | not)'
}
