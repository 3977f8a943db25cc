#!/usr/bin/env bats
# The build-id cache.

load programs

setup() {
	common_setup
	make_program app own_wait -g
	id=$(build_id_of app)
}

teardown() {
	end_background
	[[ -z ${shared:-} ]] || rm -rf "$shared"
}

@test "add, list and prune, as stock perf sees them" {
	run -0 "$OFFCPU" cache list
	assert_equal "$output" ''
	"$OFFCPU" cache add app "$WORKLOADS/sleeps"
	assert_equal "$("$OFFCPU" cache list | sort)" "$(perf buildid-cache -l | sort)"
	assert_contains "$("$OFFCPU" cache list)" "$id $PWD/app"
	cmp app ".debug$PWD/app/$id/elf"
	[[ ! app -ef $(cached "$id") ]]

	touch -d '2 days ago' "$(cached "$id")"
	"$OFFCPU" cache prune --max-size "$(stat -c %s "$WORKLOADS/sleeps")"
	assert_equal "$(perf buildid-cache -l | cut -d' ' -f1)" "$(build_id_of "$WORKLOADS/sleeps")"
	"$OFFCPU" cache prune --max-size 0
	assert_equal "$(find .debug ! -type d)" ''
}

@test "an added binary or debug file names the frames of a stripped copy" {
	strip -o stripped app && objcopy --only-keep-debug app app.debug
	for file in app app.debug; do
		rm -rf .debug
		"$OFFCPU" -- ./stripped 50
		refute_contains "$(folded)" own_wait
		"$OFFCPU" cache add "$file"
		"$OFFCPU" -- ./stripped 50
		assert_contains "$(folded)" 'main;own_wait'
	done
}

@test "mistakes are named, and one bad file keeps no other out" {
	echo text >notes && make_program bare work -Wl,--build-id=none
	assert_refusal 2 'list, add and prune' "$OFFCPU" cache
	assert_refusal 2 'list, add or prune' "$OFFCPU" cache clear
	assert_refusal 2 'needs --max-size' "$OFFCPU" cache prune
	assert_refusal 2 "max-size.*lots" "$OFFCPU" cache prune --max-size lots
	assert_refusal 2 'bare has no build id' "$OFFCPU" cache add bare
	run -2 "$OFFCPU" cache add notes absent app
	assert_contains "$output" 'notes is not an ELF file'
	assert_contains "$output" 'absent: no such file'
	cmp app "$(cached "$id")"
}

@test "the program is still named by stock perf after it is overwritten in place" {
	"$OFFCPU" -- ./app 50
	cp "$WORKLOADS/sleeps" app
	assert_named own_wait
}

@test "a rebuild that only renames a function, and so may keep its id, shows the new name" {
	"$OFFCPU" -- ./app 20
	objcopy --redefine-sym own_wait=new_wait app
	assert_equal "$(build_id_of app)" "$id"
	"$OFFCPU" -- ./app 20
	assert_named new_wait
}

@test "kernel symbols are copied once a boot" {
	"$OFFCPU" -- ./app 20
	copy=$(cached "$(perf buildid-list -k)" kallsyms)
	first=$(stat -c %i.%z "$copy")
	unshare -m sh -c "mount --bind /dev/null /proc/kallsyms && '$OFFCPU' -- ./app 20 &&
		'$OFFCPU' report -f folded" >stacks
	assert_contains "$(<stacks)" 'nanosleep_[k]'
	assert_equal "$(stat -c %i.%z "$copy")" "$first"

	touch -d '2 days ago' "$copy"
	"$OFFCPU" -- ./app 20
	[[ $(find "$copy" -mmin -10) ]] # so that a prune keeps it

	# As another boot would have left it.
	sed -i 's/^./x/' "$copy.stamp" && sed -i 's/^ffff/fffe/' "$copy"
	"$OFFCPU" -- ./app 20
	assert_equal "$(grep ' _text$' "$copy")" "$(grep ' _text$' /proc/kallsyms)"
}

@test "kernel frames resolve from the cache on another kernel" {
	"$OFFCPU" -- ./app 20
	drop_names
	unshare -m sh -c "mount --bind /dev/null /proc/kallsyms && mount --bind /dev/null /sys/kernel/notes &&
		'$OFFCPU' report -f folded >with && '$OFFCPU' report -f folded --buildid-dir empty >without"
	assert_contains "$(<with)" 'nanosleep_[k]'
	refute_contains "$(<without)" 'nanosleep_[k]'
}

@test "a read-only or full cache costs one warning and nothing else" {
	mkdir .debug
	for pair in 'ro:Read-only' 'size=4k:No space'; do
		run -0 unshare -m sh -c "mount -t tmpfs -o ${pair%:*} none .debug &&
			'$OFFCPU' -q -- ./app 50 && find .debug -type f"
		assert_equal "${#lines[@]}" 1 "the count of lines in '$output'"
		assert_contains "$output" "cache $PWD/.debug"
		assert_contains "$output" "${pair#*:}"
		assert_named own_wait
	done
}

@test "a limit on file size only keeps large files out of the cache" {
	perf_record -- ./app 20 spin
	run -0 prlimit --fsize=500000 "$OFFCPU" inject --buildid-all -i perf.data -o out.data
	assert_contains "$output" 'File too large'
	cmp app "$(cached "$id")"
	assert_contains "$(prlimit --fsize=500000 "$OFFCPU" report -f folded -i out.data)" own_wait
}

@test "under sudo the cache is the user's, and they can report without it" {
	shared=$(mktemp -d /tmp/offcpu-test-XXXXXX)
	cp app "$OFFCPU" "$shared" && cd "$shared" && chown 12345 .
	{ cat /etc/passwd && echo "someone:x:12345:12345::$shared:/bin/sh"; } >passwd
	unset PERF_BUILDID_DIR
	SUDO_UID=12345 SUDO_GID=12345 unshare -m sh -c 'mount --bind passwd /etc/passwd && ./offcpu-rec -- ./app 50'
	rm app
	assert_equal "$(find .debug perf.data ! -type l \( ! -uid 12345 -o -perm /077 \))" ''
	run -0 env HOME="$shared" setpriv --reuid 12345 --regid 12345 --clear-groups ./offcpu-rec report -f folded
	assert_contains "$output" 'main;own_wait'
	assert_contains "$output" 'nanosleep_[k]'
}

@test "a home that does not exist is not made, and the recording has its names" {
	unset PERF_BUILDID_DIR
	HOME=$PWD/absent run -0 "$OFFCPU" -- ./app 50
	assert_contains "$output" 'cannot create it: No such file'
	[[ ! -e absent ]]
	rm app
	assert_contains "$("$OFFCPU" report -f folded)" own_wait
}
