#include "record/stream/open_waits.h"

#include "record/stream/live_record.h"

struct found_thread {
	struct wire_listing listing;
	size_t range; /* of its stack */
	size_t sections_place;
	bool still_waits;
};

struct reported_wait {
	uint64_t begin_ns, until_ns;
	uint64_t seen_ns; /* when it was last found open */
};

static struct reported_wait *find_reported(const struct open_waits *waits,
					   const struct wire_record *wire)
{
	struct reported_wait *reported =
		table_find(&waits->reported, &wire->tid, sizeof(wire->tid));

	return reported && reported->begin_ns == wire->wait.begin_ns ? reported : NULL;
}

static bool is_open(const struct open_waits *waits, const struct wire_listing *thread)
{
	const struct reported_wait *reported = find_reported(waits, &thread->record);
	uint64_t begin_ns = thread->record.wait.begin_ns, least_ns = 0;

	if (waits->scope == OPEN_EXACT)
		least_ns = thread->threshold_ns;
	else if (waits->scope == OPEN_LONG)
		least_ns = MAX(reported ? 2 * (reported->until_ns - begin_ns) : 0,
			       MAX(LONG_WAIT_NS, thread->threshold_ns));
	return begin_ns && begin_ns < waits->time_ns && waits->time_ns - begin_ns >= least_ns;
}

static struct error *note_thread(void *context, const struct wire_listing *thread)
{
	struct open_waits *waits = context;
	struct reported_wait *reported = find_reported(waits, &thread->record);
	uint32_t tid = thread->record.tid;

	if (reported)
		reported->seen_ns = waits->time_ns;
	if (waits->scope != OPEN_ALL && !is_open(waits, thread))
		return NULL;

	struct found_thread *found =
		table_intern(&waits->found, &tid, sizeof(tid), sizeof(*found), NULL);
	if (!found)
		return error_no_memory();
	found->listing = *thread;
	found->range = waits->stacks.ranges.count;
	found->sections_place = waits->sections.size;
	buffer_put(&waits->sections, thread + 1, thread->record.sections_size);
	TRY(buffer_check(&waits->sections));
	if (is_open(waits, thread) &&
	    !ARRAY_PUSH(
		    waits->stacks.ranges,
		    (struct remote_range){ .tid = tid,
					   .address = thread->stack_address,
					   .size = MIN(thread->stack_size, waits->max_dump_size) }))
		return error_no_memory();
	return NULL;
}

/* One that ran meanwhile has had its wait written by the BPF program. */
static struct error *confirm_thread(void *context, const struct wire_listing *thread)
{
	const struct open_waits *waits = context;
	struct found_thread *found =
		table_find(&waits->found, &thread->record.tid, sizeof(thread->record.tid));

	if (found && is_open(waits, thread))
		found->still_waits =
			found->listing.record.wait.begin_ns == thread->record.wait.begin_ns;
	return NULL;
}

struct error *open_waits_find(struct open_waits *waits, uint64_t time_ns, enum open_scope scope)
{
	waits->previous_time_ns = waits->time_ns;
	waits->time_ns = time_ns;
	waits->scope = scope;
	struct wire_scope listed = { 1, time_ns, scope == OPEN_ALL };

	TRY(tracer_list(waits->tracer, listed, note_thread, waits));
	if (!waits->stacks.ranges.count)
		return NULL;
	TRY(remote_read_run(&waits->stacks));
	if (waits->stacks.os_code && !waits->warned) {
		log_warning(waits->log, "some waits that are still open have cut stacks: %s%s",
			    strerror(waits->stacks.os_code),
			    waits->stacks.os_code == EPERM ? "; add CAP_SYS_PTRACE" : "");
		waits->warned = true;
	}
	return tracer_list(waits->tracer, listed, confirm_thread, waits);
}

static void end_wait_at(struct wire_record *wire, uint64_t time_ns)
{
	struct wire_wait *wait = &wire->wait;

	wire->time_ns = time_ns;
	wait->flags |= WIRE_CLIPPED_END;
	wait->period_ns = time_ns - wait->begin_ns;
	if (wait->woken_ns > time_ns) {
		wait->woken_ns = 0;
		wait->waker.flags = 0;
	}
	wait->runqueue_ns = wait->woken_ns ? time_ns - wait->woken_ns : 0;
}

bool open_waits_clip(const struct open_waits *waits, struct wire_record *wire)
{
	const struct reported_wait *reported = find_reported(waits, wire);
	struct wire_wait *wait = &wire->wait;

	if (!reported)
		return true;
	if (wire->time_ns <= reported->until_ns)
		return false;
	wait->flags |= WIRE_CLIPPED_BEGIN;
	wait->begin_ns = reported->until_ns;
	wait->period_ns = wire->time_ns - wait->begin_ns;
	wait->runqueue_ns = MIN(wait->runqueue_ns, wait->period_ns);
	if (wait->woken_ns)
		wait->woken_ns = MAX(wait->woken_ns, wait->begin_ns);
	return true;
}

static struct error *pass_wait(struct open_waits *waits, const struct found_thread *found,
			       struct buffer *scratch, struct tool *chain)
{
	const struct remote_range *stack = &waits->stacks.ranges.items[found->range];
	struct wire_record wire = found->listing.record;
	bool has_rest = open_waits_clip(waits, &wire);
	struct reported_wait *reported = table_intern(&waits->reported, &wire.tid, sizeof(wire.tid),
						      sizeof(*reported), NULL);

	if (!reported)
		return error_no_memory();
	*reported = (struct reported_wait){ found->listing.record.wait.begin_ns, wire.time_ns,
					    wire.time_ns };

	wire.dump_size = stack->size;
	buffer_clear(scratch);
	buffer_put(scratch, &wire, sizeof(wire));
	buffer_put(scratch, found->listing.kernel_frames, wire.kernel_size);
	buffer_put(scratch, found->listing.regs, wire.regs_size);
	if (wire.sections_size)
		buffer_put(scratch, waits->sections.data + found->sections_place,
			   wire.sections_size);
	if (stack->size)
		buffer_put(scratch, waits->stacks.bytes.data + stack->place, stack->size);
	TRY(buffer_check(scratch));
	return has_rest ? pass_wire(chain, (const void *)scratch->data) : NULL;
}

struct error *open_waits_pass(struct open_waits *waits, struct tool *chain)
{
	AUTO_BUFFER struct buffer scratch = { 0 };

	TABLE_FOR_EACH(struct found_thread, found, &waits->found) {
		if (is_open(waits, &found->listing))
			end_wait_at(&found->listing.record, waits->time_ns);
		if (found->still_waits)
			TRY(pass_wait(waits, found, &scratch, chain));
	}
	remote_read_release(&waits->stacks);
	buffer_release(&waits->sections);
	if (waits->scope != OPEN_ALL)
		table_release(&waits->found);

	/* The end of a wait that the last checkpoint saw may still be in a ring. */
	TABLE_FOR_EACH(struct reported_wait, reported, &waits->reported)
		if (reported->seen_ns < waits->previous_time_ns)
			table_remove(&waits->reported, reported);
	return NULL;
}

struct error *open_waits_pass_totals(const struct open_waits *waits, struct tool *chain)
{
	TABLE_FOR_EACH(const struct found_thread, found, &waits->found) {
		const struct wire_record *thread = &found->listing.record;
		struct wire_record wire = { .time_ns = waits->time_ns,
					    .pid = thread->pid,
					    .tid = thread->tid,
					    .kind = WIRE_TOTALS,
					    .totals = found->listing.totals };

		if (thread->wait.flags & WIRE_CLIPPED_END) {
			wire.totals.waits++;
			wire.totals.off_cpu_ns += thread->wait.period_ns;
			wire.totals.runqueue_ns += thread->wait.runqueue_ns;
		}
		TRY(pass_wire(chain, &wire));
	}
	return NULL;
}

void open_waits_release(struct open_waits *waits)
{
	table_release(&waits->found);
	table_release(&waits->reported);
	buffer_release(&waits->sections);
	remote_read_release(&waits->stacks);
}
