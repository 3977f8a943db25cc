#!/usr/bin/env bats
# Taking a recording to another machine: archives and debuginfod.
# shellcheck disable=SC2154 # background sets started

load programs

# Runs a command with no cache, no kernel symbols and another kernel's id.
elsewhere() {
	rm -rf .debug
	unshare -m sh -c 'mount --bind /dev/null /proc/kallsyms &&
		mount --bind /dev/null /sys/kernel/notes && exec "$@"' sh "$@"
}

@test "every reading command takes an archive, on a machine that has nothing" {
	long=$(printf 'directory-%.0s' {1..12})
	mkdir "$long" && make_program "$long/app" own_wait && make_program bare bare_wait -Wl,--build-id=none
	"$OFFCPU" -- sh -c "$long/app 50; ./bare 50"
	folded >expected
	"$OFFCPU" archive -o run.tar.zst
	assert_equal "$(stat -c %a run.tar.zst)" 600
	rm -r "$long" bare

	assert_contains "$(<expected)" 'main;bare_wait'
	assert_contains "$(<expected)" 'nanosleep_[k]'
	assert_equal "$(elsewhere "$OFFCPU" report -i run.tar.zst -f folded)" "$(<expected)"
	assert_equal "$(elsewhere "$OFFCPU" report -i - -f folded < <(cat run.tar.zst))" "$(<expected)"
	assert_contains "$(elsewhere "$OFFCPU" why -i run.tar.zst -f json)" own_wait
	elsewhere "$OFFCPU" diff run.tar.zst run.tar.zst
	run -1 elsewhere "$OFFCPU" check -i run.tar.zst --max own_wait=1ms
	[[ ! -e .debug ]]

	mkdir unpacked && tar -C unpacked -xf run.tar.zst
	cmp perf.data unpacked/perf.data
	assert_contains "$(perf --buildid-dir unpacked/.debug script -F ip,sym)" own_wait
}

@test "an archive holds debug files, and takes a piped recording with no ids" {
	make_program app own_work -g
	objcopy --only-keep-debug app app.debug && strip app && objcopy --add-gnu-debuglink=app.debug app
	perf_record -o - -- ./app 30 spin >piped.data
	"$OFFCPU" archive -i - -o - < <(cat piped.data) >run.tar.zst
	rm app app.debug
	assert_contains "$(elsewhere "$OFFCPU" report -i run.tar.zst -f folded)" own_work
}

@test "an archive of stock perf's recording holds its JIT maps" {
	perf_record -- node --perf-basic-prof --no-turbo-inlining -e '
		function own_work() { let n = 0; for (let i = 0; i < 3e7; i++) n ^= i; return n }
		own_work(); own_work(); console.log(process.pid)' >pid
	"$OFFCPU" archive -o run.tar.zst
	rm "/tmp/perf-$(<pid).map"
	assert_contains "$(folded -i run.tar.zst)" own_work
}

@test "a missing file is named, and mistakes lose nothing" {
	make_program app own_wait
	"$OFFCPU" -N -- ./app 20
	drop_names
	rm app && cp perf.data copy
	run -0 "$OFFCPU" archive -o run.tar.zst
	assert_contains "$output" "$PWD/app is left out: no such file"
	cp run.tar.zst good
	assert_refusal 2 'with -o' "$OFFCPU" archive
	assert_refusal 2 'the recording itself' "$OFFCPU" archive -o ./perf.data
	assert_refusal 2 'No space' "$OFFCPU" archive -q -o /dev/full
	assert_refusal 2 'programs.bash' "$OFFCPU" archive -i "$ROOT/tests/e2e/programs.bash" -o run.tar.zst
	cmp perf.data copy && cmp run.tar.zst good
}

@test "a cut, damaged, foreign or swollen archive is refused" {
	make_program app own_work
	perf_record -- ./app 10 spin
	"$OFFCPU" archive -o good.tar.zst
	head -c -2 good.tar.zst >short
	cp good.tar.zst damaged && printf 'damage' | dd of=damaged bs=1 seek=5000 conv=notrunc status=none
	tar --zstd -cf foreign app
	zstd -q perf.data
	truncate -s 400M zeros && tar --zstd -cf swollen zeros
	for pair in 'short:cut short at byte' 'damaged:damaged near byte' 'foreign:holds no perf.data' \
		'perf.data.zst:zstd -d' 'swollen:limit of 1000 times'; do
		assert_refusal 2 "${pair%:*}: .*${pair#*:}" "$OFFCPU" report -i "${pair%:*}"
	done
}

@test "no name or link in an archive reaches the file system" {
	make_program app own_work
	perf_record -- ./app 10 spin
	mkdir outside tmp && ln -s "$PWD/outside" link && mkfifo fifo && touch a b c
	tar --zstd -Pcf odd.tar.zst perf.data link fifo a b c --transform 's|^link|.debug|' \
		--transform "s|^a\$|.debug/aa/elf|;s|^b\$|../outside/b|;s|^c\$|$PWD/outside/c|"
	TMPDIR=$PWD/tmp folded -i odd.tar.zst | grep own_work
	rmdir outside tmp
}

# debuginfod listens on every address that it has, so it gets a network with only loopback.
start_debuginfod() {
	background unshare -n sh -c 'ip link set lo up && exec debuginfod -p 8002 -d :memory: -F served' 2>server.log
	wait_until grep -q 'started http server' server.log
	beside_server=(nsenter -t "$started" -n env DEBUGINFOD_URLS=http://127.0.0.1:8002 no_proxy=127.0.0.1)
	wait_until "${beside_server[@]}" curl -sfo /dev/null "http://127.0.0.1:8002/buildid/$1/debuginfo"
	wait_until "${beside_server[@]}" curl -sfo /dev/null "http://127.0.0.1:8002/buildid/$1/executable"
}

@test "debuginfod supplies a missing binary and its debug file, but never while recording" {
	mkdir served && make_program app own_wait -g
	objcopy --only-keep-debug app served/app.debug && strip app && cp app served
	export DEBUGINFOD_CACHE_PATH=$PWD/fetched
	start_debuginfod "$(build_id_of app)"
	"${beside_server[@]}" "$OFFCPU" -N -- ./app 50
	[[ ! -e fetched ]]
	rm app
	refute_contains "$(folded)" own_wait
	assert_contains "$("${beside_server[@]}" "$OFFCPU" report -f folded)" 'main;own_wait'
	"${beside_server[@]}" "$OFFCPU" archive -o run.tar.zst
	assert_contains "$(folded -i run.tar.zst)" 'main;own_wait'
}

@test "a debuginfod that never answers is given up on, once" {
	make_program app own_wait
	"$OFFCPU" -N -- ./app 20
	drop_names
	rm app
	background python3 -c '
import signal, socket
server = socket.create_server(("127.0.0.1", 0))
print(server.getsockname()[1], flush=True)
signal.pause()' >port
	wait_until test -s port
	run -0 timeout 20 env DEBUGINFOD_URLS="http://127.0.0.1:$(<port)" DEBUGINFOD_TIMEOUT=1 \
		DEBUGINFOD_CACHE_PATH="$PWD/fetched" no_proxy=127.0.0.1 "$OFFCPU" report -f folded
	assert_equal "$(grep -c 'no answer in time' <<<"$output")" 1
	assert_contains "$output" '[app+0x'
}
