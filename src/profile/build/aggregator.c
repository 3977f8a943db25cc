#include "profile/build/aggregator.h"

#include "profile/build/timeline.h"
#include "profile/store.h"

/* Past this many, memory matters more, and stacks alone say what is idle. */
#define MAX_HELD_SPANS (4U << 20)

/* Cuts the span down to --time. False if nothing of it is left. */
static bool clip(struct profile_span *span, struct span_detail *detail, struct time_window window)
{
	uint64_t begin = span->begin_ns, end = span->end_ns;

	detail->part = detail->whole_ns = 0; /* each piece has a window of its own */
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
	return span->weight_ns > 0;
}

static uint64_t runqueue_of(const struct profile_span *span)
{
	uint64_t ns = span->detail->flags & WAIT_SAMPLED ? span->detail->max_runqueue_ns
							 : span->end_ns - span->woken_ns;

	return MIN(ns, span->weight_ns);
}

static void add_to_totals(struct profile *profile, const struct profile_span *span)
{
	struct profile_thread *thread = profile->threads.items[span->thread->index];
	const struct profile_wait *wait = span->wait;
	uint64_t ns = span->weight_ns, runqueue_ns = runqueue_of(span);

	if (wait->filtered_out)
		return;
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

static struct error *add_waker(struct profile *profile, struct profile_wait *wait,
			       const struct profile_span *span, uint64_t count)
{
	const struct span_detail *detail = span->detail;
	uint64_t blocked_ns = span->weight_ns - runqueue_of(span);
	struct profile_waker model = {
		.kind = detail->waker_kind,
		.comm = detail->waker_comm,
		.pid = span->waker ? span->waker->pid : detail->waker_pid,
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

/* `length` is that of one wait of those that the span stands for. */
static struct error *add_to_wait(struct profile *profile, struct profile_wait *wait,
				 const struct profile_span *span, uint64_t length)
{
	const struct span_detail *detail = span->detail;
	uint64_t ns = span->weight_ns, runqueue_ns = runqueue_of(span), count = !detail->part;

	if (detail->flags & WAIT_SAMPLED) {
		count = length ? MAX((ns + length / 2) / length, 1) : 1;
		wait->variance += (double)ns * (double)ns;
	}
	if (!store_count_thread(profile, wait, span->thread))
		return error_no_memory();
	wait->ns += ns;
	wait->runqueue_ns += runqueue_ns;
	wait->count += count;
	wait->longest_ns = MAX(wait->longest_ns, length);
	if (detail->object) {
		struct object_share *share = store_object_share(profile, wait, detail->object);

		if (!share)
			return error_no_memory();
		share->ns += ns;
		share->runqueue_ns += runqueue_ns;
		share->count += count;
		share->longest_ns = MAX(share->longest_ns, length);
	}
	return add_waker(profile, wait, span, count);
}

/* The wait that is like the span's in all but the verdict. NULL where memory ran out. */
static struct profile_wait *wait_with(const struct aggregator *aggregator,
				      const struct profile_span *span, struct verdict verdict)
{
	const struct profile_wait *wait = span->wait;

	if (verdict.keep && verdict.idle == wait->idle)
		return aggregator->profile->waits.items[wait->index];
	return store_wait(aggregator->profile,
			  &(struct profile_wait){
				  .comm = wait->comm,
				  .host = wait->host,
				  .command = wait->command,
				  .test = wait->test,
				  .phase = wait->phase,
				  .call = wait->call,
				  .thread = span->thread,
				  .state = wait->state,
				  .reason = wait->reason,
				  .idle = verdict.idle,
				  .filtered_out = !verdict.keep,
				  .bystander = wait->bystander,
				  .stack = wait->stack,
			  },
			  aggregator->options->by_thread);
}

/* Each has the uses of those before it. */
enum span_use {
	IN_TOTALS,
	IN_WAITS,
	ON_TIMELINE, /* its detail must be interned */
};

static struct error *add_span(const struct aggregator *aggregator, struct profile_span span,
			      bool idle, enum span_use use)
{
	struct profile *profile = aggregator->profile;
	struct time_window window = filter_window(aggregator->filter);
	uint64_t length = span.end_ns - span.begin_ns;
	struct span_detail clipped;

	if (window.from_ns || window.to_ns != UINT64_MAX) {
		clipped = *span.detail;
		if (!clip(&span, &clipped, window))
			return NULL;
		span.detail = use == ON_TIMELINE ? store_detail(profile, &clipped) : &clipped;
		if (!span.detail)
			return error_no_memory();
	}

	struct verdict verdict = filter_judge_span(aggregator->filter, &span);
	if (!verdict.keep && !aggregator->options->unfiltered_spans)
		return NULL;
	verdict.idle |= idle;

	struct profile_wait *wait = wait_with(aggregator, &span, verdict);
	if (!wait)
		return error_no_memory();
	span.wait = wait;
	add_to_totals(profile, &span);
	if (!(span.detail->flags & WAIT_SAMPLED))
		length = span.detail->whole_ns ?: span.weight_ns;
	if (use >= IN_WAITS)
		TRY(add_to_wait(profile, wait, &span, length));
	return use == ON_TIMELINE ? timeline_add(profile, aggregator->options->max_spans, &span)
				  : NULL;
}

/* The timeline is made again in the same array, behind the span that is being read. */
static struct error *add_held(const struct aggregator *aggregator, const bool *idle)
{
	struct profile *profile = aggregator->profile;
	const struct profile_span *spans = profile->spans.items;
	size_t count = TAKE_LEAVING(profile->spans.count, 0);

	profile->store->holds_spans = false;
	for (size_t i = 0; i < count; i++)
		TRY(add_span(aggregator, spans[i], idle ? idle[i] : spans[i].wait->idle,
			     aggregator->options->max_spans ? ON_TIMELINE : IN_WAITS));
	return NULL;
}

static struct error *hold(const struct aggregator *aggregator, const struct profile_span *span)
{
	if (!ARRAY_PUSH(aggregator->profile->spans, *span))
		return error_no_memory();
	if (aggregator->profile->spans.count < MAX_HELD_SPANS)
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

static struct profile_wait *wait_of(const struct aggregator *aggregator,
				    const struct resolved_sample *resolved, const char *phase)
{
	const struct profile_thread *thread = resolved->thread;
	bool blocked = !resolved->running && resolved->wait.state != WAIT_PREEMPTED;
	const struct profile_wait model = {
		.comm = resolved->comm,
		.host = thread->source->host,
		.command = resolved->command,
		.test = resolved->test,
		.phase = phase,
		.call = blocked ? resolved->stack->call : NULL,
		.thread = thread,
		.state = resolved->wait.state,
		.reason = resolved_sample_reason(resolved),
		.idle = resolved_sample_is_idle(resolved),
		/* Until profile_sort, it is taken that the command will turn up. */
		.bystander = thread->source->command_pid && !thread->process->of_command,
		.stack = resolved->stack,
	};

	return store_wait(aggregator->profile, &model, aggregator->options->by_thread);
}

static struct span_detail detail_of(const struct resolved_sample *resolved)
{
	const struct wait_payload *wait = &resolved->wait;
	struct span_detail detail = {
		.flags = wait->flags,
		.waker_kind = wait->waker_kind,
		.waker_pid = resolved->waker.thread ? 0 : wait->waker_pid,
		.part = resolved->part,
		.whole_ns = resolved->whole_ns,
		.awaited = resolved->awaited,
		.waker_comm = resolved->waker.comm,
		.waker_stack = resolved->waker.stack,
		.object = resolved->object,
		.cpu_taker_comm = resolved->cpu_taker_comm,
		.cpu_taker = resolved->cpu_taker,
	};

	/* Nearly always it is none or all, and then waits of any weight share a detail. */
	if (wait->flags & WAIT_SAMPLED)
		detail.max_runqueue_ns =
			wait->runqueue_ns < resolved->period_ns ? wait->runqueue_ns : UINT64_MAX;
	return detail;
}

struct error *aggregator_add(const struct aggregator *aggregator,
			     const struct resolved_sample *resolved, bool list)
{
	struct profile *profile = aggregator->profile;
	const struct wait_payload *wait = &resolved->wait;
	uint64_t end = elapsed(resolved, resolved->end_ns);
	uint64_t begin = resolved->undated ? end : MIN(elapsed(resolved, wait->begin_ns), end);
	uint64_t woken = wait->woken_ns ? elapsed(resolved, wait->woken_ns) : end;
	bool is_kept = list && !resolved->undated &&
		       (profile->store->holds_spans || aggregator->options->max_spans);
	const struct span_detail detail = detail_of(resolved);
	const struct profile_span span = {
		.thread = resolved->thread,
		.wait = wait_of(aggregator, resolved,
				phase_of(resolved->thread->source, begin, end)),
		.begin_ns = begin,
		.woken_ns = wait->state == WAIT_PREEMPTED ? begin : MIN(MAX(woken, begin), end),
		.end_ns = end,
		.detail = is_kept ? store_detail(profile, &detail) : &detail,
		.weight_ns = resolved->period_ns,
		.waker = resolved->waker.thread,
	};

	if (!span.wait || !span.detail)
		return error_no_memory();
	if (is_kept && profile->store->holds_spans)
		return hold(aggregator, &span);
	return add_span(aggregator, span, span.wait->idle,
			is_kept ? ON_TIMELINE
			: list	? IN_WAITS
				: IN_TOTALS);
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
