#!/usr/bin/env bats
# Real builds and scripts with a planted cause, which `why` must name.

load recording

# Each test has a home of its own.
export RUSTUP_HOME=${RUSTUP_HOME:-$HOME/.rustup}

teardown() {
	[[ ! -s group ]] || rmdir "$(<group)"
}

# why FILTER: asks the JSON, in which `steps` are those of the path and all beneath them.
why() {
	"$OFFCPU" why -f json | jq -r "def steps: .path[] | ., .members[]?; $1"
}

# assert_named TEXT: is on the first screen. Load can add steps above it, but cannot hide it.
assert_named() {
	local screen
	screen=$("$OFFCPU" why | head -n 40)
	assert_contains "$screen" "$1"
}

# A file that the compiler needs far longer for than for all others together.
write_project() {
	local i
	for i in 1 2 3 4; do
		echo "int small$i(void) { return $i; }" >"small$i.c"
	done
	seq 700 | sed 's/.*/int f&(int n) { int s = 0; while (n--) s += n * & % 7; return s; }/' >slow.c
	echo 'int main(void) { return 0; }' >main.c
}

@test "make: the slow file, among the other compiles" {
	write_project
	printf 'CFLAGS = -O2\nmain: main.o small1.o small2.o small3.o small4.o slow.o\n' >Makefile
	"$OFFCPU" -q -- make -s -j2
	assert_named 'cc1 slow.c'
	assert_equal "$(why '[steps | select(.reason == "cpu" and .command)] | max_by(.ns).command')" 'cc1 slow.c'
}

@test "cmake and ninja: the command of a slow generated header" {
	echo '#include "table.h"
		int main(void) { return SIZE; }' >main.c
	echo 'import sys, time; time.sleep(1); open(sys.argv[1], "w").write("#define SIZE 0")' >gen_table.py
	cat >CMakeLists.txt <<-'E'
		cmake_minimum_required(VERSION 3.13)
		set(CMAKE_C_COMPILER_FORCED on)
		project(shop C)
		add_custom_command(OUTPUT table.h COMMAND python3 ${CMAKE_SOURCE_DIR}/gen_table.py table.h)
		add_executable(shop main.c table.h)
		target_include_directories(shop PRIVATE ${CMAKE_BINARY_DIR})
	E
	cmake -G Ninja -B build >/dev/null
	"$OFFCPU" -q -- cmake --build build >/dev/null
	assert_named 'python3 gen_table.py'
	assert_equal "$(why '.path[] | select(.reason == "sleep") | "\(.command) \(.source)"')" \
		'python3 gen_table.py table.h gen_table.py:1'
	assert_contains "$(why '.path[] | select(.reason == "sleep").via[].comm')" ninja
}

# Leaves in the file `group` a cgroup below our own, with a fifth of a CPU.
make_slow_cgroup() {
	local mount path
	if mount=$(findmnt -nf -t cgroup -O cpu -o TARGET); then
		path=$mount$(awk -F: '$2 ~ /(^|,)cpu(,|$)/ { print $3 }' /proc/self/cgroup)/offcpu-test-$$
		mkdir "$path" && echo "$path" >group && echo 10000 >"$path/cpu.cfs_quota_us" &&
			echo 50000 >"$path/cpu.cfs_period_us"
	else
		path=$(findmnt -nf -t cgroup2 -o TARGET)$(sed -n 's/^0:://p' /proc/self/cgroup)/offcpu-test-$$
		mkdir "$path" && echo "$path" >group && echo '10000 50000' >"$path/cpu.max"
	fi
}

@test "a build under a CPU quota: the cgroup and its quota" {
	make_slow_cgroup || skip 'the cpu controller is not ours to use here'
	write_project
	head -n 150 slow.c >part.c
	"$OFFCPU" -q -- sh -c 'echo $$ >"$(cat group)/cgroup.procs"; exec cc -O2 -c part.c'
	assert_named "offcpu-test-$$, quota 0.2 CPUs"
	assert_equal "$(why '"\(.quota_cpus) \(.quota_cgroup | split("/")[-1])"')" "0.2 offcpu-test-$$"
	assert_contains "$(query '.waits[] | select(.reason == "cgroup throttling").objects[]?.object')" \
		"/offcpu-test-$$, quota 0.2 CPUs"
}

@test "a script with dpkg: each of two sleeps, and the folder that was synced" {
	mkdir -p package/DEBIAN package/opt/shop root/var/lib/dpkg
	printf 'Package: shop\nVersion: 1\nArchitecture: all\nMaintainer: a\nDescription: a\n' >package/DEBIAN/control
	(cd package/opt/shop && seq 200 | split -l 1 -a 3)
	dpkg-deb -b package shop.deb >/dev/null
	cat >install.sh <<-'E'
		sleep 0.2
		dpkg --root="$PWD/root" --log=/dev/null --refuse-unsafe-io -i shop.deb
		sleep 1
	E
	"$OFFCPU" -q --off-cpu-thresh 0 -- sh install.sh >/dev/null
	assert_named 'sleep 1'
	assert_equal "$(why '[steps | select(.reason == "sleep").command | values] | unique | join(",")')" \
		'sleep 0.2,sleep 1'
	[[ $(stat -f -c %T .) =~ ^(ext2/ext3|xfs|btrfs)$ ]] || return 0
	assert_contains "$(query '.waits[] | select(.reason == "fsync") | "\(.command) \(.objects[]?.object)"')" \
		"dpkg -i shop.deb $(pwd -P)/root/"
}

@test "npm ci: the postinstall script" {
	mkdir native
	echo 'setTimeout(() => {}, 1500)' >native/fetch-binary.js
	echo '{"name": "native", "version": "1.0.0", "scripts": {"postinstall": "node fetch-binary.js"}}' \
		>native/package.json
	tar czf native.tgz native
	echo '{"name": "shop", "dependencies": {"native": "file:native.tgz"}}' >package.json
	local offline=(--offline --no-audit --no-fund --no-update-notifier --loglevel=error)
	npm install --package-lock-only --ignore-scripts "${offline[@]}"
	"$OFFCPU" -q -- npm ci "${offline[@]}"
	assert_named 'node fetch-binary.js'
	assert_equal "$(why '[steps | select(.reason == "poll")] | max_by(.ns).command')" 'node fetch-binary.js'
}

@test "cargo test: a build script, a crate and a test" {
	mkdir -p src tables/src
	printf '[package]\nname = "%s"\nversion = "0.1.0"\n' tables >tables/Cargo.toml
	printf '[package]\nname = "%s"\nversion = "0.1.0"\n[dependencies]\ntables = { path = "tables" }\n' shop \
		>Cargo.toml
	local nap='std::thread::sleep(std::time::Duration::from_millis(900));'
	echo "fn main() { $nap }" >tables/build.rs
	seq 1500 | sed 's/.*/pub fn f&(n: u64) -> u64 { (0..n).map(|i| i * &).sum() }/' >tables/src/lib.rs
	echo "#[test] fn checkout_retries() { $nap }" >src/lib.rs
	"$OFFCPU" -q -- cargo test --lib --offline --quiet >/dev/null
	assert_named 'build-script-build tables'
	assert_named 'rustc tables'
	assert_named checkout_retries
}
