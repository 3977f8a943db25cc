#!/usr/bin/env bats
# The recorder's options for build ids and the cache.

load recording

setup() {
	common_setup
	cp "$WORKLOADS/sleeps" .
	id=$(build_id_of sleeps)
}

@test "the cache names frames after the program is gone" {
	"$OFFCPU" -- ./sleeps 1 >truth
	rm sleeps
	read_samples
	assert_site first_site
}

@test "every style gives the program's id, and none gives no id" {
	for style in --inject-buildid --inject-buildid={lazy,all}; do
		record "$style" -- ./sleeps 1 20000
		assert_contains "$(perf buildid-list)" "$id $PWD/sleeps"
	done
	for style in mmap2 mmap2-all; do
		record --inject-buildid=$style -- ./sleeps 1
		assert_contains "$(perf script --show-mmap-events -F pid)" "<$id>"
		assert_site first_site
	done
	record --inject-buildid=none -- ./sleeps 1
	refute_contains "$(perf report --header-only -I)" "$id"
	assert_site first_site
}

@test "lazy leaves out a file that no stack touches, and all does not" {
	record -- "$WORKLOADS/mappings" 1 "$PWD/sleeps"
	refute_contains "$(perf buildid-list)" "$id"
	refute_contains "$(perf script --show-mmap-events -F pid)" "$PWD/sleeps"
	record --inject-buildid=all -- "$WORKLOADS/mappings" 1 "$PWD/sleeps"
	assert_contains "$(perf buildid-list)" "$id"
	assert_contains "$(perf script --show-mmap-events -F pid)" "$PWD/sleeps"
}

@test "--known-build-ids is believed" {
	known=0123456789abcdef0123456789abcdef01234567
	echo "$known $PWD/sleeps" >list
	for list in "$(<list)" "file://$PWD/list"; do
		"$OFFCPU" --known-build-ids "$list" -- ./sleeps 1 20000
		assert_contains "$(perf buildid-list)" "$known $PWD/sleeps"
	done
}

@test "--buildid-dir moves the cache, and -N leaves it alone" {
	"$OFFCPU" -N -- ./sleeps 1 20000
	"$OFFCPU" --buildid-dir elsewhere -- ./sleeps 1 20000
	[[ ! -e .debug ]]
	cmp sleeps "elsewhere/.build-id/${id:0:2}/${id:2}/elf"
	env -u PERF_BUILDID_DIR "$OFFCPU" -- ./sleeps 1 20000
	cmp sleeps "$HOME/.debug/.build-id/${id:0:2}/${id:2}/elf"
}
