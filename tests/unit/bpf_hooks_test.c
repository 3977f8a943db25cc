/* The hooks, in orders that a real kernel gives only now and then. Each test runs in both forms. */
#include "made_up_kernel.h"

#include <stdio.h>

#define US 1000ULL
#define MS (1000 * US)
/* More than there are seats, so that two want the same. */
#define TASK_COUNT (WIRE_SEATS + 8)

static bool typed;
static struct made_up_task *tasks;
static struct task_struct *idle, *tenant, *alice, *bob;

static struct task_struct *make_task(int id, const char *name)
{
	struct made_up_task *new = &tasks[id];
	__u64 *regs = new->kernel_stack + KERNEL_STACK_WORDS;

	*new = (struct made_up_task){ .task = { .stack = new->kernel_stack,
						.se.cfs_rq = &kept.queue,
						.mm = &new->mm,
						.pid = id,
						.group_leader = &new->task,
						.thread_pid = &new->pid,
						.signal = &new->signal },
				      .pid.numbers = { { .nr = id } },
				      .mm = { .end_code = 1,
					      .start_stack = (uintptr_t)(new->user_stack +
									 USER_STACK_WORDS) } };
	snprintf(new->task.comm, sizeof(new->task.comm), "%s", name);
	regs[REG_SP] = (uintptr_t) new->user_stack;
	return &new->task;
}

static void pass(uint64_t ns)
{
	kernel.now_ns += ns;
	kernel.current->se.sum_exec_runtime += kernel.current == idle ? 0 : ns;
}

enum skipped {
	SKIP_NONE,
	SKIP_SWITCH,
	SKIP_RESUME
};

static void switch_skipping(enum skipped skipped, struct task_struct *next, unsigned state)
{
	struct task_struct *prev = kernel.current;

	prev->__state = state;
	if (skipped != SKIP_SWITCH)
		on_switch(typed, false, prev->stack, !state, prev, next);
	next->se.prev_sum_exec_runtime = next->se.sum_exec_runtime;
	next->__state = 0;
	kernel.current = next;
	if (skipped != SKIP_RESUME)
		on_resume(typed, next->stack, true);
}

static void sleep_for(struct task_struct *next)
{
	switch_skipping(SKIP_NONE, next, TASK_INTERRUPTIBLE);
}

static void yield_to(struct task_struct *next)
{
	switch_skipping(SKIP_NONE, next, 0);
}

static void exit_for(struct task_struct *next, int status)
{
	kernel.current->exit_code = status;
	kernel.current->exit_state = 1;
	switch_skipping(SKIP_NONE, next, TASK_DEAD);
}

static void wake(struct task_struct *task)
{
	on_waking(typed, kernel.current->stack, task);
	task->__state = 0;
}

static void wake_from_interrupt(struct task_struct *task)
{
	on_waking(typed, &kernel, task);
	task->__state = 0;
}

static struct task_struct *fork_task(int id, const char *name)
{
	struct task_struct *task = make_task(id, name);

	on_new_task(typed, task);
	return task;
}

/* The current task sleeps, while the CPU idles, until the tenant wakes it. */
static void nap(uint64_t ns)
{
	struct task_struct *sleeper = kernel.current;

	sleep_for(idle);
	pass(ns);
	yield_to(tenant);
	wake(sleeper);
	sleep_for(sleeper);
	pass(1);
}

static void forget_written(void)
{
	free(kept.written);
	kept.written = NULL;
	kept.count = 0;
}

/* Alice runs, and Bob has just gone to sleep. Both are followed, and the tenant is not. */
static int set_up(void **state)
{
	typed = *state != NULL;
	tasks = aligned_alloc(STRUCT_ALIGNMENT, TASK_COUNT * sizeof(*tasks));
	memset(&kept, 0, sizeof(kept));
	kept.queue.rq = &kept.rq;
	memset(seats, 0, sizeof(seats));
	settings = (struct wire_settings){ .threshold_ns = MS,
					   .max_dump_size = WIRE_MAX_DUMP_SIZE,
					   .states = ~0U };
	loss = (struct wire_loss){ 0 };
	sampling = (struct wire_sampling){ 0 };
	regs_offset = KERNEL_STACK_WORDS * sizeof(__u64);
	started_ns = kernel.now_ns = 1000 * MS;
	stopped_ns = kernel.ring_is_full = 0;
	kernel.random = 1;

	idle = make_task(0, "swapper/0");
	tenant = make_task(1, "tenant");
	kernel.current = bob = make_task(3, "bob");
	thread_adopt(typed, bob, 0, 0);
	alice = fork_task(2, "alice");
	sleep_for(alice);
	forget_written();
	return 0;
}

static int tear_down(UNUSED void **state)
{
	forget_written();
	free(tasks);
	return 0;
}

#define FOR_EACH_WRITTEN(written, of_kind, task)                        \
	for (const struct written *written = kept.written;              \
	     written && written < kept.written + kept.count; written++) \
		if (written->record.kind == (of_kind) && (int)written->record.tid == (task)->pid)

static size_t count_of(enum wire_kind kind, const struct task_struct *task)
{
	size_t count = 0;

	FOR_EACH_WRITTEN(written, kind, task)
	count++;
	return count;
}

static const struct written *last_of(enum wire_kind kind, const struct task_struct *task)
{
	static const struct written none;
	const struct written *last = &none;

	FOR_EACH_WRITTEN(written, kind, task)
	last = written;
	assert_ptr_not_equal(last, &none);
	return last;
}

static const struct wire_wait *last_wait_of(const struct task_struct *task)
{
	return &last_of(WIRE_WAIT, task)->record.wait;
}

static const struct wire_wait *listed_wait_of(struct task_struct *task)
{
	listing_scope = (struct wire_scope){ 1, kernel.now_ns, false };
	assert_true(list_thread(typed, task));
	return &listed.thread.record.wait;
}

/* So that chance writes none of its short waits. */
static void put_off_sampling(struct task_struct *task)
{
	thread_find(typed, task)->strata.until_point_ns = 100000 * MS;
}

static void a_wait_has_its_times_and_its_waker(UNUSED void **state)
{
	uint64_t begin_ns = kernel.now_ns;

	pass(5 * MS);
	wake(bob);
	pass(2 * MS);
	yield_to(bob);

	const struct wire_wait *wait = last_wait_of(bob);
	assert_int_equal(wait->begin_ns, begin_ns);
	assert_int_equal(wait->woken_ns, begin_ns + 5 * MS);
	assert_int_equal(wait->period_ns, 7 * MS);
	assert_int_equal(wait->runqueue_ns, 2 * MS);
	assert_int_equal(wait->state, WIRE_SLEEP);
	assert_int_equal(wait->flags, 0);
	assert_int_equal(wait->waker.tid, alice->pid);
	assert_int_equal(wait->waker.flags, WIRE_WAKER_KNOWN | WIRE_WAKER_RECORDED);
	assert_int_equal(wait->waker.id, last_of(WIRE_WAKER, bob)->record.waker.id);
}

static void wake_from_another_cpu(struct task_struct *task)
{
	kernel.current = tenant;
	wake(task);
	kernel.current = task;
	pass(US);
}

static void a_wake_before_the_switch_leaves_only_run_queue(UNUSED void **state)
{
	wake_from_another_cpu(alice);
	sleep_for(idle);
	alice->__state = TASK_WAKING;
	pass(3 * MS);
	assert_int_equal(listed_wait_of(alice)->runqueue_ns, 3 * MS);
	yield_to(alice);
	assert_int_equal(last_wait_of(alice)->runqueue_ns, 3 * MS);
	assert_int_equal(last_wait_of(alice)->waker.tid, tenant->pid);
}

static void a_wake_that_led_to_no_switch_is_not_the_next_waits(UNUSED void **state)
{
	wake_from_another_cpu(alice);
	sleep_for(idle);
	pass(900 * MS);

	const struct wire_wait *open = listed_wait_of(alice);
	assert_int_equal(open->period_ns, 900 * MS);
	assert_int_equal(open->woken_ns, 0);
	assert_int_equal(open->runqueue_ns, 0);
	assert_int_equal(open->waker.flags, 0);

	wake_from_interrupt(alice);
	pass(MS);
	yield_to(alice);
	assert_int_equal(last_wait_of(alice)->period_ns, 901 * MS);
	assert_int_equal(last_wait_of(alice)->runqueue_ns, MS);
}

static void a_preempted_task_has_no_waker(UNUSED void **state)
{
	yield_to(tenant);
	pass(MS);
	wake(alice); /* it had been about to sleep */
	pass(MS);
	yield_to(alice);
	assert_int_equal(last_wait_of(alice)->state, WIRE_PREEMPTED);
	assert_int_equal(last_wait_of(alice)->runqueue_ns, 2 * MS);
	assert_int_equal(last_wait_of(alice)->waker.flags, 0);
}

static void an_interrupts_wake_is_told_from_a_tasks(UNUSED void **state)
{
	alice->flags = PF_EXITING;
	pass(2 * MS);
	wake_from_interrupt(bob);
	yield_to(bob);
	assert_true(last_wait_of(bob)->waker.flags & WIRE_WAKER_IN_INTERRUPT);
	assert_int_equal(last_wait_of(bob)->flags, 0);

	sleep_for(idle);
	pass(2 * MS);
	wake(bob); /* as a soft interrupt does in a polling idle loop */
	yield_to(bob);
	assert_true(last_wait_of(bob)->waker.flags & WIRE_WAKER_IN_INTERRUPT);
}

static void an_exec_that_no_hook_saw_is_counted_once(UNUSED void **state)
{
	struct task_struct *child = make_task(9, "child");

	child->self_exec_id = 5;
	on_new_task(typed, child);
	yield_to(child);
	exit_for(bob, 0);
	assert_int_equal(loss.execs, 0);

	bob->self_exec_id++;
	exit_for(idle, 0);
	assert_int_equal(loss.execs, 1);
}

static void a_missed_hook_is_a_loss_and_spoils_no_other_wait(UNUSED void **state)
{
	pass(4 * MS);
	wake(bob);
	switch_skipping(SKIP_RESUME, bob, 0);
	pass(MS);
	nap(2 * MS);
	assert_int_equal(loss.samples, 1);
	assert_int_equal(loss.ns, 5 * MS);
	assert_int_equal(count_of(WIRE_WAIT, bob), 1);
	assert_int_equal(last_wait_of(bob)->period_ns, 2 * MS);

	switch_skipping(SKIP_SWITCH, idle, TASK_INTERRUPTIBLE);
	pass(7 * MS);
	yield_to(bob);
	assert_int_equal(loss.samples, 2);
	assert_int_equal(count_of(WIRE_WAIT, bob), 1);
}

static void a_full_ring_loses_the_time_and_says_so(UNUSED void **state)
{
	kernel.ring_is_full = true;
	nap(6 * MS);
	assert_int_equal(loss.samples, 1);
	assert_int_equal(loss.ns, 6 * MS);
	exit_for(idle, 0);
	assert_int_equal(loss.facts, 1);
}

static void a_listing_in_mid_wait_changes_nothing(UNUSED void **state)
{
	uint64_t begin_ns = kernel.now_ns;

	pass(10 * MS);
	assert_int_equal(listed_wait_of(bob)->begin_ns, begin_ns);
	assert_false(list_thread(typed, alice));
	assert_false(list_thread(typed, tenant));
	listing_scope.from_ns = begin_ns + 1;
	assert_false(list_thread(typed, bob));

	wake(bob);
	pass(MS);
	assert_int_equal(listed_wait_of(bob)->runqueue_ns, MS);
	yield_to(bob);
	assert_int_equal(last_wait_of(bob)->period_ns, 11 * MS);
}

static void the_stop_clips_a_wait_and_totals_are_given_once(UNUSED void **state)
{
	pass(300 * US);
	stopped_ns = kernel.now_ns;
	pass(MS);
	wake(bob);
	yield_to(bob);
	assert_int_equal(last_wait_of(bob)->period_ns, 300 * US);
	assert_int_equal(last_wait_of(bob)->flags, WIRE_CLIPPED_END);
	assert_int_equal(last_wait_of(bob)->woken_ns, 0);

	listing_scope = (struct wire_scope){ 1, stopped_ns, true };
	assert_true(list_thread(typed, bob));
	assert_int_equal(listed.thread.totals.off_cpu_ns, 300 * US);
	exit_for(alice, 0);
	assert_int_equal(count_of(WIRE_TOTALS, bob), 0);
	assert_int_equal(count_of(WIRE_WAIT, alice), 0);
	assert_int_equal(loss.samples, 0);
}

static void tasks_that_want_one_seat_are_kept_apart(UNUSED void **state)
{
	int first_of[WIRE_SEATS] = { 0 }, id = 4;

	for (; !first_of[seat_index(&tasks[id].task)]; id++)
		if (!seats[seat_index(&tasks[id].task)].tasks)
			first_of[seat_index(&tasks[id].task)] = id;

	struct task_struct *sitter = fork_task(first_of[seat_index(&tasks[id].task)], "sitter");
	assert_null(thread_find(typed, make_task(id, "unfollowed")));
	pass(MS);

	struct task_struct *latecomer = fork_task(id, "latecomer");
	pass(MS);
	yield_to(sitter);
	pass(MS);
	exit_for(latecomer, 0);
	assert_int_equal(last_wait_of(sitter)->period_ns, 2 * MS);
	assert_int_equal(last_wait_of(latecomer)->period_ns, 2 * MS);
	assert_int_equal(last_wait_of(latecomer)->flags, WIRE_FIRST_RUN);
	assert_int_equal(last_wait_of(latecomer)->waker.tid, alice->pid);
	assert_null(thread_find(typed, sitter));

	/* A preempted zombie leaves the CPU twice, but gives up its place only once. */
	fork_task(sitter->pid, "heir");
	latecomer->exit_state = 1;
	yield_to(alice);
	yield_to(latecomer);
	exit_for(alice, 0);
	assert_int_equal(seats[seat_index(sitter)].tasks, 1);
	assert_non_null(thread_find(typed, sitter));
}

static void a_task_at_a_dead_ones_address_is_not_taken_for_it(UNUSED void **state)
{
	struct task_struct *child = fork_task(4, "child");

	yield_to(child);
	switch_skipping(SKIP_SWITCH, tenant, TASK_DEAD);
	on_new_task(typed, child);
	assert_null(thread_find(typed, child));
}

static void wake_twenty(bool from_two_sites)
{
	struct task_struct *sleepers[20];

	for (int i = 0; i < 20; i++) {
		yield_to(sleepers[i] = fork_task(4 + i, "sleeper"));
		sleep_for(alice);
	}
	pass(2 * MS);
	forget_written();
	for (int i = 0; i < 20; i++) {
		made_up(alice)->user_stack[5] = from_two_sites ? i % 2 : 0; /* a return address */
		wake(sleepers[i]);
		assert_int_not_equal(thread_find(typed, sleepers[i])->waker.id, 0);
		pass(US);
	}
}

static void a_broadcast_shares_its_stack(UNUSED void **state)
{
	wake_twenty(false);
	assert_int_equal(kept.count, WAKES_BEFORE_SHARING);
}

static void wakes_from_two_call_sites_share_none(UNUSED void **state)
{
	wake_twenty(true);
	assert_int_equal(kept.count, 20);
}

static void a_wait_that_an_exit_ends_is_exact_however_short(UNUSED void **state)
{
	put_off_sampling(bob);
	pass(10 * US);
	alice->flags = PF_EXITING;
	wake(bob);
	exit_for(bob, 3 << 8);
	assert_int_equal(last_wait_of(bob)->flags, WIRE_WAKER_EXITING);
	assert_int_equal(last_wait_of(bob)->period_ns, 10 * US);
	assert_int_equal(last_of(WIRE_TOTALS, alice)->exit.status, 3 << 8);
	assert_int_equal(last_of(WIRE_TOTALS, alice)->exit.ending, WIRE_ENDED_PROCESS);
}

static void the_wait_after_a_long_time_out_is_exact(UNUSED void **state)
{
	put_off_sampling(bob);
	pass(500 * MS);
	wake_from_interrupt(bob);
	yield_to(bob);
	nap(20 * US);
	nap(30 * US);
	assert_int_equal(last_wait_of(bob)->period_ns, 20 * US);
	assert_int_not_equal(last_wait_of(bob)->waker.id, 0);
}

static void an_exit_tells_of_a_last_wait_that_was_not_written(UNUSED void **state)
{
	put_off_sampling(alice);
	nap(50 * US);
	yield_to(tenant);
	pass(US);
	yield_to(alice);
	alice->exit_state = 1; /* a zombie may be reaped before it runs again */
	yield_to(tenant);

	const struct wire_last_wait *last = &last_of(WIRE_TOTALS, alice)->exit.last_wait;
	assert_int_equal(count_of(WIRE_WAIT, alice), 0);
	assert_int_equal(last->end_ns - last->begin_ns, 50 * US);
	assert_int_equal(last->waker_tid, tenant->pid);
	assert_int_equal(last_of(WIRE_TOTALS, alice)->record.totals.waits, 2);
}

static void only_signals_that_end_a_process_are_told_of(UNUSED void **state)
{
	const int term = 15, child = 17, user = 10;

	on_signal(typed, alice->stack, child, bob, TRACE_SIGNAL_DELIVERED);
	on_signal(typed, alice->stack, user, bob, TRACE_SIGNAL_DELIVERED);
	on_signal(typed, alice->stack, term, tenant, TRACE_SIGNAL_DELIVERED);
	assert_int_equal(kept.count, 0);

	on_signal(typed, alice->stack, term, bob, TRACE_SIGNAL_DELIVERED);
	on_signal(typed, alice->stack, term, bob, TRACE_SIGNAL_DELIVERED);
	assert_int_equal(kept.count, 1);
	assert_int_equal(last_of(WIRE_KILL, bob)->record.kill.sender.tid, alice->pid);

	*bob->signal =
		(struct signal_struct){ .flags = SIGNAL_GROUP_EXIT, .group_exit_code = user };
	on_signal(typed, alice->stack, user, bob, TRACE_SIGNAL_DELIVERED);
	assert_int_equal(last_of(WIRE_KILL, bob)->record.kill.signal, user);
}

static void the_rate_is_capped_and_the_time_is_kept(UNUSED void **state)
{
	uint64_t written_ns = 0;

	settings.ns_per_sample = 10 * MS;
	for (int i = 0; i < 200000; i++)
		nap(100 * US);
	FOR_EACH_WRITTEN(written, WIRE_WAIT, alice)
	written_ns += written->record.wait.period_ns;
	/* 2,000 in those 20 s, and those of the four windows in which the threshold rose. */
	assert_in_range(kept.count, 1900, 2000 + 5 * RATE_WINDOW_SAMPLES);
	assert_in_range(written_ns, 20000 * MS - sampling.threshold_ns,
			20000 * MS + sampling.threshold_ns);
}

static void a_stall_is_exact_under_a_raised_threshold(UNUSED void **state)
{
	thread_find(typed, alice)->strata.threshold_ns = 100 * MS;
	put_off_sampling(alice);
	for (int i = 0; i < 10; i++)
		nap(5 * MS);
	forget_written();
	for (int i = 0; i < 400; i++)
		nap(i % 200 == 100 ? 25 * MS : 5 * MS);
	assert_int_equal(count_of(WIRE_WAIT, alice), 2);
	assert_int_equal(count_of(WIRE_WAKER, alice), 2);
	assert_int_equal(last_wait_of(alice)->period_ns, 25 * MS);
	assert_int_equal(last_wait_of(alice)->flags, 0);
	assert_int_equal(sampling.threshold_ns, 100 * MS);
	assert_int_equal(sampling.longest_unwritten_ns, 5 * MS);
}

static size_t count_taken(unsigned flags)
{
	size_t count = 0;

	FOR_EACH_WRITTEN(written, WIRE_WAIT, alice)
	count += written->taker.flags == flags;
	return count;
}

static void the_cpus_takers_share_a_wait_by_their_time(UNUSED void **state)
{
	struct task_struct *worker = make_task(4, "kworker");

	worker->flags = PF_KTHREAD;
	for (int i = 0; i < 1000; i++) {
		yield_to(tenant);
		pass(6 * MS);
		yield_to(bob);
		pass(2 * MS);
		kernel.now_ns += 2 * MS;
		kept.rq.prev_steal_time_rq += 2 * MS;
		yield_to(worker); /* the last to have it, but only for a moment */
		pass(20 * US);
		sleep_for(alice);
		pass(MS);
	}
	assert_in_range(count_taken(WIRE_WAKER_KNOWN), 590, 610);
	assert_in_range(count_taken(WIRE_WAKER_KNOWN | WIRE_WAKER_RECORDED), 170, 230);
	assert_in_range(count_taken(WIRE_WAKER_HYPERVISOR), 170, 230);
	assert_in_range(count_taken(WIRE_WAKER_KNOWN | WIRE_WAKER_KERNEL_THREAD), 0, 5);
}

static void an_idle_cpu_is_taken_by_nobody(UNUSED void **state)
{
	sleep_for(tenant);
	pass(5 * MS);
	sleep_for(idle);
	wake(alice);
	pass(MS);
	yield_to(alice);
	assert_int_equal(last_wait_of(alice)->runqueue_ns, MS);
	assert_int_equal(last_of(WIRE_WAIT, alice)->taker.flags, 0);
}

static void an_outsider_is_not_taken_for_the_one_before(UNUSED void **state)
{
	nap(2 * MS);
	nap(2 * MS);
	assert_int_equal(last_wait_of(alice)->waker.tid, 1);

	tenant->pid = made_up(tenant)->pid.numbers[0].nr = 77; /* a new task at that address */
	nap(2 * MS);
	assert_int_equal(last_wait_of(alice)->waker.tid, 77);

	wake(bob);
	sleep_for(bob);
	pass(2 * MS);
	wake(alice);
	sleep_for(alice);
	assert_int_equal(last_wait_of(alice)->waker.tid, bob->pid);
	nap(2 * MS);
	assert_int_equal(last_wait_of(alice)->waker.tid, 77);
}

/* Alice runs for a while, and is preempted with this many words on her stack. */
static bool preemption_has_user_stack(uint64_t running_ns, size_t words)
{
	struct made_up_task *task = made_up(alice);

	task->kernel_stack[KERNEL_STACK_WORDS + REG_SP] =
		(uintptr_t)(task->user_stack + USER_STACK_WORDS - words);
	pass(running_ns);
	yield_to(tenant);
	pass(3 * MS);
	yield_to(alice);
	assert_int_equal(last_wait_of(alice)->period_ns, 3 * MS);
	return last_of(WIRE_WAIT, alice)->record.regs_size;
}

static void a_preemption_has_a_stack_in_a_loop_and_now_and_then(UNUSED void **state)
{
	settings.spares_preemptions = true;
	user_regs_of(alice)->orig_ax = -1UL;
	assert_false(preemption_has_user_stack(MS, 10));
	assert_false(preemption_has_user_stack(MS, 100));
	assert_true(preemption_has_user_stack(MS, 100));
	assert_true(preemption_has_user_stack(MS, 90));
	assert_false(preemption_has_user_stack(MS, 10));
	assert_true(preemption_has_user_stack(70 * MS, 100));
	assert_false(preemption_has_user_stack(MS, 10));

	nap(2 * MS);
	assert_true(last_of(WIRE_WAIT, alice)->record.regs_size);
	settings.spares_preemptions = false;
	assert_true(preemption_has_user_stack(MS, 100));
}

static void a_preemption_in_a_system_call_has_a_stack(UNUSED void **state)
{
	settings.spares_preemptions = true;
	user_regs_of(alice)->orig_ax = 0; /* read */
	assert_true(preemption_has_user_stack(MS, 10));
	assert_true(preemption_has_user_stack(MS, 100));
}

#define IN_BOTH_FORMS(test)                                      \
	{ #test ", plain", test, set_up, tear_down, NULL },      \
	{                                                        \
#test ", typed", test, set_up, tear_down, &typed \
	}

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_BOTH_FORMS(a_wait_has_its_times_and_its_waker),
		IN_BOTH_FORMS(a_wake_before_the_switch_leaves_only_run_queue),
		IN_BOTH_FORMS(a_wake_that_led_to_no_switch_is_not_the_next_waits),
		IN_BOTH_FORMS(a_preempted_task_has_no_waker),
		IN_BOTH_FORMS(an_interrupts_wake_is_told_from_a_tasks),
		IN_BOTH_FORMS(a_missed_hook_is_a_loss_and_spoils_no_other_wait),
		IN_BOTH_FORMS(an_exec_that_no_hook_saw_is_counted_once),
		IN_BOTH_FORMS(a_full_ring_loses_the_time_and_says_so),
		IN_BOTH_FORMS(a_listing_in_mid_wait_changes_nothing),
		IN_BOTH_FORMS(the_stop_clips_a_wait_and_totals_are_given_once),
		IN_BOTH_FORMS(tasks_that_want_one_seat_are_kept_apart),
		IN_BOTH_FORMS(a_task_at_a_dead_ones_address_is_not_taken_for_it),
		IN_BOTH_FORMS(a_broadcast_shares_its_stack),
		IN_BOTH_FORMS(wakes_from_two_call_sites_share_none),
		IN_BOTH_FORMS(a_wait_that_an_exit_ends_is_exact_however_short),
		IN_BOTH_FORMS(the_wait_after_a_long_time_out_is_exact),
		IN_BOTH_FORMS(an_exit_tells_of_a_last_wait_that_was_not_written),
		IN_BOTH_FORMS(only_signals_that_end_a_process_are_told_of),
		IN_BOTH_FORMS(the_rate_is_capped_and_the_time_is_kept),
		IN_BOTH_FORMS(a_stall_is_exact_under_a_raised_threshold),
		IN_BOTH_FORMS(the_cpus_takers_share_a_wait_by_their_time),
		IN_BOTH_FORMS(an_idle_cpu_is_taken_by_nobody),
		IN_BOTH_FORMS(an_outsider_is_not_taken_for_the_one_before),
		IN_BOTH_FORMS(a_preemption_has_a_stack_in_a_loop_and_now_and_then),
		IN_BOTH_FORMS(a_preemption_in_a_system_call_has_a_stack),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
