#include "user.h"

#include <string.h>
#include <time.h>
#include <unistd.h>

void succeeds(struct offcpu_error *error)
{
	if (error)
		fprintf(stderr, "%s\n", offcpu_error_message(error));
	CHECK(!error);
}

int fails(struct offcpu_error *error, const char *part_of_message)
{
	int code = offcpu_error_errno(error);

	if (!strstr(offcpu_error_message(error), part_of_message)) {
		fprintf(stderr, "no '%s' in: %s\n", part_of_message, offcpu_error_message(error));
		exit(1);
	}
	offcpu_error_free(error);
	return code;
}

static uint64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000 * MS + time.tv_nsec;
}

uint64_t nap(void)
{
	uint64_t start = now();

	usleep(NAP_NS / 1000);
	return now() - start;
}

static bool is_in(const struct offcpu_wait *wait, const char *function)
{
	for (size_t frame = 0; frame < wait->user_depth; frame++)
		if (strcmp(wait->stack[frame], function) == 0)
			return true;
	return false;
}

const struct offcpu_wait *wait_in(const struct offcpu_waits *waits, const char *function)
{
	const struct offcpu_wait *wait;

	for (size_t i = 0; (wait = offcpu_waits_at(waits, i)); i++)
		if (is_in(wait, function))
			break;
	return wait;
}

void check_napped(struct offcpu_waits *waits, unsigned naps, uint64_t ns)
{
	const struct offcpu_wait *wait;
	uint64_t recorded = 0;

	for (size_t i = 0; (wait = offcpu_waits_at(waits, i)); i++)
		if (is_in(wait, "nap"))
			recorded += wait->ns;
	if (recorded < naps * (NAP_NS - THRESHOLD_NS) || recorded > ns + naps * THRESHOLD_NS) {
		fprintf(stderr, "a nap of %ju ns was recorded as %ju\n", (uintmax_t)ns,
			(uintmax_t)recorded);
		exit(1);
	}
	offcpu_waits_free(waits);
}

uint64_t record_nap(const struct offcpu_record_options *options)
{
	struct offcpu_recording *recording;
	struct offcpu_waits *waits;

	succeeds(offcpu_start(options, &recording));
	uint64_t ns = nap();
	succeeds(offcpu_stop(recording, &waits));
	check_napped(waits, 1, ns);
	return ns;
}

int main(int argc, char **argv)
{
	const struct test_case *tables[] = { recording_cases, manners_cases, tool_cases, NULL };

	for (size_t i = 0; argc == 2 && tables[i]; i++)
		for (const struct test_case *test = tables[i]; test->name; test++)
			if (strcmp(test->name, argv[1]) == 0) {
				test->run();
				return 0;
			}
	fputs("no such case\n", stderr);
	return 2;
}
