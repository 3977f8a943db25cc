#!/usr/bin/env bats
# `offcpu-rec inject` and its short form, as a command: files, pipes, options and failures.

load inject

setup() {
	common_setup
	make_program app work
	APP_ID="$(build_id_of app) $PWD/app"
}

@test "between perf record and perf report in a pipeline, and saved on the way" {
	record_app -o - | tee in.data | "$OFFCPU" inject -b | tee out.data |
		perf report --stdio -i - >report.txt 2>complaints
	assert_contains "$(<report.txt)" '[.] work'
	assert_equal "$(<complaints)" ''
	assert_same_samples in.data out.data
	assert_contains "$(ids_in out.data)" "$APP_ID"
}

@test "file and pipe mode in all four pairings, plain and compressed, for old and new perf" {
	record_app -g -o file.data
	record_app -g -o - >pipe.data
	for input in file.data pipe.data; do
		for level in 0 3; do
			"$OFFCPU" inject -b -z$level -i $input -o to-file.data
			# shellcheck disable=SC2002 # a real pipe, in which nothing can seek
			cat $input | "$OFFCPU" inject -b -z$level | cat >to-pipe.data
			is_pipe_mode to-pipe.data
			run ! is_pipe_mode to-file.data
			assert_same_samples $input to-file.data
			assert_same_samples $input to-pipe.data
			assert_contains "$(ids_in to-file.data)" "$APP_ID"
			# perf lists no ids of a compressed pipe, not even of its own.
			((level)) || assert_contains "$(ids_in to-pipe.data)" "$APP_ID"
		done
	done
	assert_same_samples pipe.data to-file.data new_perf
	assert_same_samples pipe.data to-pipe.data new_perf
}

@test "the short form replaces perf.data, keeps its owner, mode and compression, and settles" {
	record_app -z
	count=$(count_samples perf.data)
	chown 12345:12345 perf.data && chmod 640 perf.data

	run -0 "$OFFCPU" --inject-buildid
	assert_contains "$output" 'got a build id'
	assert_equal "$(stat -c '%u:%g %a' perf.data)" '12345:12345 640'
	[[ ! -e perf.data.old ]]
	chown 0 perf.data
	assert_equal "$(count_samples perf.data)" "$count"
	assert_contains "$(perf report --header-only)" 'compressed : Zstd'
	assert_contains "$(ids_in perf.data)" "$APP_ID"
	cp perf.data once.data
	"$OFFCPU" --inject-buildid -i perf.data
	cmp perf.data once.data
}

@test "the short form filters standard input where there is no perf.data, and takes a style" {
	record_app -o in.data
	cp in.data original.data
	"$OFFCPU" --inject-buildid <in.data >filtered.data
	assert_contains "$(ids_in filtered.data)" "$APP_ID"
	run -2 "$OFFCPU" --inject-buildid </dev/null
	assert_contains "$output" 'there is no perf.data here'

	echo other >perf.data
	"$OFFCPU" --inject-buildid=mmap2 -i - <in.data >mmap2.data
	assert_contains "$(perf script -i mmap2.data --show-mmap-events)" "<$(build_id_of app)>"
	"$OFFCPU" --inject-buildid=all -i in.data -o perf.data
	assert_equal "$(<perf.data.old)" other
	cmp in.data original.data
}

@test "a mistake on the command line is named" {
	for flag in --itrace=i100 --strip --aslr --kallsyms --vmlinux --guest-data --guestmount \
		--ignore-vmlinux --unwind-style --vm-time-correlation -k; do
		run -2 "$OFFCPU" inject -b $flag
		assert_contains "$output" "${flag%=*}: that is an option of perf inject that offcpu-rec lacks"
	done
	run -2 "$OFFCPU" inject -b perf.data
	assert_contains "$output" 'name the input with -i'
	run -2 "$OFFCPU" inject -z 3
	assert_contains "$output" 'write -z3'
	run -2 "$OFFCPU" inject -z23
	assert_contains "$output" 22
	run -2 "$OFFCPU" inject --inject-buildid=eager
	assert_contains "$output" 'lazy, all, mmap2, mmap2-all or none'
	run -2 "$OFFCPU" inject -b -i missing.data -o out.data
	assert_contains "$output" 'missing.data: No such file'
	[[ ! -e out.data ]]
}

@test "input that is cut, damaged or something else is named with the byte, and left as it was" {
	record_app -o whole.data
	head -c 3000 whole.data >cut.data
	cp whole.data damaged.data
	start=$(($(od -An -j40 -N8 -tu8 whole.data)))
	head -c 8 /dev/zero | dd of=damaged.data bs=1 seek=$start conv=notrunc status=none
	gzip <whole.data >packed.data
	touch empty.data
	"$OFFCPU" inject -i whole.data | head -c -3 >cut-pipe.data
	while read -r file message; do
		cp "$file" original
		names=$(find . -maxdepth 1 ! -name .debug | sort)
		run -2 "$OFFCPU" --inject-buildid -i "$file"
		assert_contains "$output" "$file: $message"
		cmp "$file" original
		assert_equal "$(find . -maxdepth 1 ! -name .debug | sort)" "$names"
	done <<-EOF
		cut.data cut short at byte 3000
		cut-pipe.data cut short at byte $(stat -c %s cut-pipe.data)
		damaged.data at byte $start: damaged
		packed.data at byte 0: not a perf.data recording: it is compressed; unpack it with gunzip
		empty.data at byte 0: not a perf.data recording: it is empty
		app at byte 0: not a perf.data recording
	EOF
}

@test "a full disk and a closed pipe get a message, and the original stays" {
	echo "$PWD/app" | "$WORKLOADS/inject_stream" 100 1000 >perf.data
	cp perf.data original
	run -2 prlimit --fsize=100000 "$OFFCPU" --inject-buildid
	assert_contains "$output" 'perf.data: cannot write: File too large'
	cmp perf.data original
	run -2 "$OFFCPU" inject -b -i perf.data -o /dev/full
	assert_contains "$output" 'No space left'
	run -2 bash -o pipefail -c "'$OFFCPU' inject -b -i perf.data | head -c 1 >/dev/null"
	assert_contains "$output" 'standard output: cannot write: Broken pipe'
}

@test "a terminal gets a progress bar on long work, and no recording" {
	echo "$PWD/app" | "$WORKLOADS/inject_stream" 100 1000 >perf.data
	slowly="'$OFFCPU' inject -b -i perf.data | { head -c 1500000; sleep 0.8; cat; } >/dev/null"
	[[ $(on_terminal "$slowly") =~ injecting.*\[#+\ *\]\ [0-9]+% ]]
	run -2 on_terminal "'$OFFCPU' inject -b -i perf.data"
	assert_contains "$output" 'standard output is a terminal'
	run -2 on_terminal "'$OFFCPU' inject -b -o out.data"
	assert_contains "$output" 'standard input is a terminal'
}

@test "the stream of perf's benchmark, with its flags" {
	printf '%s\n' "$PWD/app" "$(realpath /bin/sh)" | "$WORKLOADS/inject_stream" 100 100 >stream
	for flags in -b '-b --buildid-all' '--buildid-all -b'; do
		# shellcheck disable=SC2086
		"$OFFCPU" inject $flags <stream >out.data
		assert_equal "$(count_samples out.data)" 10000
		assert_contains "$(ids_in out.data)" "$APP_ID"
	done
	assert_equal "$(count_samples out.data new_perf)" 10000
	echo "$PWD/app" | "$WORKLOADS/inject_stream" 1 0 >no-hits
	"$OFFCPU" inject --buildid-all -b -i no-hits -o all.data
	assert_contains "$(ids_in all.data)" "$APP_ID"
}

@test "memory stays within 32 MiB on 80 MB with no rounds" {
	echo "$PWD/app" | "$WORKLOADS/inject_stream" 2000 1000 no-rounds |
		"$WORKLOADS/stopwatch" measured "$OFFCPU" inject -b | wc -c >size
	read -r _ _ peak_kib <measured
	((peak_kib < 32 * 1024 && $(<size) > 80000000))
}

@test "both compressed forms, with samples that straddle records" {
	record_app -z -g -m 4 -o zstd.data
	"$WORKLOADS/odd_recording" "$PWD/app" zstd2 >zstd2.data
	for input in zstd.data zstd2.data; do
		"$OFFCPU" inject -b --symfs / -i $input -o out.data
		assert_equal "$(count_samples out.data)" "$(count_samples $input new_perf)"
		assert_contains "$(ids_in out.data)" "$APP_ID"
	done
	assert_equal "$(count_samples out.data)" 100
}

@test "big-endian producers of 64 and 32 bits" {
	for bits in 64-bit 32-bit; do
		"$WORKLOADS/odd_recording" "$PWD/app" big-endian $bits >in.data
		for style in "${STYLES[@]}"; do
			"$OFFCPU" inject "$style" --symfs / -i in.data -o out.data
			assert_equal "$(count_samples out.data new_perf)" 100
			assert_contains "$(new_perf buildid-list -i out.data)" "$APP_ID"
		done
		assert_contains "$(new_perf report --header-only -i out.data)" 'hostname : far-off'
	done
}

@test "unknown records and feature sections come through, by way of a pipe too" {
	"$WORKLOADS/odd_recording" "$PWD/app" unknown >in.data
	"$OFFCPU" inject -b -z -i in.data | "$OFFCPU" inject -o out.data
	grep -aq 'a later record\.\.' out.data
	assert_equal "$(tail -c 15 out.data)" 'a later feature'
	assert_equal "$(($(od -An -j97 -N1 -tu1 out.data)))" 1 # the bit of feature 200
}

@test "a recording of our own says the same after any rewrite" {
	"$OFFCPU" -q -- ./app 30
	"$OFFCPU" report -i - -f json <perf.data >before.json
	assert_contains "$(<before.json)" '"work"'
	for style in "${STYLES[@]}"; do
		"$OFFCPU" inject "$style" -z -i perf.data | "$OFFCPU" report -i - -f json | diff - before.json
	done
}

@test "a decompression bomb is refused" {
	"$WORKLOADS/odd_recording" "$PWD/app" bomb >bomb.data
	run -2 timeout 20 "$OFFCPU" inject -b -i bomb.data -o /dev/null
	assert_contains "$output" 'grow past the limit'
}

@test "perf's directory recordings: --kcore is read, --threads is refused with the remedy" {
	record_app -o plain.data
	mkdir kcore.data && cp plain.data kcore.data/data
	"$OFFCPU" inject -b -i kcore.data -o out.data
	assert_same_samples plain.data out.data
	record_app --threads -o threads.data
	run -2 "$OFFCPU" inject -b -i threads.data -o out.data
	assert_contains "$output" "join them with 'perf inject -i DIRECTORY > FILE'"
	perf inject -i threads.data >joined.data
	"$OFFCPU" inject -b -i joined.data -o out.data
	assert_equal "$(count_samples out.data)" "$(count_samples threads.data)"
}

@test "a library is loaded only for work that needs it, and a broken one is named" {
	record_app -o plain.data
	mkdir broken && : >broken/libzstd.so.1
	"$OFFCPU" inject -b -i plain.data -o expected.data
	LD_LIBRARY_PATH=$PWD/broken "$OFFCPU" inject -b -i plain.data -o out.data
	cmp out.data expected.data
	run -127 env LD_LIBRARY_PATH="$PWD/broken" "$OFFCPU" inject -z -i plain.data -o out.data
	assert_contains "$output" broken/libzstd.so.1
	cmp out.data expected.data
}
