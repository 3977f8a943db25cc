# Judges recordings of the workloads `objects` and `reasons`, made here or in a guest: `load objects`.
# shellcheck shell=bash

# assert_object FUNCTION REASON OBJECT: is among those of its waits.
assert_object() {
	local found
	found=$(query "at(\"$1\") | select(.reason == \"$2\").objects[]?.object")
	grep -qxF -- "$3" <<<"$found" || fail "$1 has no wait for '$2' on '$3', but on: $found"
}

# Those that a wait has whether it has ended or not.
judge_common_objects() {
	local server site
	server="tcp 127.0.0.1:$(head -n 1 truth)"
	assert_object on_fifo_open pipe "$1/queue"
	assert_object on_client socket "$server"
	for site in on_poll on_epoll; do
		assert_object $site poll "$server"
	done
	assert_object on_named_lock futex 'lock journal_mutex'
	assert_object on_lock_file 'file lock' "$1/lock"
}

holder_of_lock_file() {
	query 'at("on_lock_file") | select(.reason == "file lock").objects[0].holder'
}

# judge_objects DIRECTORY: in which the workload ran.
judge_objects() {
	judge_common_objects "$1"
	assert_object on_fifo pipe "$1/queue"
	assert_object on_pipe pipe pipe
	assert_object on_server socket "tcp 127.0.0.1:$(head -n 1 truth)"
	assert_object on_select poll "tcp 127.0.0.1:$(head -n 1 truth)"
	assert_object on_unix_client socket 'unix db.sock'
	assert_object on_event event eventfd
	assert_object on_timerfd event 'timer 40.0 ms'
	assert_object on_loop_timer poll 'timer 120 ms'
	assert_object on_sleep sleep 'timer 125 ms'
	assert_object on_empty_select sleep 'timer 110 ms'
	assert_object on_child child 'sleep 0.02'
	assert_equal "$(holder_of_lock_file)" 'sleep 0.01'
	assert_contains "$(query 'at("on_heap_lock").objects[]?.object')" 'lock 0x'
	assert_equal "$(query '[at("on_epoll") | select(.reason == "poll").idle] | any')" false \
		'whether the wait for a reply is idle'
}

# reasons_at FUNCTION: of the waits that the program asked for. Any code can wait for a disk or a CPU.
reasons_at() {
	query "[at(\"$1\") | select(.state == \"sleep\").reason] | unique | join(\",\")"
}

judge_reasons() {
	local reason
	for reason in sleep futex signal poll pipe socket accept event 'file lock' child; do
		assert_equal "$(reasons_at "in_${reason// /_}")" "$reason"
	done
	for reason in terminal ipc 'async io' 'page fault'; do
		if grep -qx "in_${reason// /_}" truth; then
			assert_equal "$(reasons_at "in_${reason// /_}")" "$reason"
		fi
	done
}
