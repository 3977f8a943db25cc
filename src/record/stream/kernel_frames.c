#include "record/stream/kernel_frames.h"

#include <fnmatch.h>

#define MAX_TRACER_FRAMES 16

enum role {
	ROLE_NONE,
	ROLE_SCHEDULER,
	ROLE_WAKE,
	ROLE_TIMER,
	ROLE_DISK,
	ROLE_NETWORK,
	ROLE_INTERRUPT,
	/* The task does it itself, though an interrupt may be at the root of its stack. */
	ROLE_OWN_WORK,
};

/* What a function's name says. */
struct meaning {
	enum role role;
	struct clues clues;
};

static const struct {
	enum role role;
	const char *patterns[16];
} roles[] = {
	{ ROLE_SCHEDULER,
	  { "__schedule", "schedule", "schedule_tail", "preempt_schedule*", "__cond_resched",
	    "ret_from_fork*" } },
	{ ROLE_WAKE, { "try_to_wake_up*" } },
	{ ROLE_TIMER,
	  { "hrtimer_wakeup", "process_timeout", "__hrtimer_run_queues", "hrtimer_interrupt",
	    "call_timer_fn", "run_timer_softirq", "*run_posix_cpu_timers" } },
	{ ROLE_DISK,
	  { "bio_endio", "blk_update_request", "blk_mq_*", "blk_complete_reqs",
	    "blk_done_softirq" } },
	{ ROLE_NETWORK, { "net_rx_action" } },
	{ ROLE_INTERRUPT,
	  { "*sysvec_*", "*common_interrupt", "*irq_exit_rcu", "irq_exit", "handle_irq_event*",
	    "gic_handle_irq", "el[01]_interrupt", "el[01]*_irq*", "run_ksoftirqd",
	    /* The idle task does nothing of its own accord. */
	    "do_idle", "cpu_startup_entry" } },
	{ ROLE_OWN_WORK,
	  { "__local_bh_enable_ip", "*exit_to_user_mode*", "irqentry_exit*", "do_notify_resume",
	    "get_signal", "task_work_run", "do_exit" } },
};

static enum role role_by_name(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(roles); i++)
		for (const char *const *pattern = roles[i].patterns; *pattern; pattern++)
			if (fnmatch(*pattern, name, 0) == 0)
				return roles[i].role;
	return ROLE_NONE;
}

static bool has_names(struct kernel_frames *known)
{
	/* The recorder has warned already, where the kernel hides its addresses. */
	if (!TAKE_LEAVING(known->asked, true))
		error_free(
			running_kernel_symbols(locator_kernel(known->locator), &known->kallsyms));
	return known->kallsyms;
}

static struct meaning meaning_of(struct kernel_frames *known, uint64_t return_address)
{
	bool is_new = true;
	struct meaning *kept = table_intern(&known->meanings, &return_address,
					    sizeof(return_address), sizeof(*kept), &is_new);
	if (kept && !is_new)
		return *kept;

	const char *name = kallsyms_name(known->kallsyms, return_address - 1);
	struct meaning meaning = { 0 };
	if (name)
		meaning = (struct meaning){ role_by_name(name), clues_of_function(name, true) };
	if (kept)
		*kept = meaning;
	return meaning;
}

size_t kernel_frames_of_tracer(struct kernel_frames *known, const uint64_t *frames, size_t count)
{
	for (size_t i = 0; i < MIN(count, MAX_TRACER_FRAMES) && has_names(known); i++) {
		enum role role = meaning_of(known, frames[i]).role;

		if (role == ROLE_SCHEDULER || role == ROLE_WAKE)
			return i;
	}
	return 0;
}

enum wake_source kernel_frames_wake_source(struct kernel_frames *known, const uint64_t *frames,
					   size_t count)
{
	enum wake_source device = WAKE_INTERRUPT;

	if (!count || !has_names(known))
		return WAKE_UNKNOWN;
	for (size_t i = 0; i < count; i++) {
		switch (meaning_of(known, frames[i]).role) {
		case ROLE_TIMER:
			return WAKE_TIMER;
		case ROLE_DISK:
			device = WAKE_DISK;
			break;
		case ROLE_NETWORK:
			device = WAKE_NETWORK;
			break;
		case ROLE_INTERRUPT:
			return device;
		case ROLE_OWN_WORK: /* a send on loopback delivers its own packet, for one */
		case ROLE_SCHEDULER:
			return WAKE_TASK;
		default:
			break;
		}
	}
	return WAKE_TASK;
}

struct clues kernel_frames_clues(struct kernel_frames *known, const uint64_t *frames, size_t count)
{
	struct clues sum = { 0 };

	for (size_t i = kernel_frames_of_tracer(known, frames, count); i < count && known->kallsyms;
	     i++)
		clues_add(&sum, meaning_of(known, frames[i]).clues);
	return sum;
}

void kernel_frames_release(struct kernel_frames *known)
{
	kallsyms_free(known->kallsyms);
	table_release(&known->meanings);
}
