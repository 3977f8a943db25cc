#!/usr/bin/env bats
# Files and mappings that would mislead the recorder, swell it or hold it up.
# shellcheck disable=SC2154 # background sets started

load programs

teardown() {
	[[ -z ${server:-} ]] || kill -CONT "$server" 2>/dev/null || true
	end_background
}

@test "a program and its patchelf-ed copy are each named by their own layout, from one cached file" {
	{
		echo 'int usleep(int); volatile int v;'
		for i in {100..399}; do
			echo "__attribute__((noipa)) void step_$i(int n) { if (n) usleep(n); v += $i; }"
		done
		echo 'int main(void) { step_250(20000); v++; }'
	} >steps.c
	for layout in separate-code noseparate-code; do
		gcc -O1 -no-pie -Wl,--build-id,-z,$layout steps.c -o built
		cp built shipped && patchelf --set-rpath /nowhere shipped
		for program in built shipped; do
			"$OFFCPU" -q -N -o $program.data -- ./$program
			drop_names $program.data
		done
		mkdir -p away && mv built shipped away
		for cached in built shipped; do
			rm -rf .debug && "$OFFCPU" cache add away/$cached
			assert_contains "$(folded -i built.data)" ';main;step_250;usleep;'
			assert_contains "$(folded -i shipped.data)" ';main;step_250;usleep;'
		done
	done
}

# The program's leaf_wait runs in a page that it has copied to anonymous memory.
write_copier() {
	cat >copier.c <<-EOF
		#include <stdint.h>
		#include <string.h>
		#include <sys/mman.h>
		#include <unistd.h>
		#define HOT __attribute__((noipa, section("hot_text")))
		volatile int v;
		asm(".section hot_text,\"ax\"\n.balign 4096\n.text");
		HOT static void leaf_wait(void) { while (access("done", F_OK)) usleep(10000); v++; }
		HOT static void middle(void) { leaf_wait(); v++; }
		void work(void) {
			static char copy[4096];
			void *page = (void *)((uintptr_t)leaf_wait & ~4095UL);
			memcpy(copy, page, 4096);
			mmap(page, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
			memcpy(page, copy, 4096);
			__builtin___clear_cache(page, page + 4096);
			mprotect(page, 4096, PROT_READ | PROT_EXEC);
			middle();
			v++;
		}
	EOF
	echo 'void work(void); int main(void) { work(); return 0; }' >main.c
}

has_copy() {
	grep -q 'r-xp 00000000 00:00 0 *$' "/proc/$1/maps"
}

@test "code that was copied to anonymous memory keeps its names, in a program and in a library" {
	write_copier
	gcc -O2 main.c copier.c -o whole
	gcc -O2 -shared -fPIC copier.c -o libcopier.so && gcc -O2 main.c "$PWD/libcopier.so" -o split
	for program in whole split; do
		rm -f 'done' perf.data
		start_recorder -q -- "./$program"
		wait_until has_copy "$command"
		"$OFFCPU" -q -o attached.data -p "$command" --duration 100ms
		wait_until grep -qa leaf_wait perf.data
		touch 'done'
		wait_for_status "$recorder" 0
		assert_contains "$(folded)" ';main;work;middle;leaf_wait;usleep;'
		assert_contains "$(folded -i attached.data)" ';main;work;middle;leaf_wait;usleep;'
	done
}

@test "memory does not grow as mappings times forks" {
	gcc -O2 -x c -o forker - <<-EOF
		#include <sys/mman.h>
		#include <sys/wait.h>
		#include <unistd.h>
		static void *page(int prot) { return mmap(0, 4096, PROT_READ | PROT_EXEC | prot, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); }
		int main(void) {
			for (int i = 0; i < 3000; i++) page(i & 1 ? PROT_WRITE : 0);
			for (int i = 0; i < 1500; i++) { if (!vfork()) _exit(0); wait(0); munmap(page(0), 4096); }
		}
	EOF
	# A copy for each fork would take 200 MiB.
	/usr/bin/time -o recording.kib -f %M "$OFFCPU" -q -- ./forker
	/usr/bin/time -o report.kib -f %M "$OFFCPU" report >/dev/null
	assert_between "$(<recording.kib)" 1 65536 "the recorder's KiB"
	assert_between "$(<report.kib)" 1 65536 "the report's KiB"
}

is_in_fuse() {
	grep -q 'request_wait_answer\|fuse' "/proc/$1/wchan"
}

@test "a hang on a stalled FUSE mount is recorded while it lasts, with its names if it came later" {
	[[ -c /dev/fuse ]] || skip 'this kernel has no FUSE'
	mkdir root mnt && echo hello >root/config
	gcc -O2 -x c -o root/app - <<-EOF
		#include <fcntl.h>
		#include <unistd.h>
		__attribute__((noipa)) int load_config(void) { return open("mnt/config", O_RDONLY) > 0; }
		int main(void) { while (access("go", F_OK)) usleep(10000); return !load_config(); }
	EOF
	mksquashfs root image -quiet -no-progress
	background unshare -m squashfuse -f image mnt
	server=$started
	inside=(nsenter -t "$server" -m "--wdns=$PWD")
	wait_until "${inside[@]}" test -x mnt/app
	background "${inside[@]}" mnt/app
	program=$started
	wait_until is_running "$program" app

	background "${inside[@]}" "$OFFCPU" -N -o before.data -p "$program" 2>messages
	wait_until grep -qa clock_nanosleep before.data
	kill -STOP "$server" && touch go
	wait_until is_in_fuse "$program"
	"${inside[@]}" timeout -s KILL "$PATIENCE_SECONDS" "$OFFCPU" -N -o during.data -p "$program" --duration 200ms
	kill -TERM "$started"
	wait_until has_ended "$started"
	timeout -s KILL "$PATIENCE_SECONDS" "$OFFCPU" report -i during.data >/dev/null
	is_in_fuse "$program"
	kill -CONT "$server"

	assert_between "$(query '[.waits[] | select(.reason == "remote file").ns] | add' -i during.data)" \
		$((200 * MS)) "$(query .duration_ns -i during.data)" 'the hang'
	assert_equal "$(query '.waits[] | select(.reason == "remote file").site' -i before.data)" load_config
}

# capabilities_of PID THREAD_NAME
capabilities_of() {
	capsh "--decode=$(awk '$1 == "CapPrm:" { print $2 }' "/proc/$1/task/$(tid_of "$1" "$2")/status")"
}

@test "the threads that parse other users' files have given up the rest of root's powers" {
	start_recorder -q -- sleep 1000
	for thread in offcpu-files offcpu-chain; do
		held=$(capabilities_of "$recorder" $thread)
		assert_contains "$held" cap_sys_ptrace
		for power in sys_admin sys_module bpf perfmon setuid net_admin kill mknod; do
			refute_contains "$held" "cap_$power"
		done
	done
	# The command is as its caller was.
	assert_equal "$(grep -E '^(CapPrm|NoNewPrivs)' "/proc/$command/status")" "$(grep -E '^(CapPrm|NoNewPrivs)' /proc/self/status)"

	mkfifo input
	background "$OFFCPU" report -i input
	wait_until grep -q '^NoNewPrivs:.1' "/proc/$started/status"
	refute_contains "$(capabilities_of "$started" offcpu-rec)" cap_sys_admin
}
