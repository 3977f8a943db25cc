#include "profile/build/aggregator.h"

#include "profile/build/timeline.h"
#include "profile/store.h"

/* Gives the span its times and weight, within --time. False if nothing of it is left. */
static bool place_span(const struct aggregator *aggregator, const struct resolved_sample *resolved,
		       struct profile_span *span, uint64_t *runqueue_ns)
{
	const struct stream_info *info = aggregator->info;
	const struct wait_payload *wait = &resolved->wait;
	struct time_window window = filter_window(aggregator->filter);
	uint64_t end =
		stream_info_elapsed(info, resolved->undated ? info->last_ns : resolved->end_ns);
	uint64_t begin =
		resolved->undated ? end : MIN(stream_info_elapsed(info, wait->begin_ns), end);
	uint64_t woken = wait->woken_ns ? stream_info_elapsed(info, wait->woken_ns) : end;

	woken = wait->state == WAIT_PREEMPTED ? begin : MIN(MAX(woken, begin), end);
	*span = (struct profile_span){
		.thread = resolved->thread,
		.begin_ns = time_window_clamp(window, begin),
		.woken_ns = time_window_clamp(window, woken),
		.end_ns = time_window_clamp(window, end),
		.weight_ns = resolved->period_ns,
		.flags = wait->flags,
		.waker_comm = resolved->waker.comm,
		.waker = resolved->waker.thread,
		.waker_stack = resolved->waker.stack,
	};
	*runqueue_ns = MIN(wait->runqueue_ns, span->weight_ns);
	if (span->begin_ns == begin && span->end_ns == end)
		return true;
	if (wait->flags & WAIT_SAMPLED || resolved->running)
		return span->end_ns == end && end > window.from_ns;
	span->flags |= (span->begin_ns != begin ? WAIT_CLIPPED_BEGIN : 0) |
		       (span->end_ns != end ? WAIT_CLIPPED_END : 0);
	span->weight_ns = span->end_ns - span->begin_ns;
	*runqueue_ns = span->end_ns - span->woken_ns;
	return span->weight_ns > 0;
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

static struct error *add_waker(struct profile *profile, struct profile_wait *wait,
			       const struct resolved_sample *resolved, uint64_t blocked_ns,
			       uint64_t count)
{
	struct profile_waker model = {
		.kind = resolved->wait.waker_kind,
		.comm = resolved->waker.comm,
		.pid = profile->store->brief ? 0 : resolved->wait.waker_pid,
		.stack = resolved->waker.stack ?: profile->store->no_stack,
	};

	if (model.kind == WAKER_NONE || !blocked_ns || store_is_full(profile))
		return NULL;

	struct profile_waker *waker = store_waker(profile, wait, &model);
	if (!waker)
		return error_no_memory();
	waker->ns += blocked_ns;
	waker->count += count;
	return NULL;
}

static struct error *add_to_wait(struct profile *profile, struct profile_wait *wait,
				 const struct resolved_sample *resolved,
				 const struct profile_span *span, uint64_t runqueue_ns)
{
	uint64_t length = span->weight_ns, count = 1;

	if (span->flags & WAIT_SAMPLED) {
		/* Not the span's, which --time may have clipped. */
		length = resolved->end_ns - MIN(resolved->wait.begin_ns, resolved->end_ns);
		count = length ? MAX((span->weight_ns + length / 2) / length, 1) : 1;
	}
	wait->ns += span->weight_ns;
	wait->runqueue_ns += runqueue_ns;
	wait->count += count;
	wait->longest_ns = MAX(wait->longest_ns, length);
	if (resolved->object) {
		struct object_share *share = store_object_share(profile, wait, resolved->object);

		if (!share)
			return error_no_memory();
		share->ns += span->weight_ns;
		share->count += count;
	}
	return add_waker(profile, wait, resolved, span->weight_ns - runqueue_ns, count);
}

/* A phase that holds most of a span holds its middle. */
static const char *phase_of(const struct profile_source *source, const struct profile_span *span)
{
	uint64_t half = (span->end_ns - span->begin_ns) / 2;
	const struct profile_phase *phase = profile_phase_at(source, span->begin_ns + half);

	if (!phase)
		return NULL;

	bool last = phase == &source->phases.items[source->phases.count - 1];
	uint64_t end = last ? span->end_ns : MIN(phase[1].begin_ns, span->end_ns);
	return end - MAX(phase->begin_ns, span->begin_ns) >= half ? phase->name : NULL;
}

struct error *aggregator_add(const struct aggregator *aggregator,
			     const struct resolved_sample *resolved, bool list)
{
	struct profile *profile = aggregator->info->profile;
	struct profile_wait model = {
		.comm = resolved->comm,
		.host = aggregator->info->source->host,
		.command = resolved->command,
		.test = resolved->test,
		.call = resolved->call,
		.thread = resolved->thread,
		.state = resolved->wait.state,
		.reason = resolved_sample_reason(resolved),
		.bystander = resolved->bystander,
		.stack = resolved->stack,
	};
	struct profile_span span;
	struct verdict verdict;
	uint64_t runqueue_ns;

	if (!place_span(aggregator, resolved, &span, &runqueue_ns))
		return NULL;
	model.phase = phase_of(aggregator->info->source, &span);
	TRY(filter_judge(aggregator->filter, &model, &verdict));
	if (!verdict.keep)
		return NULL;
	model.idle = verdict.idle || resolved_sample_is_idle(resolved);
	add_to_totals(profile, resolved->thread, &model, span.weight_ns, runqueue_ns);
	if (!list)
		return NULL;
	if (store_is_full(profile))
		model.comm = "[others]";

	struct profile_wait *wait = store_wait(profile, &model, aggregator->options->by_thread);
	if (!wait)
		return error_no_memory();
	span.wait = wait;
	TRY(add_to_wait(profile, wait, resolved, &span, runqueue_ns));
	if (!aggregator->options->max_spans || resolved->undated)
		return NULL;
	span.detail = store_detail(profile, &(struct span_detail){
						    .flags = span.flags,
						    .waker_kind = resolved->wait.waker_kind,
						    .waker_comm = resolved->waker.comm,
						    .waker_stack = resolved->waker.stack,
						    .object = resolved->object,
						    .call = resolved->call,
						    .cpu_taker_comm = resolved->cpu_taker_comm,
						    .cpu_taker = resolved->cpu_taker,
					    });
	if (!span.detail)
		return error_no_memory();
	return timeline_add(profile, aggregator->options->max_spans, &span);
}
