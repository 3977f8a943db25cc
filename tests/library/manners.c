/* The library leaves the process as it found it, and fails by returning. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "user.h"

struct process_state {
	void (*handlers[NSIG])(int);
	bool blocked[NSIG];
	int inheritable_files, priority;
};

static int count_entries(const char *path)
{
	DIR *directory = opendir(path);
	int count = 0;

	CHECK(directory);
	while (readdir(directory))
		count++;
	closedir(directory);
	return count;
}

static void observe(struct process_state *state)
{
	struct sigaction action;
	sigset_t blocked;

	memset(state, 0, sizeof(*state));
	sigprocmask(SIG_BLOCK, NULL, &blocked);
	for (int number = 1; number < NSIG; number++) {
		if (sigaction(number, NULL, &action) == 0)
			state->handlers[number] = action.sa_handler;
		state->blocked[number] = sigismember(&blocked, number) == 1;
	}
	for (int fd = 0; fd < 1024; fd++)
		state->inheritable_files += fcntl(fd, F_GETFD) == 0;
	state->priority = getpriority(PRIO_PROCESS, 0);
}

static void check_unchanged(const struct process_state *before)
{
	struct process_state now;

	observe(&now);
	CHECK(memcmp(now.handlers, before->handlers, sizeof(now.handlers)) == 0);
	CHECK(memcmp(now.blocked, before->blocked, sizeof(now.blocked)) == 0);
	CHECK(now.inheritable_files == before->inheritable_files);
	CHECK(now.priority == before->priority);
}

static void leaves_no_trace(void)
{
	struct offcpu_record_options options = { .size = sizeof(options), .output = "perf.data" };
	int files = count_entries("/proc/self/fd"), threads = count_entries("/proc/self/task");
	struct offcpu_recording *recording;
	struct process_state before;

	observe(&before);
	succeeds(offcpu_start(&options, &recording));
	nap();
	check_unchanged(&before);
	succeeds(offcpu_stop(recording, NULL));
	check_unchanged(&before);
	/* A joined thread may stay listed for a moment. */
	for (int tries = 0; tries < 600 && count_entries("/proc/self/task") != threads; tries++)
		nap();
	CHECK(count_entries("/proc/self/task") == threads);
	CHECK(count_entries("/proc/self/fd") == files);
}

/* If a thread of the library's took the signal, it would end the process. */
static void takes_no_signal(void)
{
	struct offcpu_recording *recording;
	sigset_t set;

	succeeds(offcpu_start(NULL, &recording));
	sigemptyset(&set);
	sigaddset(&set, SIGTERM);
	sigprocmask(SIG_BLOCK, &set, NULL);
	kill(getpid(), SIGTERM);
	nap();
	succeeds(offcpu_stop(recording, NULL));
	CHECK(sigtimedwait(&set, NULL, &(struct timespec){ 0 }) == SIGTERM);
}

static void closed_pipe(void)
{
	char path[32];
	struct offcpu_record_options options = { .size = sizeof(options), .output = path };
	struct offcpu_recording *recording;
	int ends[2];

	signal(SIGPIPE, SIG_DFL);
	CHECK(pipe(ends) == 0 && fcntl(ends[1], F_SETPIPE_SZ, 1 << 20) > 0);
	snprintf(path, sizeof(path), "/dev/fd/%d", ends[1]);
	succeeds(offcpu_start(&options, &recording));
	close(ends[0]);
	nap();
	CHECK(fails(offcpu_stop(recording, NULL), path) == EPIPE);
}

static void bad_arguments(void)
{
	struct offcpu_record_options options = { 0 };
	struct offcpu_file_options file_options = { .size = sizeof(file_options),
						    .style = "eager" };
	struct offcpu_tool no_function = { .size = sizeof(no_function) };
	struct offcpu_recording *recording;
	struct offcpu_waits *waits;

	fails(offcpu_start(&options, &recording), ".size");
	options = (struct offcpu_record_options){ .size = sizeof(options), .ring_pages = 3 };
	fails(offcpu_start(&options, &recording), "power of two");
	options = (struct offcpu_record_options){ .size = sizeof(options), .tool = &no_function };
	fails(offcpu_start(&options, &recording), ".record");
	options = (struct offcpu_record_options){ .size = sizeof(options), .output = "no/such" };
	CHECK(fails(offcpu_start(&options, &recording), "no/such") == ENOENT);
	fails(offcpu_stop(recording, &waits), "nothing was started");
	CHECK(!waits);

	CHECK(fails(offcpu_read("missing", NULL, &waits), "missing") == ENOENT);
	fails(offcpu_read("/proc/self/exe", NULL, &waits), "/proc/self/exe");
	fails(offcpu_inject("/proc/self/exe", "out", NULL), "/proc/self/exe");
	fails(offcpu_inject("missing", "out", &file_options), "mmap2-all");
	fails(offcpu_read(NULL, NULL, &waits), "NULL");
	fails(offcpu_inject("missing", NULL, NULL), "NULL");
	CHECK(access("out", F_OK) < 0);
	offcpu_waits_free(NULL);
	offcpu_error_free(NULL);
}

static void other_releases(void)
{
	struct {
		struct offcpu_record_options known;
		uint64_t added_later;
	} newer = { .known.size = sizeof(newer) };
	struct offcpu_record_options older = {
		.size = offsetof(struct offcpu_record_options, output), .output = "no/such"
	};
	struct offcpu_recording *recording;

	record_nap(&older);
	record_nap(&newer.known);
	newer.added_later = 1;
	fails(offcpu_start(&newer.known, &recording), "upgrade");
}

static void unprivileged(void)
{
	struct offcpu_recording *recording;

	fails(offcpu_start(NULL, &recording), "CAP_BPF");
}

const struct test_case manners_cases[] = {
	{ "leaves-no-trace", leaves_no_trace },
	{ "takes-no-signal", takes_no_signal },
	{ "closed-pipe", closed_pipe },
	{ "bad-arguments", bad_arguments },
	{ "other-releases", other_releases },
	{ "unprivileged", unprivileged },
	{ 0 },
};
