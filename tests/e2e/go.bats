#!/usr/bin/env bats
# Go's sleeps are named by their goroutines. scripts/runtime-versions runs this on other releases.
# shellcheck disable=SC2154 # the helpers set variables

load recording

GO=${GO:-go}
MODULE=$ROOT/tests/workloads/shop_go
TESTS=$BATS_FILE_TMPDIR/shop.test
export GOCACHE=$BATS_RUN_TMPDIR/go GOFLAGS=-buildvcs=false GOTOOLCHAIN=local

setup_file() {
	(cd "$MODULE" && "$GO" test -c -ldflags='-s -w' -o "$TESTS")
}

line() {
	echo "shop_test.go:$(grep -n "// $1\$" "$MODULE/shop_test.go" | cut -d: -f1)"
}

# Prints the test and the line of each goroutine that the poller waited for.
named_waits() {
	query 'at("runtime.netpoll") | select(.stack | index("runtime.gopark")) | "\(.test) \(.source)"' | sort -u
}

# assert_named TEST COMMENT...: in pairs.
assert_named() {
	local named
	named=$(named_waits)
	while (($#)); do
		grep -qxF "$1 $(line "$2")" <<<"$named" || fail "no $1 at $(line "$2") in: $named" || return
		shift 2
	done
}

@test "timers: a sleep, a select, a context and a deadline are named by whom they wake" {
	WAIT=0.3s record -- "$TESTS" -test.run 'Sleep|Select|Context|Deadline'
	assert_named TestSleep sleep TestSelect select TestContext context TestDeadline deadline
}

@test "descriptors: of two readers, the one that was answered is named" {
	WAIT=0.3s record -- "$TESTS" -test.run Reply
	assert_named TestReply reply
}

@test "go test: why names each test and its line, and the test that a slow handler serves" {
	WAIT=0.4s record -- sh -c 'cd "$0" && exec "$@"' "$MODULE" "$GO" test -count=1 -vet=off \
		-run 'Sleep|Select|Handler'
	"$OFFCPU" why -f json | jq -r '.path[] | "\(.test) \(.source)"' >steps
	grep -qxF "TestSleep $(line sleep)" steps
	grep -qxF "TestSelect $(line select)" steps
	grep -qxF "TestHandler $(line handler)" steps
}

assert_parked() {
	assert_contains "$1" "sync.(*WaitGroup).Wait"
	grep -Eq "^ *1 .*shop.TestHang .*$(line hang)" <<<"$1"
	grep -Eq "^ *3 .*Mutex\).Lock.*shop.TestHang.func1 .*$(line lock)" <<<"$1"
}

@test "hang: the parked goroutines are listed when the job is killed" {
	HANG=hung start_recorder -- "$TESTS" -test.run Hang -test.timeout 10m
	wait_until test -e hung
	wait_until is_asleep "$command"
	sleep 0.5
	kill -KILL "$command"
	wait_for_status "$recorder" 137
	assert_named TestHang hang
	assert_parked "$("$OFFCPU" why)"
}

@test "hang: and when the test's own timeout ends it" {
	HANG=hung run "$OFFCPU" -- "$TESTS" -test.run Hang -test.timeout 1s
	assert_equal "$status" 2
	assert_named TestHang hang
	assert_parked "$("$OFFCPU" report)"
}

@test "a release whose goroutines cannot be found gets one line, and keeps its native frames" {
	LC_ALL=C sed 's/\x00\.bss\x00/\x00.new\x00/' "$TESTS" >unknown.test
	chmod +x unknown.test
	WAIT=0.2s record -- ./unknown.test -test.run 'Sleep|Select'
	assert_equal "$(grep -c 'this release of Go is not known' messages)" 1
	assert_equal "$(query '[at("runtime.netpoll") | .stack | index("runtime.gopark")] | unique[]')" null
}

@test "the toolchain's own tools are not watched" {
	install -D "$TESTS" pkg/tool/linux_any/compile
	WAIT=0.1s record -- pkg/tool/linux_any/compile -test.run Sleep
	assert_equal "$(query '[at("runtime.netpoll") | .stack | index("runtime.gopark")] | unique[]')" null
}
