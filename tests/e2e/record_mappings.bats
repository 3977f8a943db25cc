#!/usr/bin/env bats
# A recording has only the mappings that its samples need, and no reader misses the others.

load recording

PLUGINS=(early forked reloaded orphaned)

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	cat >plugin.c <<-'END'
		#include <time.h>
		#include <unistd.h>
		static inline __attribute__((always_inline)) void folded(void) { while (usleep(50000)) {} }
		__attribute__((noinline)) void NAME(void)
		{
			for (clock_t end = clock() + CLOCKS_PER_SEC / 50; clock() < end;)
				for (volatile int i = 0; i < 100000; i++) {}
			folded();
		}
		int run(void) { NAME(); return 0; }
	END
	for name in "${PLUGINS[@]}" unused; do
		cc -g -O1 -shared -fPIC -DNAME="in_$name" -o "$name.so" plugin.c
	done
	cc -x c -g -pthread -o host - -ldl <<-'END'
		#include <dlfcn.h>
		#include <pthread.h>
		#include <stdlib.h>
		#include <sys/wait.h>
		#include <unistd.h>
		static pthread_t leader;
		static void *load(const char *path) { return dlopen(path, RTLD_NOW); }
		static int run(void *plugin) { return ((int (*)(void))dlsym(plugin, "run"))(); }
		static void *outlive(void *plugin)
		{
			pthread_join(leader, NULL);
			do run(plugin); while (getenv("FOR_EVER"));
			exit(0);
		}
		int main(void)
		{
			void *early = load("./early.so"), *forked = load("./forked.so");
			void *orphaned = load("./orphaned.so");
			pthread_t thread;

			load("./unused.so");
			run(early);
			/* The child has one mapping that was written before the fork, and one that was not. */
			if (fork() == 0)
				return run(forked) + run(early);
			run(forked);
			wait(NULL);
			dlclose(early);
			run(load("./reloaded.so"));
			leader = pthread_self();
			pthread_create(&thread, NULL, outlive, orphaned);
			pthread_exit(NULL);
		}
	END
}

setup() {
	common_setup
	cp "$BATS_FILE_TMPDIR"/{host,*.so} .
}

# Prints "PID PLUGIN" for each process that has a sample of the event in a plugin.
plugin_users() {
	awk -F'\t' -v event="$1" '$1 == event && match($7, /run;in_[a-z]+/) {
		print $2, substr($7, RSTART + 7, RLENGTH - 7) }' samples | sort -u
}

# assert_all_named EVENT FILE...: by both perfs, which read each file alone.
assert_all_named() {
	local file
	for PERF in perf new_perf; do
		for file in "${@:2}"; do
			read_samples "$file"
			cat samples
		done >all
		mv all samples
		assert_equal "$(plugin_users "$1" | cut -d ' ' -f 2 | sort | xargs)" \
			'early early forked forked orphaned reloaded' "what $PERF names"
		assert_equal "$(waits_at do_nanosleep | grep -v 'run;in_[a-z]*;usleep')" '' "what $PERF does not"
	done
}

@test "perf names each library's frames: after a fork, a reload, and the main thread's exit" {
	"$OFFCPU" --on-cpu -- ./host
	assert_all_named offcpu-time perf.data
	assert_all_named cpu-clock perf.data
	for PERF in perf new_perf; do
		report=$("$PERF" report --stdio --inline --no-children -g folded,0,caller)
		for name in "${PLUGINS[@]}"; do
			assert_contains "$report" "[.] in_$name"
			assert_contains "$report" "run;in_$name;usleep"
		done
	done
	assert_contains "$(perf script -F ip,sym,srcline | grep -A 1 in_orphaned)" plugin.c:3
	refute_contains "$(perf script --show-mmap-events -F pid)" unused.so
}

@test "each rotated piece has the mappings of its own samples" {
	"$OFFCPU" --switch-output 150ms -z -- ./host
	assert_all_named offcpu-time perf.data.2*
}

# shellcheck disable=SC2154 # start_recorder sets these
@test "a flight has the mappings that were written before its window" {
	FOR_EVER=1 start_recorder --flight 100ms -- ./host
	wait_until has_ended "$command"
	has_only_the_last_plugin() {
		rm -f perf.data.2*
		kill -USR2 "$recorder"
		wait_until compgen -G 'perf.data.2*' >/dev/null
		read_samples perf.data.2*
		[[ $(plugin_users offcpu-time) == "$command orphaned" ]]
	}
	wait_until has_only_the_last_plugin
	PERF=new_perf read_samples perf.data.2*
	assert_contains "$(<samples)" 'outlive;run;run;in_orphaned'
}

@test "an archive has each library that was hit, with its inlined functions" {
	"$OFFCPU" -N -- ./host
	"$OFFCPU" archive -o run.tar.zst
	rm ./*.so
	members=$(tar -tf run.tar.zst)
	stacks=$("$OFFCPU" report -i run.tar.zst -f folded --inline)
	for name in "${PLUGINS[@]}"; do
		assert_contains "$members" "/$name.so/"
		assert_contains "$stacks" "in_$name;folded;usleep"
	done
	refute_contains "$members" unused.so
}
