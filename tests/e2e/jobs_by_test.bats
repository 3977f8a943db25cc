#!/usr/bin/env bats
# Real test runners with planted causes. `why` must name the test, and the line or the peer.

load python

JOBS=$ROOT/tests/workloads/jobs
PYTEST=("$PYTHON" -m pytest -q -p no:cacheprovider)
# Each test has a home of its own, where rustup would find no compiler.
export RUSTUP_HOME=${RUSTUP_HOME:-$HOME/.rustup}

# steps 'FILTER': jq over each step of the path.
steps() {
	"$OFFCPU" why --format json | jq -r ".path[] | $1" | sort -u
}

# "TEST LINE" of each sleep that the path has.
sleeps() {
	steps 'select(.reason == "sleep" and .test) | "\(.test) \(.source // .command)"'
}

start_slow_server() {
	background "$PYTHON" "$JOBS/slow_server.py" >port
	wait_until test -s port
	export PORT
	PORT=$(<port)
}

# The loop asks for what is left of the 700 ms, which on a busy machine is less.
judge_awaits() {
	objects=$(steps '.object // empty')
	assert_contains "$objects" "tcp 127.0.0.1:$PORT"
	grep -qE '^timer [0-9.]+ ms$' <<<"$objects" || fail "no timer in: $objects"
}

@test "pytest: tests that share a helper are steps of their own, and so is what they wait for" {
	record -- "${PYTEST[@]}" "$JOBS/test_shop.py"
	helper=$(line_of "$JOBS/test_shop.py" '# shared')
	diff <(sleeps) <(sort <<-END
		fixture server $(line_of "$JOBS/conftest.py" '# polls')
		test_shop.py::test_cart $helper
		test_shop.py::test_pay $helper
		test_shop.Shipping.test_ship $helper
		test_shop.py::test_thread $helper
		test_shop.py::test_child sleep 0.4
	END
	)
}

@test "pytest with xdist: the path goes on into the worker's test" {
	record -- "${PYTEST[@]}" -n 1 "$JOBS/test_shop.py::test_cart"
	diff <(sleeps) - <<-END
		fixture server $(line_of "$JOBS/conftest.py" '# polls')
		test_shop.py::test_cart $(line_of "$JOBS/test_shop.py" '# shared')
	END
}

# shellcheck disable=SC2154 # start_recorder sets them
@test "pytest that hangs until it is killed: the test and its line" {
	start_recorder -- "${PYTEST[@]}" "$JOBS/test_hang.py"
	wait_until test -e hanging
	wait_until grep -q futex "/proc/$command/wchan"
	sleep 0.1
	kill "$command"
	wait_until has_ended "$recorder"
	assert_contains "$(steps 'select(.reason == "futex") | "\(.test) \(.source)"')" \
		"test_hang.py::test_hangs $(line_of "$JOBS/test_hang.py" 'Event().wait')"
}

@test "pytest that computes: running time has its test" {
	printf '%s\n' 'import time' 'def test_spins():' '    end = time.process_time() + 0.2' \
		'    while time.process_time() < end: pass' >test_cpu.py
	record --on-cpu -- "${PYTEST[@]}" test_cpu.py
	assert_contains "$(steps 'select(.reason == "cpu").test')" test_cpu.py::test_spins
}

@test "CPython's own suite: its tests, though all frames are the standard library's" {
	record -- "$PYTHON" -m test test_queue -m '*.PyFailingQueueTest.test_failing_queue'
	assert_contains "$(sleeps)" 'test_queue.FailingQueueTest.test_failing_queue test_queue.py:'
}

@test "asyncio: an await is named by its peer or its timer" {
	start_slow_server
	record -- "$PYTHON" "$JOBS/awaits.py" "$PORT"
	judge_awaits
}

@test "node --test: the same, and phases name the test" {
	start_slow_server
	record --phase-ends '^ok [0-9]+ - (.*)' -- node --test --test-reporter=tap "$JOBS/awaits.test.cjs"
	judge_awaits
	assert_contains "$(steps '"\(.phase): \(.object)"')" "fetches: tcp 127.0.0.1:$PORT"
}

@test "GoogleTest: each test by the name that its filter takes" {
	c++ "$JOBS/cart_test.cc" -lgtest -lgtest_main -pthread -o cart
	record -- ./cart
	assert_equal "$(sleeps | cut -d' ' -f1 | xargs)" 'Cart.Empty Cart.Total'
}

@test "Rust: each test, also where optimisation has left it no frame" {
	rustc --test "$JOBS/cart.rs"
	record -- ./cart --test-threads 2
	assert_equal "$(ask '.[] | select(.reason == "sleep").test' | sort | xargs)" 'cart::empty cart::total'
	rustc -O --test "$JOBS/cart.rs"
	record -- ./cart --test-threads 2
	assert_equal "$(ask '.[] | select(.reason == "sleep").test | sub("cart::"; "")' | sort | xargs)" 'empty total'
}
