/* What a recording gives, and the open fallback. */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "user.h"

static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER;

static _Atomic pid_t waiter_tid, parked_tid;

static void await_call(const _Atomic pid_t *tid, const char *kernel_function)
{
	for (char path[32], function[64] = ""; !strstr(function, kernel_function); sched_yield()) {
		snprintf(path, sizeof(path), "/proc/%d/wchan", *tid);

		FILE *file = fopen(path, "r");
		if (file) {
			function[fread(function, 1, sizeof(function) - 1, file)] = '\0';
			fclose(file);
		}
	}
}

static void *take_lock(void *unused)
{
	waiter_tid = gettid();
	pthread_mutex_lock(&held);
	pthread_mutex_unlock(&held);
	return unused;
}

static void *park(void *unused)
{
	parked_tid = gettid();
	pause();
	return unused;
}

static void own_waits(void)
{
	struct offcpu_recording *recording;
	struct offcpu_waits *waits;
	const struct offcpu_wait *wait;
	pthread_t parked, waiter;

	pthread_setname_np(pthread_self(), "holder");
	pthread_create(&parked, NULL, park, NULL);
	await_call(&parked_tid, "pause");
	pthread_mutex_lock(&held);
	succeeds(offcpu_start(NULL, &recording));
	pthread_create(&waiter, NULL, take_lock, NULL);
	await_call(&waiter_tid, "futex");
	uint64_t ns = nap() + nap();
	pthread_mutex_unlock(&held);
	pthread_join(waiter, NULL);
	succeeds(offcpu_stop(recording, &waits));

	CHECK((wait = wait_in(waits, "nap")));
	CHECK(wait->pid == (uint32_t)getpid() && wait->tid == (uint32_t)gettid());
	CHECK(strcmp(wait->comm, "holder") == 0 && strcmp(wait->state, "sleep") == 0);
	CHECK(wait->count == 2 && wait->longest_ns >= wait->ns / 2 && wait->longest_ns < wait->ns);
	CHECK(wait->runqueue_ns < wait->ns && wait->user_depth < wait->depth);
	CHECK((wait = wait_in(waits, "take_lock")));
	CHECK(strcmp(wait->reason, "futex") == 0 && strcmp(wait->woken_by, "holder") == 0);
	CHECK(!wait->idle && wait_in(waits, "park") && wait_in(waits, "park")->idle);
	CHECK((wait = wait_in(waits, "park")) && wait->ns == offcpu_waits_duration_ns(waits) &&
	      !wait->woken_by);
	CHECK(offcpu_waits_duration_ns(waits) >= ns && offcpu_waits_lost_ns(waits) == 0);

	/* The library's threads, and its waits on the caller's, are not the program's. */
	CHECK(!wait_in(waits, "offcpu_start") && !wait_in(waits, "offcpu_stop"));
	for (size_t i = 0; (wait = offcpu_waits_at(waits, i)); i++) {
		CHECK(wait->tid == wait->pid || (pid_t)wait->tid == parked_tid ||
		      (pid_t)wait->tid == waiter_tid);
		CHECK(i == 0 || wait->ns <= offcpu_waits_at(waits, i - 1)->ns);
	}
	check_napped(waits, 2, ns);
}

static void other_processes(void)
{
	struct offcpu_record_options options = { .size = sizeof(options) };
	struct offcpu_recording *of_child, *of_self;
	struct offcpu_waits *waits;

	succeeds(offcpu_start(NULL, &of_self));
	options.pid = fork();
	if (options.pid == 0)
		for (alarm(60);;)
			park(NULL);
	parked_tid = options.pid;
	await_call(&parked_tid, "pause");
	succeeds(offcpu_start(&options, &of_child));
	uint64_t ns = nap();

	succeeds(offcpu_stop(of_child, &waits));
	CHECK(wait_in(waits, "park") && !wait_in(waits, "nap"));
	offcpu_waits_free(waits);
	kill(options.pid, SIGKILL);
	waitpid(options.pid, NULL, 0);
	succeeds(offcpu_stop(of_self, &waits));
	CHECK(wait_in(waits, "park") && wait_in(waits, "park")->pid == (uint32_t)options.pid);
	check_napped(waits, 1, ns);
	fails(offcpu_start(&options, &of_child), "no process");
}

static void write_and_read(void)
{
	struct offcpu_record_options options = { .size = sizeof(options),
						 .output = "perf.data",
						 .buildid_dir = "cache" };
	struct offcpu_file_options reading = { .size = sizeof(reading), .buildid_dir = "cache" };
	struct offcpu_waits *waits;
	uint64_t ns = record_nap(&options);

	succeeds(offcpu_read("perf.data", &reading, &waits));
	check_napped(waits, 1, ns);
}

static void record_child(const char *output, bool no_labels)
{
	struct offcpu_record_options options = { .size = sizeof(options),
						 .output = output,
						 .no_labels = no_labels };
	struct offcpu_recording *recording;

	succeeds(offcpu_start(&options, &recording));
	if (fork() == 0)
		_exit(execlp("sleep", "sleep", "0.0123", NULL));
	wait(NULL);
	succeeds(offcpu_stop(recording, NULL));
}

static void no_labels(void)
{
	record_child("labels.data", false);
	record_child("bare.data", true);
}

static void phases(void)
{
	struct offcpu_recording *recording;
	struct offcpu_waits *waits;

	succeeds(offcpu_phase("unrecorded"));
	fails(offcpu_phase(""), "name");
	succeeds(offcpu_start(NULL, &recording));
	succeeds(offcpu_phase("set-up"));
	succeeds(offcpu_phase("siesta"));
	nap();
	succeeds(offcpu_phase("clean-up"));
	succeeds(offcpu_stop(recording, &waits));

	const struct offcpu_wait *wait = wait_in(waits, "nap");
	CHECK(wait && wait->phase && strcmp(wait->phase, "siesta") == 0);
	offcpu_waits_free(waits);
}

enum answer {
	SHRINK,
	GIVE_UP,
	INSIST,
	DEFER
};

struct fallback {
	enum answer answer;
	unsigned calls;
};

static bool fall_back(void *context, const struct offcpu_open_failure *failure)
{
	struct fallback *self = context;

	self->calls++;
	CHECK(failure->mapping && failure->error && failure->cpu >= 0 && *failure->event);
	if (self->answer == SHRINK)
		*failure->ring_pages = 256;
	if (self->answer == DEFER)
		return offcpu_default_fallback(NULL, failure);
	return self->answer != GIVE_UP;
}

/* Run without CAP_IPC_LOCK, so that the ring is refused. */
static void own_fallback(void)
{
	struct fallback self = { .answer = SHRINK };
	struct offcpu_record_options options = { .size = sizeof(options),
						 .ring_pages = 1 << 16,
						 .fallback = fall_back,
						 .context = &self };
	struct offcpu_recording *recording;

	record_nap(&options);
	CHECK(self.calls == 1);

	self = (struct fallback){ .answer = DEFER };
	record_nap(&options);
	CHECK(self.calls > 1);

	self = (struct fallback){ .answer = GIVE_UP };
	CHECK(fails(offcpu_start(&options, &recording), "ring") == EPERM);
	CHECK(self.calls == 1 && !recording);

	self = (struct fallback){ .answer = INSIST };
	fails(offcpu_start(&options, &recording), "ring");
	CHECK(self.calls > 1 && self.calls <= 65);
}

static void note_warning(void *context, const char *message)
{
	*(bool *)context |= strstr(message, "CAP_IPC_LOCK") != NULL;
}

/* Run without CAP_IPC_LOCK too. */
static void warnings(void)
{
	bool warned = false;
	struct offcpu_record_options options = { .size = sizeof(options), .ring_pages = 1 << 16 };

	record_nap(&options);
	options.warn = note_warning;
	options.context = &warned;
	record_nap(&options);
	CHECK(warned);
}

const struct test_case recording_cases[] = {
	{ "own-waits", own_waits },
	{ "other-processes", other_processes },
	{ "write-and-read", write_and_read },
	{ "no-labels", no_labels },
	{ "phases", phases },
	{ "own-fallback", own_fallback },
	{ "warnings", warnings },
	{ 0 },
};
