#!/usr/bin/env bats
# The site of a wait is the user's own call, with its line.
# shellcheck disable=SC2154 # background sets started

load programs

# Prints "SITE SOURCE" for each sleep, in the order of the sources.
sleeps() {
	query '[.waits[] | select(.reason == "sleep")] | sort_by(.source, .site)[] |
		"\(.site) \(.source // "-")"'
}

write_names() {
	cat >own.cc <<-EOF
		#include <unistd.h>
		volatile int v;
		namespace core { __attribute__((noipa)) void fetch() { usleep(5000); v++; } }
		extern "C" __attribute__((noipa)) void sem_analyze() { usleep(5000); v++; }
		extern "C" __attribute__((noipa)) void uv_wait() { usleep(5000); v++; }
		int main() { core::fetch(); sem_analyze(); uv_wait(); v++; }
	EOF
}

@test "a program's functions are its own whatever they are called, also in a static one" {
	write_names
	for linking in -pie -static; do
		g++ -O2 $linking own.cc -o own
		"$OFFCPU" -q -- ./own
		assert_equal "$(sleeps | sort | xargs)" 'core::fetch - sem_analyze - uv_wait -' "with $linking:"
	done
	gcc -O2 -x c -o own - <<-EOF
		#include <time.h>
		__attribute__((noipa)) int send(int ms) { return !nanosleep(&(struct timespec){ 0, ms * 1000000 }, 0); }
		int main(void) { return !send(5); }
	EOF
	"$OFFCPU" -q -- ./own
	assert_equal "$(sleeps)" 'send -'
}

@test "the line is that of the user's call, through the standard library's inlined code" {
	cat >lines.cc <<-EOF
		#include <thread>
		#include <unistd.h>
		volatile int v;
		__attribute__((noipa)) void run(int ms, const char *) {
			usleep(ms * 1000); v++;
			std::this_thread::sleep_for(std::chrono::milliseconds(ms)); v++;
			std::thread([ms](int more) {
				usleep((ms + more) * 1000); v++;
			}, 1).join();
		}
		int main() { run(5, ""); v++; }
	EOF
	for build in 'g++ -O0' 'g++ -O2' 'clang++ -O2 -gdwarf-4'; do
		$build -g lines.cc -o lines
		"$OFFCPU" -q -- ./lines
		[[ $(sleeps | xargs) =~ ^'run lines.cc:5 run lines.cc:6 run::'[^\(]+'::operator() lines.cc:8'$ ]] ||
			fail "with $build: $(sleeps)"
	done
}

@test "a call into an installed library is the site, and not the library's own" {
	mkdir site-packages
	gcc -O1 -g -shared -fPIC -x c -o site-packages/libslow.so - <<<'int usleep(int); int slow(void) { return !usleep(5000); }'
	printf 'int slow(void);\nint main(void) { return !slow(); }\n' >caller.c
	gcc -O1 -g caller.c "$PWD/site-packages/libslow.so" -o caller
	"$OFFCPU" -q -- ./caller
	assert_equal "$(sleeps)" 'main caller.c:2'
	strip caller
	"$OFFCPU" -q --buildid-dir other -- ./caller
	assert_equal "$(query '.waits[] | select(.reason == "sleep").site' --buildid-dir other)" slow
}

@test "in a static program with lines, the C library's functions are no sites, listed or not" {
	printf '#include <stdio.h>\nint main(void) { char line[9]; return !!fgets(line, 9, stdin); }\n' >reader.c
	gcc -O1 -g -static reader.c -o reader
	mkfifo input
	background "$OFFCPU" -q -- sh -c 'echo $$ >pid; exec ./reader <input'
	exec 5>input
	wait_until grep -q pipe_read "/proc/$(<pid)/wchan"
	sleep 0.02
	exec 5>&-
	wait_for_status "$started" 0
	assert_equal "$(query '[.waits[] | select(.comm == "reader" and .reason == "pipe") | "\(.site) \(.source)"] | unique[]')" \
		'main reader.c:2'
}
