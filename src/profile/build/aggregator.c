#include "profile/build/aggregator.h"

#include "profile/build/timeline.h"
#include "profile/store.h"

/* Past this many, memory matters more, and stacks alone say what is idle. */
#define MAX_HELD_SPANS (4U << 20)

/* A span whose wait and detail may not be interned yet. */
struct entry {
	struct profile_span span;
	uint64_t runqueue_ns; /* its part of the weight */
	bool listed, dated;
};

/* Cuts the entry down to --time. False if nothing of it is left. */
static bool clip(struct entry *entry, struct span_detail *detail, struct time_window window)
{
	struct profile_span *span = &entry->span;
	uint64_t begin = span->begin_ns, end = span->end_ns;

	span->begin_ns = time_window_clamp(window, begin);
	span->woken_ns = time_window_clamp(window, span->woken_ns);
	span->end_ns = time_window_clamp(window, end);
	if (span->begin_ns == begin && span->end_ns == end)
		return true;
	if (detail->flags & WAIT_SAMPLED || span->wait->reason == REASON_CPU)
		return span->end_ns == end && end > window.from_ns;
	detail->flags |= (span->begin_ns != begin ? WAIT_CLIPPED_BEGIN : 0) |
			 (span->end_ns != end ? WAIT_CLIPPED_END : 0);
	span->weight_ns = span->end_ns - span->begin_ns;
	entry->runqueue_ns = span->end_ns - span->woken_ns;
	return span->weight_ns > 0;
}

static void add_to_totals(struct profile *profile, const struct entry *entry, bool idle)
{
	struct profile_thread *thread = profile->threads.items[entry->span.thread->index];
	const struct profile_wait *wait = entry->span.wait;
	uint64_t ns = entry->span.weight_ns;

	if (wait->reason == REASON_CPU) {
		thread->running_ns += ns;
		profile->running_ns += ns;
		return;
	}
	thread->off_cpu_ns += ns;
	thread->runqueue_ns += entry->runqueue_ns;
	thread->idle_ns += idle ? ns : 0;
	profile->off_cpu_ns += ns;
	profile->runqueue_ns += entry->runqueue_ns;
	profile->idle_ns += idle ? ns : 0;
	profile->cut_ns += wait->stack->cut ? ns : 0;
}

static struct error *add_waker(struct profile *profile, struct profile_wait *wait,
			       const struct entry *entry, uint64_t count)
{
	const struct span_detail *detail = entry->span.detail;
	uint64_t blocked_ns = entry->span.weight_ns - entry->runqueue_ns;
	struct profile_waker model = {
		.kind = detail->waker_kind,
		.comm = detail->waker_comm,
		.pid = entry->span.waker ? entry->span.waker->pid : detail->waker_pid,
		.stack = detail->waker_stack ?: profile->store->no_stack,
	};

	if (model.kind == WAKER_NONE || !blocked_ns)
		return NULL;

	struct profile_waker *waker = store_waker(profile, wait, &model);
	if (!waker)
		return error_no_memory();
	waker->ns += blocked_ns;
	waker->count += count;
	return NULL;
}

/* `length` is that of one wait of those that the entry stands for. */
static struct error *add_to_wait(struct profile *profile, struct profile_wait *wait,
				 const struct entry *entry, uint64_t length)
{
	const struct span_detail *detail = entry->span.detail;
	uint64_t ns = entry->span.weight_ns, count = !detail->part;

	if (detail->flags & WAIT_SAMPLED) {
		count = length ? MAX((ns + length / 2) / length, 1) : 1;
		wait->variance += (double)ns * (double)ns;
	}
	wait->ns += ns;
	wait->runqueue_ns += entry->runqueue_ns;
	wait->count += count;
	wait->longest_ns = MAX(wait->longest_ns, length);
	if (detail->object) {
		struct object_share *share = store_object_share(profile, wait, detail->object);

		if (!share)
			return error_no_memory();
		share->ns += ns;
		share->runqueue_ns += entry->runqueue_ns;
		share->count += count;
		share->longest_ns = MAX(share->longest_ns, length);
	}
	return add_waker(profile, wait, entry, count);
}

static bool intern_detail(struct profile *profile, struct profile_span *span)
{
	span->detail = store_detail(profile, span->detail);
	return span->detail != NULL;
}

/* A wait that was held back may have sums by now. */
static struct profile_wait key_of(const struct profile_span *span, bool idle)
{
	const struct profile_wait *wait = span->wait;

	return (struct profile_wait){
		.comm = wait->comm,
		.host = wait->host,
		.command = wait->command,
		.test = wait->test,
		.phase = wait->phase,
		.call = wait->call,
		.thread = span->thread,
		.state = wait->state,
		.reason = wait->reason,
		.idle = idle,
		.bystander = wait->bystander,
		.stack = wait->stack,
	};
}

static struct error *add_entry(const struct aggregator *aggregator, struct entry entry, bool idle)
{
	struct profile *profile = aggregator->profile;
	struct profile_span *span = &entry.span;
	struct span_detail detail = *span->detail;
	struct time_window window = filter_window(aggregator->filter);
	uint64_t length = span->end_ns - span->begin_ns;

	if (window.from_ns || window.to_ns != UINT64_MAX) /* each piece has a window of its own */
		detail.part = detail.whole_ns = 0;
	span->detail = &detail;
	if (!clip(&entry, &detail, window))
		return NULL;

	struct verdict verdict = filter_judge_span(aggregator->filter, span);
	if (!verdict.keep)
		return NULL;

	struct profile_wait model = key_of(span, idle || verdict.idle);
	add_to_totals(profile, &entry, model.idle);
	if (!entry.listed)
		return NULL;

	struct profile_wait *wait = store_wait(profile, &model, aggregator->options->by_thread);
	if (!wait || !store_count_thread(profile, wait, span->thread))
		return error_no_memory();
	span->wait = wait;
	TRY(add_to_wait(profile, wait, &entry,
			detail.flags & WAIT_SAMPLED ? length : detail.whole_ns ?: span->weight_ns));
	if (!aggregator->options->max_spans || !entry.dated)
		return NULL;
	if (!intern_detail(profile, span))
		return error_no_memory();
	return timeline_add(profile, aggregator->options->max_spans, span);
}

/* The timeline is made again in the same array, behind the span that is being read. */
static struct error *add_held(const struct aggregator *aggregator, const bool *idle)
{
	struct profile *profile = aggregator->profile;
	struct profile_store *store = profile->store;
	AUTO_FREE uint64_t *runqueue_ns = TAKE(store->held_runqueue_ns.items);
	size_t count = profile->spans.count;

	store->holds_spans = false;
	profile->spans.count = 0;
	for (size_t i = 0; i < count; i++) {
		struct entry entry = { profile->spans.items[i], runqueue_ns[i], true, true };

		TRY(add_entry(aggregator, entry, idle ? idle[i] : entry.span.wait->idle));
	}
	return NULL;
}

static struct error *hold(const struct aggregator *aggregator, struct entry *entry)
{
	struct profile *profile = aggregator->profile;

	entry->span.wait = store_wait(profile, entry->span.wait, aggregator->options->by_thread);
	if (!entry->span.wait || !intern_detail(profile, &entry->span) ||
	    !ARRAY_PUSH(profile->spans, entry->span) ||
	    !ARRAY_PUSH(profile->store->held_runqueue_ns, entry->runqueue_ns))
		return error_no_memory();
	if (profile->spans.count < MAX_HELD_SPANS)
		return NULL;
	log_notice(aggregator->options->log,
		   "with this many waits, what is idle is judged by their stacks alone");
	return add_held(aggregator, NULL);
}

/* A phase that holds most of a span holds its middle. */
static const char *phase_of(const struct profile_source *source, uint64_t begin_ns, uint64_t end_ns)
{
	uint64_t half = (end_ns - begin_ns) / 2;
	const struct profile_phase *phase = profile_phase_at(source, begin_ns + half);

	if (!phase)
		return NULL;
	if (phase != &source->phases.items[source->phases.count - 1])
		end_ns = MIN(end_ns, phase[1].begin_ns);
	return end_ns - MAX(begin_ns, phase->begin_ns) >= half ? phase->name : NULL;
}

static uint64_t elapsed(const struct resolved_sample *resolved, uint64_t time)
{
	return time - MIN(time, resolved->origin_ns);
}

struct error *aggregator_add(const struct aggregator *aggregator,
			     const struct resolved_sample *resolved, bool list)
{
	const struct profile_source *source = resolved->thread->source;
	const struct wait_payload *wait = &resolved->wait;
	uint64_t end = elapsed(resolved, resolved->end_ns);
	uint64_t begin = resolved->undated ? end : MIN(elapsed(resolved, wait->begin_ns), end);
	uint64_t woken = wait->woken_ns ? elapsed(resolved, wait->woken_ns) : end;
	const struct profile_wait model = {
		.comm = resolved->comm,
		.host = source->host,
		.command = resolved->command,
		.test = resolved->test,
		.phase = phase_of(source, begin, end),
		.call = resolved->call,
		.thread = resolved->thread,
		.state = wait->state,
		.reason = resolved_sample_reason(resolved),
		.idle = resolved_sample_is_idle(resolved),
		.bystander = resolved->bystander,
		.stack = resolved->stack,
	};
	const struct span_detail detail = {
		.flags = wait->flags,
		.waker_kind = wait->waker_kind,
		.waker_pid = resolved->waker.thread ? 0 : wait->waker_pid,
		.part = resolved->part,
		.whole_ns = resolved->whole_ns,
		.awaited = resolved->awaited,
		.waker_comm = resolved->waker.comm,
		.waker_stack = resolved->waker.stack,
		.object = resolved->object,
		.call = resolved->call,
		.cpu_taker_comm = resolved->cpu_taker_comm,
		.cpu_taker = resolved->cpu_taker,
	};
	struct entry entry = {
		.span = { .thread = resolved->thread,
			  .wait = &model,
			  .begin_ns = begin,
			  .woken_ns = wait->state == WAIT_PREEMPTED ? begin
								    : MIN(MAX(woken, begin), end),
			  .end_ns = end,
			  .detail = &detail,
			  .weight_ns = resolved->period_ns,
			  .waker = resolved->waker.thread },
		.runqueue_ns = MIN(wait->runqueue_ns, resolved->period_ns),
		.listed = list,
		.dated = !resolved->undated,
	};

	if (aggregator->profile->store->holds_spans && entry.listed && entry.dated)
		return hold(aggregator, &entry);
	return add_entry(aggregator, entry, model.idle);
}

struct error *aggregator_finish(const struct aggregator *aggregator)
{
	struct profile *profile = aggregator->profile;

	if (profile->store->holds_spans) {
		AUTO_FREE bool *idle = calloc(profile->spans.count + 1, sizeof(*idle));

		if (!idle)
			return error_no_memory();
		TRY(store_sort_spans(profile));
		for (size_t i = 0; i < profile->spans.count; i++)
			idle[i] = profile->spans.items[i].wait->idle;
		TRY(aggregator->options->judge_idle(profile, idle));
		TRY(add_held(aggregator, idle));
	}
	profile_sort(profile);
	return store_sort_spans(profile);
}
