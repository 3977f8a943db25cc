#include "report/collector.h"

#include "report/idle.h"
#include "report/meaning.h"
#include "report/recent_wakers.h"
#include "report/resolver.h"
#include "report/roster.h"
#include "report/store.h"
#include "report/timeline.h"

struct collector {
	struct profile *profile;
	const struct profile_options *options;
	struct filter *filter;
	struct resolver *resolver;
	struct roster roster;
	struct event_roles roles;
	struct ledger ledger;
	struct profile_span span; /* of the sample at hand */
	struct hold_up hold_up;
	struct recent_wakers wakers;
};

struct error *collector_new(const struct collector_setup *setup, struct collector **out)
{
	AUTO(collector_free) struct collector *c = calloc(1, sizeof(*c));

	if (!c)
		return error_no_memory();
	c->profile = setup->profile;
	c->options = setup->options;
	c->filter = setup->filter;
	c->ledger.profile = c->profile;
	c->ledger.source = store_source(c->profile, setup->path);
	if (!c->ledger.source)
		return error_no_memory();
	c->roster = (struct roster){ .profile = c->profile,
				     .source = c->ledger.source,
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

static uint64_t within(struct time_window window, uint64_t ns)
{
	return MIN(MAX(ns, window.from_ns), window.to_ns);
}

/* Gives the span its times and weight, within --time. False if nothing of it is left. */
static bool place_span(struct collector *c, const struct meaning *meaning, uint64_t *runqueue_ns)
{
	const struct wait_payload *wait = &meaning->wait;
	struct time_window window = filter_window(c->filter);
	struct profile_span *span = &c->span;
	uint64_t end = ledger_elapsed(&c->ledger, meaning->undated ? c->ledger.last_ns
								   : meaning->sample.who.time);
	uint64_t begin =
		meaning->undated ? end : MIN(ledger_elapsed(&c->ledger, wait->begin_ns), end);
	uint64_t woken = wait->woken_ns ? ledger_elapsed(&c->ledger, wait->woken_ns) : end;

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
		span->waker_stack = recent_wakers_stack(&c->wakers, wait->waker_id);
		span->waker_comm = recent_wakers_name(&c->wakers, c->profile, wait);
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
		.host = c->ledger.source->host,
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
		ledger_see_time(&c->ledger, meaning.sample.who.time);
	if (meaning.kind == MEANS_WAKER)
		return resolver_stack(c->resolver, &meaning.sample, record_cpumode(rec),
				      recent_wakers_add(&c->wakers, meaning.waker_id));
	return add_time(c, &meaning, record_cpumode(rec));
}

struct error *collector_record(struct collector *c, const struct record *rec)
{
	c->hold_up = (struct hold_up){ 0 };
	if (rec->type == PERF_RECORD_SAMPLE)
		return on_sample(c, rec);
	if (rec->type == RECORD_ATTR)
		return event_roles_add(&c->roles, rec->event);
	TRY(resolver_update(c->resolver, rec));
	TRY(ledger_update(&c->ledger, rec));
	return roster_update(&c->roster, rec);
}

struct error *collector_finish(struct collector *c)
{
	struct profile_source *source = c->ledger.source;
	struct time_window window = filter_window(c->filter);

	TRY(event_roles_check(&c->roles, source->path));
	TRY(resolver_finish(c->resolver));
	ledger_finish(&c->ledger);
	roster_finish(&c->roster, &c->ledger);
	source->has_waits = c->roles.has_waits;
	source->has_running = c->roles.has_running;
	c->profile->duration_ns += within(window, source->duration_ns) - window.from_ns;
	return NULL;
}
