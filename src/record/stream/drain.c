#include "record/stream/drain.h"

#include "base/units.h"
#include "record/stream/live_record.h"

/* A chain that falls behind costs detail first, then samples, and last of all names. */
#define BACKLOG_WITHOUT_DUMPS (48 * MIB)
#define BACKLOG_WITHOUT_SAMPLES (64 * MIB)
#define BACKLOG_WITHOUT_ANYTHING (80 * MIB)
/* A reader that sorts holds two rounds in memory. */
#define MAX_ROUND_RECORDS 16384
#define MOST_FETCH_NS (3 * NS_PER_S)
#define FETCH_PAUSE_NS (2 * NS_PER_MS)

struct error *drain_init(struct drain *drain)
{
	for (size_t request = LIVE_OUTPUT; request <= LIVE_SIDEBAND; request++)
		EVLIST_FOR_EACH(event, &drain->events->evlist, request)
			TRY(merge_add(&drain->merge, &event->ring, request == LIVE_SIDEBAND));
	return NULL;
}

void drain_release(struct drain *drain)
{
	merge_release(&drain->merge);
	open_waits_release(&drain->open_waits);
}

/* Then what we add of our own would pile up too. It can wait, and nothing is lost by that. */
static bool is_behind(const struct drain *drain)
{
	return queue_backlog(drain->queue) > BACKLOG_WITHOUT_ANYTHING;
}

static struct error *take_wire(struct drain *drain, struct wire_record *wire)
{
	size_t backlog = queue_backlog(drain->queue);
	bool has_time = wire->kind == WIRE_WAIT || wire->kind == WIRE_TICK;
	bool is_sample =
		wire->kind != WIRE_TOTALS && wire->kind != WIRE_FACT && wire->kind != WIRE_KILL;

	if (wire->kind == WIRE_WAIT)
		TRY(open_waits_end(&drain->open_waits, &wire));
	if (!wire)
		return NULL;
	if (drain->stopped_ns)
		wire->time_ns = MIN(wire->time_ns, drain->stopped_ns);

	if (backlog > (is_sample ? BACKLOG_WITHOUT_SAMPLES : BACKLOG_WITHOUT_ANYTHING)) {
		drain->loss.loss.sideband_records += wire->kind == WIRE_FACT;
		if (has_time) {
			drain->loss.loss.samples++;
			drain->loss.loss.ns +=
				wire->kind == WIRE_WAIT ? wire->wait.period_ns : wire->tick_ns;
		}
		return NULL;
	}
	if (backlog > BACKLOG_WITHOUT_DUMPS && wire->dump_size) {
		if (wire->kind == WIRE_WAIT_PART || wire->kind == WIRE_OTHER_PART)
			return NULL;
		wire->dump_size = 0;
		wire->dump_lost = true;
	}
	drain->loss.loss.stack_dumps += has_time && wire->dump_lost;
	return pass_wire(drain->chain, wire);
}

static struct error *mark_round_end(struct drain *drain)
{
	drain->round_records = 0;
	return pass_mark(drain->chain, RECORD_FINISHED_ROUND, 0, 0);
}

static struct error *take_record(void *context, const struct merge_source *source,
				 struct perf_event_header header, void *bytes)
{
	struct drain *drain = context;
	struct record rec = { .type = header.type,
			      .misc = header.misc,
			      .size = header.size,
			      .data = bytes,
			      .event = drain->events->wait,
			      .time = source->time };

	if (++drain->round_records > MAX_ROUND_RECORDS && !is_behind(drain))
		TRY(mark_round_end(drain));
	if (header.type == PERF_RECORD_SAMPLE)
		return take_wire(drain, bytes);
	/* The BPF program counts what its own rings lose, with the nanoseconds. */
	if (!source->is_sideband || (drain->stopped_ns && rec.time > drain->stopped_ns))
		return NULL;
	if (header.type == PERF_RECORD_LOST) {
		struct cursor body = record_body(&rec);

		cursor_u64(&body); /* the id */
		drain->loss.loss.sideband_records += cursor_u64(&body);
		return NULL;
	}
	if (is_behind(drain)) {
		drain->loss.loss.sideband_records++;
		return NULL;
	}
	return drain->chain->record(drain->chain, &rec);
}

struct error *drain_rings(struct drain *drain)
{
	return merge_run(&drain->merge, tracer_now_ns(drain->tracer), take_record, drain);
}

static struct error *pass_loss(struct drain *drain, uint64_t time_ns)
{
	struct wire_loss bpf = tracer_loss(drain->tracer);
	struct note note = TAKE_LEAVING(drain->loss, (struct note){ 0 });

	note.kind = NOTE_LOSS;
	note.time = time_ns;
	note.loss.samples += bpf.samples - drain->bpf_loss.samples;
	note.loss.ns += bpf.ns - drain->bpf_loss.ns;
	note.loss.threads = bpf.threads - drain->bpf_loss.threads;
	note.loss.sideband_records += bpf.facts - drain->bpf_loss.facts;
	drain->bpf_loss = bpf;
	if (!note.loss.samples && !note.loss.ns && !note.loss.threads && !note.loss.stack_dumps &&
	    !note.loss.sideband_records)
		return NULL;
	return pass_note(drain->chain, drain->events->wait, &note);
}

static struct error *pass_threshold(struct drain *drain, uint64_t time_ns)
{
	struct wire_sampling most = tracer_take_sampling(drain->tracer);
	struct threshold_note *note = &drain->threshold;
	AUTO_BUFFER struct buffer fields = { 0 };

	if (most.threshold_ns <= note->threshold_ns &&
	    most.longest_unwritten_ns <= note->longest_unwritten_ns)
		return NULL;
	note->threshold_ns = MAX(note->threshold_ns, most.threshold_ns);
	note->longest_unwritten_ns = MAX(note->longest_unwritten_ns, most.longest_unwritten_ns);
	threshold_note_build(&fields, note);
	return pass_note_fields(drain->chain, drain->events->wait, NOTE_THRESHOLD, time_ns,
				&fields);
}

struct error *drain_end_round(struct drain *drain)
{
	if (!is_behind(drain)) {
		uint64_t time_ns = tracer_now_ns(drain->tracer);

		TRY(pass_loss(drain, time_ns));
		TRY(pass_threshold(drain, time_ns));
		TRY(mark_round_end(drain));
	}
	return queue_flush(drain->queue);
}

static struct error *pass_open_waits(struct drain *drain, uint64_t time_ns, enum open_scope scope)
{
	TRY(open_waits_find(&drain->open_waits, time_ns, scope));
	TRY(merge_run(&drain->merge, time_ns, take_record, drain));
	return open_waits_pass(&drain->open_waits, drain->chain);
}

struct error *drain_long_waits(struct drain *drain)
{
	uint64_t time_ns = tracer_now_ns(drain->tracer);

	if (is_behind(drain))
		return NULL;
	TRY(pass_open_waits(drain, time_ns, OPEN_LONG));
	if (!table_count(&drain->open_waits.reported))
		return NULL;
	return pass_note(drain->chain, drain->events->wait,
			 &(struct note){ .kind = NOTE_ALIVE, .time = time_ns });
}

/* Goes on emptying the rings while the stacks of the open waits are read. */
static struct error *fetch_open_stacks(struct drain *drain)
{
	struct snapshots *snapshots = &drain->open_waits.snapshots;
	uint64_t deadline_ns = monotonic_ns() + MOST_FETCH_NS;

	TRY(open_waits_prepare(&drain->open_waits,
			       drain->stopped_ns ?: tracer_now_ns(drain->tracer)));
	while (monotonic_ns() < deadline_ns && snapshots_await(snapshots, FETCH_PAUSE_NS)) {
		TRY(snapshots_poll(snapshots));
		TRY(drain_rings(drain));
	}
	return NULL;
}

struct error *drain_checkpoint(struct drain *drain, uint16_t why)
{
	if (why == CHECKPOINT_TIMED && is_behind(drain))
		return NULL;
	TRY(fetch_open_stacks(drain));

	uint64_t time_ns = tracer_now_ns(drain->tracer);
	TRY(pass_open_waits(drain, time_ns, OPEN_EXACT));
	TRY(pass_loss(drain, time_ns));
	TRY(pass_threshold(drain, time_ns));
	TRY(pass_mark(drain->chain, RECORD_CHECKPOINT, why, time_ns));
	drain->threshold = (struct threshold_note){ 0 };
	return queue_flush(drain->queue);
}

struct error *drain_to_the_end(struct drain *drain)
{
	TRY(drain_rings(drain));
	drain->stopped_ns = tracer_stop(drain->tracer);
	TRY(fetch_open_stacks(drain));
	TRY(open_waits_find(&drain->open_waits, drain->stopped_ns, OPEN_ALL));
	tracer_detach(drain->tracer);
	evlist_disable(&drain->events->evlist);

	/* A wait that ended after the listing is in a ring too, and is skipped there. */
	TRY(merge_run(&drain->merge, drain->stopped_ns - 1, take_record, drain));
	TRY(open_waits_pass(&drain->open_waits, drain->chain));
	TRY(merge_run(&drain->merge, UINT64_MAX, take_record, drain));
	TRY(open_waits_pass_totals(&drain->open_waits, drain->chain));
	TRY(pass_loss(drain, drain->stopped_ns));
	TRY(pass_threshold(drain, drain->stopped_ns));
	return pass_note(drain->chain, drain->events->wait,
			 &(struct note){ .kind = NOTE_END, .time = drain->stopped_ns });
}
