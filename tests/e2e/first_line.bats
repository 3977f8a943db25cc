#!/usr/bin/env bats
# The first line of `why` says where a step is to be found, where its own call does not.

load why

@test "a plain command is placed under its script and folder, if it mostly ran there" {
	mkdir vendor
	echo 'sleep 0.4; sleep 0.4; true' >vendor/fetch.sh
	"$OFFCPU" -q -- sh -c 'sh -c "cd vendor; sh fetch.sh; true"; true'
	assert_contains "$(ask .sentence)" 'asleep (sleep 0.4) under sh fetch.sh in vendor/'
	"$OFFCPU" -q -- sh -c 'sleep 0.4; sh -c "cd vendor; sh fetch.sh; true"; true'
	[[ $(ask .sentence) == *'(sleep 0.4)'[,.]* ]] || fail "$(ask .sentence)"
}

@test "a command that a script waits for has that script's line" {
	printf 'import subprocess\nsubprocess.run(["sleep", "1"])\n' >deploy.py
	"$OFFCPU" -q -- /usr/bin/python3 deploy.py
	assert_contains "$(ask .sentence)" 'asleep (sleep 1) awaited at deploy.py:2'
}

@test "an await is told by its timer, and not by the event loop's insides" {
	echo 'setTimeout(() => {}, 2000)' >later.js
	"$OFFCPU" -q -- node later.js
	[[ $(ask .sentence) =~ 'waiting for a timer of '[0-9.]+' '?m?'s (node later.js)'[,.] ]] ||
		fail "$(ask .sentence)"
}

@test "a common tool is placed under the program that ran it, and behind no lock that half of it was not" {
	cc -x c -o generate - <<<'int system(const char *); int main(void) { return system("sleep 1; true"); }'
	"$OFFCPU" -q -- sh -c './generate; true'
	assert_contains "$(ask .sentence)" 'asleep (sleep 1) under generate'
	mkfifo held
	"$OFFCPU" -q -- sh -c 'sleep 0.5; flock lock sh -c "echo >held; sleep 0.5" & read _ <held; flock lock true'
	[[ $(ask .sentence) != *behind* ]] || fail "$(ask .sentence)"
}

@test "a script's wait on a futex is told by what the script called" {
	printf 'import queue\nopen("hung", "w")\nqueue.Queue().get()\n' >drain.py
	record_until_hung /usr/bin/python3 drain.py
	assert_contains "$("$OFFCPU" why)" 'in Queue.get from <module>'
}

@test "a convoy of threads is behind its lock, though nobody waits for the last holder" {
	cc -g -pthread -x c -o convoy - <<-'E'
		#include <pthread.h>
		#include <unistd.h>
		pthread_mutex_t stock_lock = PTHREAD_MUTEX_INITIALIZER;
		pthread_barrier_t taken;
		void *work(void *first) {
			if (!first) pthread_barrier_wait(&taken);
			pthread_mutex_lock(&stock_lock);
			if (first) pthread_barrier_wait(&taken);
			usleep(first ? 1000000 : 400000);
			pthread_mutex_unlock(&stock_lock);
			return 0;
		}
		int main(void) {
			pthread_t first, last;
			pthread_barrier_init(&taken, 0, 2);
			pthread_create(&first, 0, work, &first);
			pthread_create(&last, 0, work, 0);
			return pthread_join(last, 0) || pthread_join(first, 0);
		}
	E
	"$OFFCPU" -q -- ./convoy
	assert_contains "$(ask .sentence)" 'behind lock stock_lock'
}
