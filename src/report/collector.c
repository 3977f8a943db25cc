#include "report/collector.h"

#include "perfdata/feature.h"
#include "report/idle.h"
#include "report/meaning.h"
#include "report/resolver.h"
#include "report/roster.h"
#include "report/store.h"
#include "report/timeline.h"

/* A waker's stack is needed until its wakee runs, so only the latest are kept. */
#define WAKER_SET_BITS 12
#define WAKER_WAYS 8

struct waker_stack {
	uint64_t id;
	const struct profile_stack *stack;
};

struct collector {
	struct profile *profile;
	struct profile_source *source;
	const struct profile_options *options;
	struct filter *filter;
	struct resolver *resolver;
	struct roster roster;
	struct event_roles roles;
	size_t first_thread;
	uint64_t first_ns, last_ns; /* in the stream's clock */
	uint64_t clock_offset_ns;   /* from that to Unix time; 0 if unknown */
	uint64_t lost_in_rings, lost_by_events;
	struct profile_span span; /* of the sample at hand */
	struct hold_up hold_up;
	struct waker_stack wakers[1 << WAKER_SET_BITS][WAKER_WAYS];
};

struct error *collector_new(const struct collector_setup *setup, struct collector **out)
{
	AUTO(collector_free) struct collector *c = calloc(1, sizeof(*c));

	if (!c)
		return error_no_memory();
	c->profile = setup->profile;
	c->options = setup->options;
	c->filter = setup->filter;
	c->first_thread = c->profile->threads.count;
	c->source = store_source(c->profile, setup->path);
	if (!c->source)
		return error_no_memory();
	c->roster = (struct roster){ .profile = c->profile,
				     .source = c->source,
				     .machine = setup->machine };
	TRY(resolver_new(setup, &c->resolver));
	*out = TAKE(c);
	return NULL;
}

void collector_free(struct collector *c)
{
	if (!c)
		return;
	resolver_free(c->resolver);
	roster_release(&c->roster);
	event_roles_release(&c->roles);
	free(c);
}

struct hold_up collector_hold_up(const struct collector *c)
{
	return c->hold_up;
}

static void see_time(struct collector *c, uint64_t time)
{
	c->first_ns = c->first_ns ?: time;
	c->last_ns = MAX(c->last_ns, time);
}

static uint64_t since_beginning(const struct collector *c, uint64_t time)
{
	return time - MIN(time, c->first_ns);
}

static uint64_t within(struct time_window window, uint64_t ns)
{
	return MIN(MAX(ns, window.from_ns), window.to_ns);
}

static struct waker_stack *waker_set(struct collector *c, uint64_t id)
{
	return c->wakers[id * UINT64_C(0x9e3779b97f4a7c15) >> (64 - WAKER_SET_BITS)];
}

static struct error *keep_waker_stack(struct collector *c, const struct meaning *meaning,
				      unsigned cpumode)
{
	struct waker_stack *set = waker_set(c, meaning->waker_id);

	memmove(set + 1, set, (WAKER_WAYS - 1) * sizeof(*set));
	set->id = meaning->waker_id;
	return resolver_stack(c->resolver, &meaning->sample, cpumode, &set->stack);
}

static const struct profile_stack *find_waker_stack(struct collector *c, uint64_t id)
{
	const struct waker_stack *set = waker_set(c, id);

	for (size_t i = 0; id && i < WAKER_WAYS; i++)
		if (set[i].id == id)
			return set[i].stack;
	return NULL;
}

/* Gives the span its times and weight, within --time. False if nothing of it is left. */
static bool place_span(struct collector *c, const struct meaning *meaning, uint64_t *runqueue_ns)
{
	const struct wait_payload *wait = &meaning->wait;
	struct time_window window = filter_window(c->filter);
	struct profile_span *span = &c->span;
	uint64_t end = since_beginning(c, meaning->undated ? c->last_ns : meaning->sample.who.time);
	uint64_t begin = meaning->undated ? end : MIN(since_beginning(c, wait->begin_ns), end);
	uint64_t woken = wait->woken_ns ? since_beginning(c, wait->woken_ns) : end;

	woken = wait->state == WAIT_PREEMPTED ? begin : MIN(MAX(woken, begin), end);
	*span = (struct profile_span){
		.begin_ns = within(window, begin),
		.woken_ns = within(window, woken),
		.end_ns = within(window, end),
		.weight_ns = meaning->sample.period,
		.flags = wait->flags,
		.waker_kind = wait->waker_kind,
	};
	*runqueue_ns = MIN(wait->runqueue_ns, span->weight_ns);
	if (span->begin_ns == begin && span->end_ns == end)
		return true;
	if (wait->flags & WAIT_SAMPLED || meaning->kind == MEANS_RUNNING)
		return span->end_ns == end && end > window.from_ns;
	span->flags |= (span->begin_ns != begin ? WAIT_CLIPPED_BEGIN : 0) |
		       (span->end_ns != end ? WAIT_CLIPPED_END : 0);
	span->weight_ns = span->end_ns - span->begin_ns;
	*runqueue_ns = span->end_ns - span->woken_ns;
	return span->weight_ns > 0;
}

/* Fills in the span's waker, and the model's reason and idleness. */
static struct error *explain_wait(struct collector *c, const struct wait_payload *wait,
				  const struct task *task, struct profile_wait *model)
{
	struct profile_span *span = &c->span;
	const struct task *waker =
		wait->waker_kind == WAKER_TASK ? roster_find(&c->roster, wait->waker_tid) : NULL;

	if (wait->waker_kind != WAKER_NONE) {
		span->waker = waker ? waker->thread : NULL;
		span->waker_stack = find_waker_stack(c, wait->waker_id);
		span->waker_comm = store_string(
			c->profile, store_is_full(c->profile) ? "[others]" : wait->waker_comm);
		if (!span->waker_comm)
			return error_no_memory();
	}
	model->reason = reason_of_wait(model->stack->clues, wait->state, wait->flags);
	model->idle = wait_is_idle(&(struct idle_facts){
		.reason = model->reason,
		.marks = model->stack->clues.marks,
		.waker_marks = span->waker_stack ? span->waker_stack->clues.marks : 0,
		.flags = wait->flags,
		.waker_kind = wait->waker_kind,
		.waker_is_child = model->reason == REASON_PIPE &&
				  roster_descends(&c->roster, waker, task->pid),
		.main_thread = task->pid == task->tid,
	});
	return NULL;
}

static void add_to_totals(struct profile *profile, struct profile_thread *thread,
			  const struct profile_wait *wait, uint64_t ns, uint64_t runqueue_ns)
{
	if (wait->reason == REASON_CPU) {
		thread->running_ns += ns;
		profile->running_ns += ns;
		return;
	}
	thread->off_cpu_ns += ns;
	thread->runqueue_ns += runqueue_ns;
	thread->idle_ns += wait->idle ? ns : 0;
	profile->off_cpu_ns += ns;
	profile->runqueue_ns += runqueue_ns;
	profile->idle_ns += wait->idle ? ns : 0;
	profile->cut_ns += wait->stack->cut ? ns : 0;
}

static struct error *add_waker(struct collector *c, struct profile_wait *wait, uint32_t pid,
			       uint64_t blocked_ns, uint64_t count)
{
	const struct profile_span *span = &c->span;
	struct profile_waker model = {
		.kind = span->waker_kind,
		.comm = span->waker_comm,
		.pid = c->options->brief ? 0 : pid,
		.stack = span->waker_stack ?: c->profile->store->no_stack,
	};

	if (model.kind == WAKER_NONE || !blocked_ns || store_is_full(c->profile))
		return NULL;

	struct profile_waker *waker = store_waker(c->profile, wait, &model);
	if (!waker)
		return error_no_memory();
	waker->ns += blocked_ns;
	waker->count += count;
	return NULL;
}

/* Gives the parts of this wait that came before the span, and keeps it if another will follow. */
static struct open_wait join_parts(struct collector *c, struct task *task)
{
	const struct profile_span *span = &c->span;
	bool goes_on = span->flags & WAIT_CLIPPED_BEGIN && span->begin_ns == task->open.until_ns;
	struct open_wait before = goes_on ? task->open : (struct open_wait){ 0 };
	uint64_t length = before.length_ns + (span->end_ns - span->begin_ns);

	/* Even an idle thread is held up if it has been given work and gets no CPU. */
	c->hold_up.before_ns = before.held_up_ns;
	c->hold_up.after_ns = span->wait->idle ? span->end_ns - span->woken_ns : length;
	task->open = (struct open_wait){ 0 };
	if (span->flags & WAIT_CLIPPED_END)
		task->open =
			(struct open_wait){ span->wait, span->end_ns, length, c->hold_up.after_ns };
	return before;
}

static struct error *add_to_wait(struct collector *c, const struct meaning *meaning,
				 struct task *task, const struct profile_wait *model,
				 uint64_t runqueue_ns)
{
	struct profile_wait *wait = store_wait(c->profile, model, c->options->by_thread);
	struct profile_span *span = &c->span;
	uint64_t length = span->weight_ns, count = 1;

	if (!wait)
		return error_no_memory();
	span->wait = wait;
	span->thread = model->thread;
	if (meaning->kind == MEANS_WAIT) {
		struct open_wait before = join_parts(c, task);

		length += before.length_ns;
		count = before.wait != wait;
	}
	if (span->flags & WAIT_SAMPLED) {
		length = span->end_ns - span->begin_ns;
		count = length ? MAX((span->weight_ns + length / 2) / length, 1) : 1;
	}
	wait->ns += span->weight_ns;
	wait->runqueue_ns += runqueue_ns;
	wait->count += count;
	wait->longest_ns = MAX(wait->longest_ns, length);
	TRY(add_waker(c, wait, meaning->wait.waker_pid, span->weight_ns - runqueue_ns,
		      MAX(count, 1)));
	if (!c->options->max_spans || meaning->undated)
		return NULL;
	return timeline_add(c->profile, c->options->max_spans, span);
}

static struct error *add_time(struct collector *c, const struct meaning *meaning, unsigned cpumode)
{
	const struct sample_id *who = &meaning->sample.who;
	uint64_t runqueue_ns;
	struct verdict verdict;

	if (!place_span(c, meaning, &runqueue_ns))
		return NULL;

	struct task *task = roster_intern(&c->roster, who->pid, who->tid);
	if (!task)
		return error_no_memory();
	if (!filter_keeps_task(c->filter, task->pid, task->tid, task->comm))
		return NULL;

	struct profile_wait model = {
		.comm = task->comm,
		.host = c->source->host,
		.thread = task->thread,
		.state = meaning->wait.state,
		.reason = REASON_CPU,
		.bystander = roster_is_bystander(&c->roster, task),
	};
	TRY(resolver_stack(c->resolver, &meaning->sample, cpumode, &model.stack));
	if (meaning->kind == MEANS_WAIT)
		TRY(explain_wait(c, &meaning->wait, task, &model));
	TRY(filter_judge(c->filter, &model, &verdict));
	if (!verdict.keep)
		return NULL;
	model.idle |= verdict.idle;
	add_to_totals(c->profile, task->thread, &model, c->span.weight_ns, runqueue_ns);
	if (model.reason == REASON_CPU && !c->options->running && c->roles.has_waits)
		return NULL;
	if (store_is_full(c->profile))
		model.comm = "[others]";
	return add_to_wait(c, meaning, task, &model, runqueue_ns);
}

static struct error *on_sample(struct collector *c, const struct record *rec)
{
	struct meaning meaning;

	TRY(meaning_of_sample(&c->roles, rec, &meaning));
	if (meaning.kind == MEANS_NOTHING)
		return NULL;
	if (!meaning.undated)
		see_time(c, meaning.sample.who.time);
	if (meaning.kind == MEANS_WAKER)
		return keep_waker_stack(c, &meaning, record_cpumode(rec));
	return add_time(c, &meaning, record_cpumode(rec));
}

static struct error *on_thread_note(struct collector *c, const struct note *note)
{
	const struct task *task = roster_intern(&c->roster, note->thread.pid, note->thread.tid);

	if (!task)
		return error_no_memory();
	task->thread->exact.known = true;
	task->thread->exact.waits = note->thread.waits;
	task->thread->exact.off_cpu_ns = note->thread.off_cpu_ns;
	task->thread->exact.runqueue_ns = note->thread.runqueue_ns;
	task->thread->exact.cpu_ns = note->thread.cpu_ns;
	return NULL;
}

static struct error *on_note(struct collector *c, const struct note *note)
{
	struct profile_loss *lost = &c->profile->lost;

	switch (note->kind) {
	case NOTE_BEGIN:
		c->first_ns = c->last_ns = note->time;
		c->source->ours = c->source->cut_short = true;
		c->source->command_pid = note->begin.command_pid;
		c->source->states = note->begin.states;
		c->source->threshold_ns = note->begin.threshold_ns;
		roster_find_command(&c->roster);
		return NULL;
	case NOTE_END:
		see_time(c, note->time);
		c->source->cut_short = false;
		return NULL;
	case NOTE_LOSS:
		lost->samples += note->loss.samples;
		lost->ns += note->loss.ns;
		lost->sideband_records += note->loss.sideband_records;
		lost->threads += note->loss.threads;
		return NULL;
	case NOTE_THREAD:
		return on_thread_note(c, note);
	default:
		return NULL;
	}
}

static struct error *on_feature(struct collector *c, const struct record *rec)
{
	AUTO_BUFFER struct buffer line = { 0 };
	const char **field;

	if (feature_number(rec) == FEATURE_CLOCK_DATA) {
		struct cursor section = cursor_over(rec->payload, rec->payload_size, rec->swap);

		cursor_u64(&section); /* version and clock id */
		uint64_t wall_ns = cursor_u64(&section), stream_ns = cursor_u64(&section);
		c->clock_offset_ns = section.overrun ? 0 : wall_ns - stream_ns;
		return NULL;
	}
	if (feature_number(rec) == FEATURE_CMDLINE) {
		field = &c->source->command;
		feature_command_line(rec, &line);
	} else if (feature_number(rec) == FEATURE_HOSTNAME && *feature_string(rec)) {
		field = &c->source->host;
		buffer_printf(&line, "%s", feature_string(rec));
	} else {
		return NULL;
	}

	const char *text = store_string(c->profile, buffer_string(&line));
	if (!text || line.failed)
		return error_no_memory();
	*field = text;
	return NULL;
}

struct error *collector_record(struct collector *c, const struct record *rec)
{
	struct cursor body = record_body(rec);
	struct note note;

	c->hold_up = (struct hold_up){ 0 };
	if (rec->type == PERF_RECORD_SAMPLE)
		return on_sample(c, rec);
	TRY(resolver_update(c->resolver, rec));
	if (note_parse(rec, &note))
		return on_note(c, &note);
	switch (rec->type) {
	case RECORD_ATTR:
		return event_roles_add(&c->roles, rec->event);
	case RECORD_FEATURE:
		return on_feature(c, rec);
	case PERF_RECORD_LOST:
		cursor_u64(&body); /* the event's id */
		c->lost_in_rings += cursor_u64(&body);
		return NULL;
	case PERF_RECORD_LOST_SAMPLES:
		c->lost_by_events += cursor_u64(&body);
		return NULL;
	case PERF_RECORD_COMM:
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		see_time(c, rec->time);
		return roster_update(&c->roster, rec);
	default:
		return NULL;
	}
}

struct error *collector_finish(struct collector *c)
{
	struct profile *profile = c->profile;
	struct profile_source *source = c->source;
	struct time_window window = filter_window(c->filter);

	TRY(event_roles_check(&c->roles, source->path));
	TRY(resolver_finish(c->resolver));
	source->has_waits = c->roles.has_waits;
	source->has_running = c->roles.has_running;
	source->duration_ns = since_beginning(c, c->last_ns);
	source->wall_clock_ns = c->clock_offset_ns ? c->first_ns + c->clock_offset_ns : 0;
	profile->duration_ns += within(window, source->duration_ns) - window.from_ns;
	profile->cut_short |= source->cut_short;
	/* Our notes count what we lost. perf tells of each loss in both of its ways. */
	if (!source->ours)
		profile->lost.samples += MAX(c->lost_in_rings, c->lost_by_events);

	for (size_t i = c->first_thread; i < profile->threads.count; i++) {
		struct profile_thread *thread = profile->threads.items[i];

		thread->bystander &= c->roster.command_recorded;
		ARRAY_FOR_EACH(name, thread->former_names)
			name->until_ns = since_beginning(c, name->until_ns);
		thread->begin_ns = since_beginning(c, thread->begin_ns);
		thread->end_ns = since_beginning(c, thread->exited ? thread->end_ns : c->last_ns);
		thread->end_ns = MAX(thread->end_ns, thread->begin_ns);
	}
	return NULL;
}
