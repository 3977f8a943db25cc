/* Opens real events, which count nothing and are never enabled. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <sys/resource.h>

#include "record/events/fallback.h"

#define NO_SUCH_EVENT 999
/* Each CPU is opened many times over, to give every thread some work. */
#define CPU_COUNT 64

struct fixture {
	cpu_list cpus;
	struct event_request requests[2];
	int descriptors;
	unsigned calls;
	pid_t caller;
	char said[256];
};

static int open_descriptors(void)
{
	AUTO(closedir) DIR *directory = opendir("/proc/self/fd");
	int count = 0;

	while (directory && readdir(directory))
		count++;
	return count;
}

static int set_up(void **state)
{
	static struct fixture fixture;
	AUTO_ARRAY cpu_list online = { 0 };
	struct perf_event_attr dummy = { .type = PERF_TYPE_SOFTWARE,
					 .size = sizeof(dummy),
					 .config = PERF_COUNT_SW_DUMMY };

	assert_null(cpu_list_online(&online));
	fixture = (struct fixture){ .requests = { { "first", dummy, 1, 0 },
						  { "second", dummy, 0, 0 } },
				    .descriptors = open_descriptors(),
				    .caller = gettid() };
	for (size_t i = 0; i < CPU_COUNT; i++)
		assert_true(ARRAY_PUSH(fixture.cpus, online.items[i % online.count]));
	*state = &fixture;
	return 0;
}

static int tear_down(void **state)
{
	struct fixture *fixture = *state;

	free(fixture->cpus.items);
	return open_descriptors() != fixture->descriptors;
}

static struct error *open_and_close(struct fixture *fixture, struct open_fallback fallback,
				    unsigned threads)
{
	AUTO_EVLIST struct evlist evlist = { 0 };
	size_t opened = 0;

	TRY(evlist_open(fixture->requests, 2, &fixture->cpus, &fallback, threads, &evlist));
	for (size_t request = 0; request < 2; request++) {
		EVLIST_FOR_EACH(event, &evlist, request) {
			assert_int_equal(event->cpu, fixture->cpus.items[opened++ % CPU_COUNT]);
			assert_int_not_equal(event->id, 0);
			assert_int_equal(event->ring.page != NULL, request == 0);
		}
	}
	assert_int_equal(opened, 2 * CPU_COUNT);
	return NULL;
}

static bool repair(void *context, const struct open_failure *failure)
{
	struct fixture *fixture = context;

	fixture->calls++;
	assert_int_equal(gettid(), fixture->caller);
	assert_string_equal(failure->request->name, "second");
	assert_int_equal(failure->os_code, ENOENT);
	assert_false(failure->mapping);
	failure->request->attr.config = PERF_COUNT_SW_DUMMY;
	return true;
}

static void a_fallback_repairs_an_attr_once_on_any_number_of_threads(void **state)
{
	struct fixture *fixture = *state;

	for (unsigned threads = 0; threads <= 8; threads++) {
		fixture->calls = 0;
		fixture->requests[1].attr.config = NO_SUCH_EVENT;
		assert_null(open_and_close(fixture, (struct open_fallback){ repair, fixture },
					   threads));
		assert_int_equal(fixture->calls, 1);
	}
}

static bool insist(void *context, UNUSED const struct open_failure *failure)
{
	((struct fixture *)context)->calls++;
	return true;
}

static void retries_are_bounded_and_a_failure_closes_everything(void **state)
{
	struct fixture *fixture = *state;

	fixture->requests[1].attr.config = NO_SUCH_EVENT;
	AUTO(error_free)
	struct error *err = open_and_close(fixture, (struct open_fallback){ insist, fixture }, 4);

	assert_non_null(err);
	assert_non_null(strstr(err->message, "the event second on CPU"));
	assert_int_equal(fixture->calls, EVLIST_MAX_RETRIES);
}

static void keep_message(void *context, UNUSED enum log_level level, const char *message)
{
	struct fixture *fixture = context;

	snprintf(fixture->said, sizeof(fixture->said), "%s", message);
}

static void assert_default_says(struct fixture *fixture, const char *words)
{
	struct log log = { keep_message, fixture };

	assert_null(open_and_close(fixture, (struct open_fallback){ default_fallback, &log }, 4));
	assert_non_null(strstr(fixture->said, words));
}

static void the_default_raises_the_limit_on_open_files(void **state)
{
	struct rlimit limit;

	assert_int_equal(getrlimit(RLIMIT_NOFILE, &limit), 0);
	limit.rlim_cur = CPU_COUNT;
	assert_int_equal(setrlimit(RLIMIT_NOFILE, &limit), 0);
	assert_default_says(*state, "limit on open files");
}

static void the_default_drops_a_bit_that_the_kernel_refuses(void **state)
{
	struct fixture *fixture = *state;

	fixture->requests[0].attr.aux_output = true;
	assert_default_says(fixture, "without aux_output");
	assert_false(fixture->requests[0].attr.aux_output);
}

static void lists_of_cpus_are_sorted_and_checked(UNUSED void **state)
{
	static const char *const bad[] = { "", "1,", "3-1", "-1", "1-", "a", "0-99999999" };
	AUTO_ARRAY cpu_list list = { 0 };

	assert_null(cpu_list_parse("8, 0-2,1", &list));
	assert_int_equal(list.count, 4);
	assert_memory_equal(list.items, ((int[]){ 0, 1, 2, 8 }), 4 * sizeof(int));
	assert_true(cpu_list_has(&list, 8));
	assert_false(cpu_list_has(&list, 3));
	for (size_t i = 0; i < COUNT_OF(bad); i++) {
		AUTO(error_free) struct error *err = cpu_list_parse(bad[i], &list);

		assert_non_null(err);
	}
}

#define WITH_EVENTS(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_EVENTS(a_fallback_repairs_an_attr_once_on_any_number_of_threads),
		WITH_EVENTS(retries_are_bounded_and_a_failure_closes_everything),
		WITH_EVENTS(the_default_raises_the_limit_on_open_files),
		WITH_EVENTS(the_default_drops_a_bit_that_the_kernel_refuses),
		cmocka_unit_test(lists_of_cpus_are_sorted_and_checked),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
