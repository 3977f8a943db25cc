#include "record/stream/open_waits.h"

#include "record/stream/live_record.h"

/* By then a wait's stack is copied, since swap or NUMA balancing may take its pages away. */
#define SNAPSHOT_AGE_NS (400 * NS_PER_MS)
#define FIRST_PART_AGE_NS (1200 * NS_PER_MS)
#define LATER_PARTS_AGE_NS (10 * NS_PER_S)
#define FULL_LOOK_GAP_NS (5 * NS_PER_S)
/* Beyond this, the copy of a stack that has been written is not kept for the wait's next part. */
#define KEPT_SNAPSHOTS_SIZE (16 * MIB)

struct found_thread {
	struct wire_record record;
	struct wire_totals totals;
	struct buffer rest; /* the frames, registers and sections that `record` tells of */
	bool is_due, has_ended;
};

struct reported_wait {
	uint64_t begin_ns, until_ns;
	uint64_t seen_ns; /* when it was last found open */
	bool was_cut;	  /* until_ns is a checkpoint's */
};

static const struct buffer nothing;

static struct reported_wait *find_reported(const struct open_waits *waits,
					   const struct wire_record *wire)
{
	struct reported_wait *reported =
		table_find(&waits->reported, &wire->tid, sizeof(wire->tid));

	return reported && reported->begin_ns == wire->wait.begin_ns ? reported : NULL;
}

static struct error *order_snapshot(void *context, const struct wire_listing *thread)
{
	struct open_waits *waits = context;

	return snapshots_order(&waits->snapshots, thread, waits->max_dump_size);
}

struct error *open_waits_prepare(struct open_waits *waits, uint64_t time_ns)
{
	TRY(tracer_list(waits->tracer, (struct wire_scope){ 1, time_ns, false }, order_snapshot,
			waits));
	return snapshots_poll(&waits->snapshots);
}

static struct error *keep_thread(struct open_waits *waits, const struct wire_listing *thread,
				 bool is_due)
{
	const struct wire_record *wire = &thread->record;
	struct found_thread *found =
		table_intern(&waits->found, &wire->tid, sizeof(wire->tid), sizeof(*found), NULL);

	if (!found)
		return error_no_memory();
	found->record = *wire;
	found->totals = thread->totals;
	found->is_due = is_due;
	buffer_clear(&found->rest);
	if (thread->leaf_frame) {
		buffer_u64(&found->rest, thread->leaf_frame);
		found->record.kernel_size += sizeof(thread->leaf_frame);
	}
	buffer_put(&found->rest, thread->kernel_frames, wire->kernel_size);
	buffer_put(&found->rest, thread->regs, wire->regs_size);
	buffer_put(&found->rest, thread + 1, wire->sections_size);
	return buffer_check(&found->rest);
}

static struct error *visit_long_wait(struct open_waits *waits, const struct wire_listing *thread,
				     const struct reported_wait *reported)
{
	uint64_t begin_ns = thread->record.wait.begin_ns, age_ns = waits->time_ns - begin_ns;
	uint64_t due_ns = reported ? MAX(LATER_PARTS_AGE_NS, 2 * (reported->until_ns - begin_ns))
				   : MAX(FIRST_PART_AGE_NS, thread->threshold_ns);
	const struct snapshot *snapshot = snapshots_find(&waits->snapshots, &thread->record);

	/* The piece after a cut has nothing of it yet, and is the one that a kill leaves. */
	if (reported && reported->was_cut)
		due_ns = reported->until_ns - begin_ns + FIRST_PART_AGE_NS;
	else if (reported && age_ns < due_ns)
		return NULL;
	if (age_ns >= due_ns && snapshot && snapshot->taken_ns)
		return keep_thread(waits, thread, true);
	waits->unsettled_ns = MIN(waits->unsettled_ns, begin_ns);
	return order_snapshot(waits, thread);
}

static struct error *visit_thread(void *context, const struct wire_listing *thread)
{
	struct open_waits *waits = context;
	struct reported_wait *reported = find_reported(waits, &thread->record);
	uint64_t begin_ns = thread->record.wait.begin_ns;

	if (reported)
		reported->seen_ns = waits->time_ns;
	if (waits->scope == OPEN_LONG)
		return visit_long_wait(waits, thread, reported);
	if (waits->scope == OPEN_ALL)
		return keep_thread(waits, thread, begin_ns != 0);

	/* One that began while the others' stacks were read is left for after the checkpoint. */
	bool is_due = waits->time_ns - begin_ns >= thread->threshold_ns &&
		      snapshots_find(&waits->snapshots, &thread->record);
	return is_due ? keep_thread(waits, thread, true) : NULL;
}

struct error *open_waits_find(struct open_waits *waits, uint64_t time_ns, enum open_scope scope)
{
	struct wire_scope listed = { 1, time_ns, scope == OPEN_ALL };

	waits->time_ns = time_ns;
	waits->scope = scope;
	if (scope == OPEN_LONG) {
		listed.until_ns -= MIN(time_ns, SNAPSHOT_AGE_NS);
		if (time_ns - waits->full_look_ns < FULL_LOOK_GAP_NS)
			listed.from_ns = waits->unsettled_ns;
		waits->unsettled_ns = listed.until_ns;
	}
	/* The listing shows that a wait has lasted past the snapshots that are in by now. */
	TRY(snapshots_poll(&waits->snapshots));
	if (waits->snapshots.os_code && !TAKE_LEAVING(waits->warned, true))
		log_warning(waits->log, "some waits that are still open have cut stacks: %s%s",
			    strerror(waits->snapshots.os_code),
			    waits->snapshots.os_code == EPERM ? "; add CAP_SYS_PTRACE" : "");
	return tracer_list(waits->tracer, listed, visit_thread, waits);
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
		wait->flags &= ~WIRE_WAKER_EXITING;
	}
	wait->runqueue_ns = wait->woken_ns ? time_ns - wait->woken_ns : 0;
}

/* False where nothing is left. */
static bool clip(const struct reported_wait *reported, struct wire_record *wire)
{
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

/* Puts a record together in `scratch`. `rest` is what follows `head`, up to its dump. */
static struct error *assemble(struct buffer *scratch, struct wire_record head, const void *rest,
			      const struct buffer *more_sections, const struct buffer *dump,
			      struct wire_record **out)
{
	size_t rest_size = wire_size_without_dump(&head) - sizeof(head);

	head.sections_size += more_sections->size;
	head.dump_size = dump->size;
	head.dump_lost = head.dump_has_holes = false;
	buffer_clear(scratch);
	buffer_put(scratch, &head, sizeof(head));
	buffer_put(scratch, rest, rest_size);
	buffer_put(scratch, more_sections->data, more_sections->size);
	buffer_put(scratch, dump->data, dump->size);
	*out = (void *)scratch->data;
	return buffer_check(scratch);
}

static struct error *pass_part(struct buffer *scratch, const struct wire_record *part,
			       const void *rest, const struct snapshot *snapshot,
			       struct tool *chain)
{
	struct wire_record fact = { .time_ns = part->time_ns,
				    .pid = part->pid,
				    .tid = part->tid,
				    .cpu = part->cpu,
				    .kind = WIRE_FACT };
	struct wire_record *wire;

	if (snapshot->fact.size) {
		TRY(assemble(scratch, fact, NULL, &snapshot->fact, &nothing, &wire));
		TRY(pass_wire(chain, wire));
	}
	TRY(assemble(scratch, *part, rest, &snapshot->sections, &snapshot->dump, &wire));
	return pass_wire(chain, wire);
}

static struct error *pass_wait(struct open_waits *waits, struct found_thread *found,
			       struct tool *chain)
{
	struct snapshot *snapshot = snapshots_find(&waits->snapshots, &found->record);

	end_wait_at(&found->record, waits->time_ns);

	struct wire_record part = found->record;
	if (found->has_ended || !clip(find_reported(waits, &part), &part))
		return NULL;

	struct reported_wait *reported = table_intern(&waits->reported, &part.tid, sizeof(part.tid),
						      sizeof(*reported), NULL);
	if (!reported)
		return error_no_memory();
	*reported = (struct reported_wait){ found->record.wait.begin_ns, part.time_ns, part.time_ns,
					    waits->scope == OPEN_EXACT };
	if (reported->was_cut)
		waits->unsettled_ns = MIN(waits->unsettled_ns, reported->begin_ns);
	TRY(pass_part(&waits->scratch, &part, found->rest.data, snapshot ?: &(struct snapshot){ 0 },
		      chain));
	if (waits->snapshots.size > KEPT_SNAPSHOTS_SIZE)
		snapshots_drop(&waits->snapshots, snapshot);
	return NULL;
}

static void release_found(struct open_waits *waits)
{
	TABLE_FOR_EACH(struct found_thread, found, &waits->found)
		buffer_release(&found->rest);
	table_release(&waits->found);
}

/* Those whose end was sampled away or lost. One that the last full look saw may be in a ring. */
static void forget_ended(struct open_waits *waits)
{
	TABLE_FOR_EACH(struct reported_wait, reported, &waits->reported)
		if (reported->seen_ns < waits->full_look_ns)
			table_remove(&waits->reported, reported);
	TABLE_FOR_EACH(struct snapshot, snapshot, &waits->snapshots.by_tid)
		if (snapshot->begin_ns < MIN(waits->full_look_ns, waits->unsettled_ns) &&
		    !table_find(&waits->reported, table_key(snapshot, NULL), sizeof(uint32_t)))
			snapshots_drop(&waits->snapshots, snapshot);
	waits->full_look_ns = waits->time_ns;
}

struct error *open_waits_pass(struct open_waits *waits, struct tool *chain)
{
	TABLE_FOR_EACH(struct found_thread, found, &waits->found)
		if (found->is_due)
			TRY(pass_wait(waits, found, chain));
	if (waits->scope == OPEN_ALL)
		return NULL;
	release_found(waits);
	if (waits->scope == OPEN_LONG && waits->time_ns - waits->full_look_ns >= FULL_LOOK_GAP_NS)
		forget_ended(waits);
	return snapshots_poll(&waits->snapshots);
}

struct error *open_waits_pass_totals(struct open_waits *waits, struct tool *chain)
{
	TABLE_FOR_EACH(const struct found_thread, found, &waits->found) {
		const struct wire_record *thread = &found->record;
		struct wire_record totals = { .time_ns = waits->time_ns,
					      .pid = thread->pid,
					      .tid = thread->tid,
					      .sections_size = thread->sections_size,
					      .kind = WIRE_TOTALS,
					      .totals = found->totals },
				   *wire;

		if (found->is_due) {
			totals.totals.waits++;
			totals.totals.off_cpu_ns += thread->wait.period_ns;
			totals.totals.runqueue_ns += thread->wait.runqueue_ns;
		}
		TRY(assemble(&waits->scratch, totals,
			     found->rest.data + thread->kernel_size + thread->regs_size, &nothing,
			     &nothing, &wire));
		TRY(pass_wire(chain, wire));
	}
	return NULL;
}

static bool can_mend(const struct open_waits *waits, const struct snapshot *snapshot,
		     const struct wire_record *wire)
{
	uint64_t taken_ago_ns = monotonic_ns() - snapshot->taken_ns; /* the clocks may differ */

	return snapshot->dump.size && snapshot->dump.size >= wire->dump_size &&
	       tracer_now_ns(waits->tracer) - taken_ago_ns < wire->time_ns;
}

struct error *open_waits_end(struct open_waits *waits, struct wire_record **wire)
{
	struct wire_record *ended = *wire;

	if (ended->dump_has_holes && !table_count(&waits->found))
		TRY(snapshots_poll(&waits->snapshots));

	struct found_thread *found = table_find(&waits->found, &ended->tid, sizeof(ended->tid));
	struct reported_wait *reported = find_reported(waits, ended);
	struct snapshot *snapshot = snapshots_find(&waits->snapshots, ended);

	/* It was listed between the switch that ended it and the hook that wrote it. */
	if (found && found->record.wait.begin_ns == ended->wait.begin_ns)
		found->has_ended = true;
	if (snapshot && ended->regs_size && (ended->dump_has_holes || ended->dump_lost) &&
	    can_mend(waits, snapshot, ended))
		TRY(assemble(&waits->scratch, *ended, ended + 1, &nothing, &snapshot->dump, wire));
	snapshots_drop(&waits->snapshots, snapshot);
	if (!clip(reported, *wire))
		*wire = NULL;
	if (reported)
		table_remove(&waits->reported, reported);
	return NULL;
}

void open_waits_release(struct open_waits *waits)
{
	release_found(waits);
	table_release(&waits->reported);
	snapshots_release(&waits->snapshots);
	buffer_release(&waits->scratch);
}
