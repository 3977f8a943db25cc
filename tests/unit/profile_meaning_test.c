/* The samples of `perf record --off-cpu`, which Debian's perf cannot make, and the idle rule. */
#include <setjmp.h>
#include <stdarg.h>

#include "story.h"

#include <cmocka.h>

#include "profile/build/sample_role.h"
#include "profile/idle.h"

#define COMMON_FIELDS (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD)

static void assert_is_perf_wait(uint64_t fields, const struct sample *sample, bool undated)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_BPF_OUTPUT,
					.sample_type = COMMON_FIELDS | fields };
	AUTO(event_free) struct event *event = NULL;
	AUTO_BUFFER struct buffer scratch = { 0 };
	struct event_roles roles = { 0 };
	struct sample_role role;
	struct record rec;

	story_must(event_new(&attr, "offcpu-time", NULL, 0, 0, &event));
	story_must(event_roles_add(&roles, event));
	story_must(sample_build(&scratch, event, PERF_RECORD_MISC_USER, sample, &rec));
	story_must(sample_role_of(&roles, &rec, &role));
	event_roles_release(&roles);

	assert_int_equal(role.kind, SAMPLE_IS_WAIT);
	assert_int_equal(role.undated, undated);
	assert_int_equal(role.sample.who.tid, 8);
	assert_int_equal(role.sample.period, 5000);
	assert_int_equal(sample_depth(&role.sample), 2);
	assert_int_equal(sample_frame(&role.sample, 1), 0x1234);
}

static void old_perf_sums_waits_at_a_made_up_time(UNUSED void **state)
{
	const uint64_t chain[] = { PERF_CONTEXT_USER, 0x1234 };

	assert_is_perf_wait(
		PERF_SAMPLE_CALLCHAIN,
		&(struct sample){ .who = { .time = UINT64_MAX << 32, .pid = 7, .tid = 8 },
				  .period = 5000,
				  .callchain = { (const uint8_t *)chain, sizeof(chain) } },
		true);
}

static void new_perf_has_its_fields_in_raw(UNUSED void **state)
{
	const struct {
		uint32_t pid, tid;
		uint64_t period, depth, chain[2], cgroup;
	} raw = { 7, 8, 5000, 2, { PERF_CONTEXT_USER, 0x1234 }, 1 };

	assert_is_perf_wait(PERF_SAMPLE_RAW,
			    &(struct sample){ .who = { .time = 9000, .pid = 1, .tid = 1 },
					      .raw = { (const uint8_t *)&raw, sizeof(raw) } },
			    false);
}

static bool switches_are_waits_beside(const char *name)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_TRACEPOINT };
	AUTO(event_free) struct event *switches = NULL, *stat = NULL;
	struct event_roles roles = { 0 };

	story_must(event_new(&attr, "sched:sched_switch", NULL, 0, 0, &switches));
	story_must(event_new(&attr, name, NULL, 0, 1, &stat));
	story_must(event_roles_add(&roles, switches));
	story_must(event_roles_add(&roles, stat));
	event_roles_settle(&roles);
	event_roles_release(&roles);
	return roles.has_waits;
}

static void switches_joined_with_running_time_are_no_waits(UNUSED void **state)
{
	assert_true(switches_are_waits_beside("sched:sched_stat_sleep"));
	assert_false(switches_are_waits_beside("sched:sched_stat_runtime"));
	assert_false(switches_are_waits_beside("sched:sched_wakeup"));
}

/* A stack is a user function, then kernel functions with spaces before them. */
static struct clues clues_of(const char *stack)
{
	AUTO_FREE char *copy = strdup(stack);
	struct clues clues = { 0 };

	for (char *rest = copy; rest;) {
		const char *name = strsep(&rest, " ");

		clues_add(&clues, clues_of_function(name, name != copy));
	}
	return clues;
}

static void reasons_and_idleness_follow_the_manual(UNUSED void **state)
{
	static const struct {
		const char *stack, *reason;
		enum waker_kind waker;
		bool main_thread, idle;
	} cases[] = {
		{ "f __x64_sys_fsync jbd2_log_wait_commit", "fsync", WAKER_OUTSIDE, false, false },
		{ "f __arm64_sys_fdatasync io_schedule", "fsync", WAKER_INTERRUPT, false, false },
		{ "f filemap_read exc_page_fault io_schedule", "page fault", WAKER_NONE, false,
		  false },
		{ "f pipe_write __mutex_lock.constprop.0", "kernel lock", WAKER_TASK, false,
		  false },
		{ "poll __x64_sys_read anon_pipe_read", "pipe", WAKER_TASK, false, false },
		{ "msgrcv do_msgrcv", "ipc", WAKER_TASK, false, false },
		{ "f do_exit exit_aio", "async io", WAKER_INTERRUPT, false, false },
		{ "f jbd2_journal_stop schedule_hrtimeout", "journal", WAKER_TIMER, false, false },
		{ "f kthread worker_thread", "kernel idle", WAKER_TASK, false, true },
		{ "f __x64_sys_ioctl", "other", WAKER_TASK, false, false },
		{ "clock_nanosleep@GLIBC_2.2.5", "sleep", WAKER_TIMER, false, false },
		{ "pthread_mutex_lock do_futex", "futex", WAKER_NONE, false, false },
		{ "pthread_cond_wait do_futex", "futex", WAKER_NONE, false, true },
		{ "pthread_cond_timedwait do_futex", "futex", WAKER_TIMER, false, true },
		{ "pthread_cond_timedwait do_futex", "futex", WAKER_TIMER, true, false },
		{ "__pthread_clockjoin_ex do_futex", "futex", WAKER_TASK, true, true },
		{ "runtime.notesleep do_futex", "futex", WAKER_TASK, false, true },
		{ "runtime.sysmon do_nanosleep", "sleep", WAKER_TIMER, false, true },
		{ "JVM_Sleep do_futex", "sleep", WAKER_TIMER, false, false },
		{ "f do_epoll_wait", "poll", WAKER_TIMER, true, true },
		{ "f do_select", "poll", WAKER_TIMER, true, false },
		{ "f do_sys_poll", "poll", WAKER_TASK, true, true },
		{ "f do_wait", "child", WAKER_TASK, true, true },
		{ "f do_wait", "child", WAKER_OUTSIDE, true, false },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct clues clues = clues_of(cases[i].stack);
		struct idle_facts facts = { .reason = reason_of_wait(clues, WAIT_SLEEP, 0),
					    .marks = clues.marks,
					    .waker_kind = cases[i].waker,
					    .main_thread = cases[i].main_thread };

		assert_string_equal(reason_name(facts.reason), cases[i].reason);
		if (wait_is_idle(&facts) != cases[i].idle)
			fail_msg("case %zu: %s", i, cases[i].stack);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(old_perf_sums_waits_at_a_made_up_time),
		cmocka_unit_test(new_perf_has_its_fields_in_raw),
		cmocka_unit_test(switches_joined_with_running_time_are_no_waits),
		cmocka_unit_test(reasons_and_idleness_follow_the_manual),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
