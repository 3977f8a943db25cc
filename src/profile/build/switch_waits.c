#include "profile/build/switch_waits.h"

#include "base/text.h"

/* prev_state's low bits, and a tracepoint's common_flags. */
#define STATE_UNINTERRUPTIBLE 0x02
#define STATE_STOPPED 0x0c
#define STATE_DEAD 0x30
#define STATE_BLOCKED 0xff
#define FLAGS_INTERRUPT 0x18

enum moment_kind {
	MOMENT_LEAVES,
	MOMENT_WOKEN,
	MOMENT_RETURNS,
};

struct switch_moment {
	uint64_t time;
	uint32_t tid;
	uint8_t kind, state;
	bool kernel_id, in_interrupt;
	/* Who leaves, or who wakes; NULL where that is no known task. */
	struct profile_thread *thread;
	const char *comm;
	const struct profile_stack *stack;
};

void switch_waits_release(struct switch_waits *waits)
{
	free(waits->moments.items);
	table_release(&waits->tids);
}

static struct error *add_moment(struct switch_waits *waits, struct switch_moment moment,
				const struct resolved_sample *who)
{
	if (who) {
		moment.thread = who->thread;
		moment.comm = who->comm;
		moment.stack = who->stack;
	}
	return !moment.tid || ARRAY_PUSH(waits->moments, moment) ? NULL : error_no_memory();
}

struct error *switch_waits_update(struct switch_waits *waits, const struct record *rec)
{
	struct tracepoint_format format;
	struct sample_id who;

	for (size_t at = 0; sched_format_next(rec, &at, &format);) {
		if (starts_with(format.text, "sched_switch\n")) {
			waits->prev_pid = tracepoint_field_find(&format, "prev_pid");
			waits->prev_state = tracepoint_field_find(&format, "prev_state");
			waits->next_pid = tracepoint_field_find(&format, "next_pid");
		} else if (starts_with(format.text, "sched_waking\n") ||
			   starts_with(format.text, "sched_wakeup\n")) {
			waits->woken_pid = tracepoint_field_find(&format, "pid");
			waits->flags = tracepoint_field_find(&format, "common_flags");
		} else if (starts_with(format.text, "sched_stat_runtime\n")) {
			waits->sees_returns = true; /* `perf sched record` watches all CPUs */
		}
	}
	if ((rec->type != PERF_RECORD_SWITCH && rec->type != PERF_RECORD_SWITCH_CPU_WIDE) ||
	    rec->misc & PERF_RECORD_MISC_SWITCH_OUT || !waits->prev_pid.size ||
	    !record_sample_id(rec, &who))
		return NULL;
	waits->sees_returns = true;
	return add_moment(
		waits,
		(struct switch_moment){ .time = who.time, .tid = who.tid, .kind = MOMENT_RETURNS },
		NULL);
}

static enum wait_state state_of(uint64_t bits)
{
	if (!(bits & STATE_BLOCKED))
		return WAIT_PREEMPTED;
	if (bits & STATE_STOPPED)
		return WAIT_STOPPED;
	return bits & STATE_UNINTERRUPTIBLE ? WAIT_UNINTERRUPTIBLE : WAIT_SLEEP;
}

struct error *switch_waits_add_switch(struct switch_waits *waits, const struct sample *sample,
				      const struct resolved_sample *who)
{
	uint64_t prev, next, state, time = sample->who.time;

	if (!tracepoint_field_read(sample, waits->prev_pid, &prev) ||
	    !tracepoint_field_read(sample, waits->next_pid, &next) ||
	    !tracepoint_field_read(sample, waits->prev_state, &state))
		return NULL;
	waits->sees_returns |= !sample->who.tid; /* only a recording of whole CPUs has that */
	TRY(add_moment(waits,
		       (struct switch_moment){ .time = time,
					       .tid = (uint32_t)next,
					       .kind = MOMENT_RETURNS,
					       .kernel_id = true },
		       NULL));
	if (!who || state & STATE_DEAD)
		return NULL;

	uint32_t kernel_id = (uint32_t)prev;
	uint32_t *tid =
		table_intern(&waits->tids, &kernel_id, sizeof(kernel_id), sizeof(*tid), NULL);
	if (!tid)
		return error_no_memory();
	*tid = who->thread->tid;
	return add_moment(waits,
			  (struct switch_moment){ .time = time,
						  .tid = who->thread->tid,
						  .kind = MOMENT_LEAVES,
						  .state = (uint8_t)state_of(state) },
			  who);
}

struct error *switch_waits_add_wake(struct switch_waits *waits, const struct sample *sample,
				    const struct resolved_sample *who)
{
	uint64_t woken, flags;

	if (!tracepoint_field_read(sample, waits->woken_pid, &woken) ||
	    !tracepoint_field_read(sample, waits->flags, &flags))
		return NULL;
	return add_moment(waits,
			  (struct switch_moment){ .time = sample->who.time,
						  .tid = (uint32_t)woken,
						  .kind = MOMENT_WOKEN,
						  .kernel_id = true,
						  .in_interrupt = flags & FLAGS_INTERRUPT },
			  flags & FLAGS_INTERRUPT ? NULL : who);
}

static int compare_moments(const void *left, const void *right)
{
	const struct switch_moment *a = left, *b = right;

	return COMPARE(a->tid, b->tid) ?: COMPARE(a->time, b->time);
}

static struct resolved_sample make_wait(const struct switch_moment *leaves,
					const struct switch_moment *woken, uint64_t end_ns)
{
	struct resolved_sample made = {
		.thread = leaves->thread,
		.comm = leaves->comm,
		.stack = leaves->stack,
		.end_ns = end_ns,
		.period_ns = end_ns - leaves->time,
		.wait = { .state = leaves->state, .begin_ns = leaves->time },
	};

	if (leaves->state == WAIT_PREEMPTED) {
		made.wait.woken_ns = leaves->time;
	} else if (woken) {
		made.wait.woken_ns = woken->time;
		made.wait.waker_kind = woken->thread	     ? WAKER_TASK
				       : woken->in_interrupt ? WAKER_INTERRUPT
							     : WAKER_OUTSIDE;
		made.waker.comm = woken->comm ?: woken->in_interrupt ? "[interrupt]" : "[unknown]";
		made.waker.thread = woken->thread;
		made.waker.stack = woken->stack;
	}
	made.wait.runqueue_ns = made.wait.woken_ns ? end_ns - made.wait.woken_ns : 0;
	return made;
}

struct error *switch_waits_finish(struct switch_waits *waits, uint64_t end_ns,
				  struct error *(*add)(void *context, struct resolved_sample *wait),
				  void *context)
{
	const struct switch_moment *leaves = NULL, *woken = NULL;

	if (!waits->sees_returns)
		return NULL;
	ARRAY_FOR_EACH(moment, waits->moments) {
		const uint32_t *tid = table_find(&waits->tids, &moment->tid, sizeof(moment->tid));

		if (moment->kernel_id)
			moment->tid = tid ? *tid : 0;
	}
	ARRAY_SORT(waits->moments, compare_moments);
	ARRAY_FOR_EACH(moment, waits->moments) {
		bool returns = moment->kind == MOMENT_RETURNS;
		bool last = moment + 1 == waits->moments.items + waits->moments.count ||
			    moment[1].tid != moment->tid;

		if (moment->kind == MOMENT_LEAVES) {
			leaves = moment; /* where a return was lost, so is that wait */
			woken = NULL;
		} else if (moment->kind == MOMENT_WOKEN) {
			woken = woken ?: moment;
		}
		if (leaves && (returns || (last && !leaves->thread->exited))) {
			struct resolved_sample wait = make_wait(
				leaves, woken, returns ? moment->time : MAX(end_ns, moment->time));

			wait.wait.flags = returns ? 0 : WAIT_CLIPPED_END;
			TRY(add(context, &wait));
		}
		if (returns || last)
			leaves = NULL;
	}
	return NULL;
}
