#!/usr/bin/env bats
# Which id the injector gives the files of stock perf's recordings.
# shellcheck disable=SC2154 # background sets started

load programs

STYLES=(--build-ids --buildid-all --mmap2-buildids --mmap2-buildid-all)

@test "ids of 20, 16 and 8 bytes are unpadded in every style, and a file with none is named" {
	for kind in sha1 md5 0x0123456789abcdef none; do
		make_program "app-$kind" work "-Wl,--build-id=$kind"
	done
	perf_record -- sh -c 'for app in ./app-*; do $app 30 spin; done'
	for style in "${STYLES[@]}"; do
		run -0 "$OFFCPU" inject "$style" -i perf.data -o out.data
		assert_contains "$output" "no build id for $PWD/app-none: it was linked without a build id"
		ids_in out.data >ids
		for app in app-{sha1,md5,0x0123456789abcdef}; do
			assert_equal "$(grep -F "$PWD/$app" ids)" "$(build_id_of "$app") $PWD/$app"
		done
		refute_contains "$(<ids)" app-none
	done
}

@test "the kernel and the vdso get their ids and are cached" {
	make_program app work
	perf_record -- ./app 30 spin
	"$OFFCPU" inject --buildid-all -i perf.data -o out.data
	kernel=$(perf buildid-list -k)
	vdso=$(ids_in out.data | awk '$2 == "[vdso]" { print $1 }')
	assert_contains "$(ids_in out.data)" "$kernel [kernel.kallsyms]"
	assert_equal "$(build_id_of "$(cached "$vdso" vdso)")" "$vdso"
	assert_equal "$(grep ' _etext$' "$(cached "$kernel" kallsyms)")" "$(grep ' _etext$' /proc/kallsyms)"
}

@test "a program overwritten in place after injecting is still named by stock perf" {
	make_program app old_work && make_program next new_work
	perf record -q --no-bpf-event -e cpu-clock -- ./app 30 spin # its cache entry is a hard link
	"$OFFCPU" --inject-buildid
	cp next app
	assert_named old_work
}

@test "a program that changed before injecting gets no id, and the cause is given" {
	make_program original old_work && make_program next new_work
	for change in 'cp next app:it was rewritten' 'install next app:another file has its path' \
		'rm app:no such file'; do
		install original app
		perf_record -- ./app 30 spin
		sleep 0.02
		${change%:*}
		run -0 "$OFFCPU" inject -b -i perf.data -o out.data
		assert_contains "$output" "no build id for $PWD/app: ${change#*:}"
		refute_contains "$(ids_in out.data)" "$PWD/app"
		refute_contains "$(folded)" new_work
	done
}

@test "--symfs supplies a file that is gone" {
	make_program app work
	perf_record -- ./app 30 spin
	mkdir -p "root$PWD" && mv app "root$PWD"
	"$OFFCPU" inject -b --symfs root -i perf.data -o out.data
	assert_contains "$(ids_in out.data)" "$(build_id_of "root$PWD/app") $PWD/app"
	assert_refusal 2 'symfs.*absent' "$OFFCPU" inject -b --symfs absent -i perf.data -o out.data
}

@test "a file is looked up in the mount namespace of a process that still lives" {
	make_program a a_work && make_program b b_work
	background unshare -m sh -c 'mount --bind b a && exec ./a 20000 spin'
	wait_until test "/proc/$started/exe" -ef b
	perf_record -p "$started" -- sleep 0.3
	"$OFFCPU" inject -b -i perf.data -o out.data
	end_background
	assert_contains "$(ids_in out.data)" "$(build_id_of b) $PWD/a"
	assert_named b_work out.data

	wait_until has_ended "$started"
	run -0 "$OFFCPU" inject -b -i perf.data -o out.data
	assert_contains "$output" "no build id for $PWD/a: another file has its path"
}

@test "a FIFO at a recorded path blocks nothing" {
	make_program app work
	perf_record -- ./app 30 spin
	rm app && mkfifo app
	run -0 timeout 20 "$OFFCPU" inject -b -i perf.data -o out.data
	assert_contains "$output" "$PWD/app: not a regular file"
	run -0 timeout 20 "$OFFCPU" report -f folded
	run -0 timeout 20 "$OFFCPU" archive -o out.tar.zst
}

@test "a bad known id stops the run before anything is written" {
	make_program app work
	perf_record -- ./app 10 spin
	printf 'aa /a\r\nxyz /b\r\n' >list
	assert_refusal 2 "list: line 2: 'xyz'" \
		"$OFFCPU" inject -b --known-build-ids file://list -i perf.data -o ran
}
