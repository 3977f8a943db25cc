#include "report/page_data.h"

#include "report/stable_name.h"

static struct error *put_frames(struct json *json, const struct profile *profile, bool stable)
{
	AUTO_BUFFER struct buffer name = { 0 };

	json_array(json, "frames");
	ARRAY_FOR_EACH(each, profile->frames) {
		name.size = 0;
		if (stable)
			stable_frame_name(&name, *each);
		json_array(json, NULL);
		json_string(json, NULL, stable ? buffer_string(&name) : (*each)->name);
		json_bool(json, NULL, (*each)->kernel);
		json_array_end(json);
	}
	json_array_end(json);
	return buffer_check(&name);
}

static size_t shared_depth(const struct profile_stack *a, const struct profile_stack *b)
{
	size_t depth = 0;

	while (depth < MIN(a->depth, b->depth) && a->frames[depth] == b->frames[depth])
		depth++;
	return depth;
}

static int compare_stacks(const void *left, const void *right)
{
	const struct profile_stack *a = *(const struct profile_stack *const *)left;
	const struct profile_stack *b = *(const struct profile_stack *const *)right;
	size_t depth = shared_depth(a, b);

	if (depth == MIN(a->depth, b->depth))
		return COMPARE(a->depth, b->depth);
	return COMPARE(a->frames[depth]->index, b->frames[depth]->index);
}

/* Sorted, so that each leaves out the start that it shares with the one before. */
static struct error *put_stacks(struct json *json, const struct profile *profile)
{
	AUTO_ARRAY ARRAY(const struct profile_stack *) sorted = { 0 };

	ARRAY_FOR_EACH(each, profile->stacks)
		if (!ARRAY_PUSH(sorted, *each))
			return error_no_memory();
	ARRAY_SORT(sorted, compare_stacks);

	json_array(json, "stacks");
	ARRAY_FOR_EACH(each, sorted) {
		const struct profile_stack *stack = *each;
		size_t shared = each == sorted.items ? 0 : shared_depth(each[-1], stack);

		json_array(json, NULL);
		json_number(json, NULL, stack->index);
		json_signed(json, NULL, stack->site ? (int64_t)stack->site->index : -1);
		json_number(json, NULL, shared);
		for (size_t i = shared; i < stack->depth; i++)
			json_number(json, NULL, stack->frames[i]->index);
		json_array_end(json);
	}
	json_array_end(json);
	return NULL;
}

static void put_threads(struct json *json, const struct profile *profile)
{
	json_array(json, "threads");
	ARRAY_FOR_EACH(each, profile->threads) {
		const struct profile_thread *thread = *each;

		json_array(json, NULL);
		json_string(json, NULL, thread->comm);
		json_number(json, NULL, thread->tid);
		json_string(json, NULL, profile->sources.count > 1 ? thread->source->host : "");
		json_number(json, NULL, thread->begin_ns);
		json_number(json, NULL, thread->end_ns);
		json_array_end(json);
	}
	json_array_end(json);
}

static void put_wakers(struct json *json, const struct profile_wait *wait)
{
	json_array(json, NULL);
	ARRAY_FOR_EACH(waker, wait->wakers) {
		json_array(json, NULL);
		json_string(json, NULL, waker->comm);
		json_number(json, NULL, waker->stack->index);
		json_number(json, NULL, waker->ns);
		json_array_end(json);
	}
	json_array_end(json);
}

static struct error *put_waits(struct json *json, const struct profile *profile, bool stable)
{
	AUTO_BUFFER struct buffer comm = { 0 };

	json_array(json, "waits");
	ARRAY_FOR_EACH(each, profile->waits) {
		const struct profile_wait *wait = *each;

		comm.size = 0;
		if (stable)
			stable_thread_name(&comm, wait->comm);
		json_array(json, NULL);
		json_number(json, NULL, wait->thread->index);
		json_string(json, NULL, stable ? buffer_string(&comm) : wait->comm);
		json_string(json, NULL, profile_wait_state(wait));
		json_string(json, NULL, reason_name(wait->reason));
		json_bool(json, NULL, wait->idle);
		json_bool(json, NULL, wait->bystander);
		json_number(json, NULL, wait->stack->index);
		json_number(json, NULL, wait->ns);
		json_number(json, NULL, wait->runqueue_ns);
		json_number(json, NULL, wait->count);
		json_number(json, NULL, wait->longest_ns);
		put_wakers(json, wait);
		json_array_end(json);
	}
	json_array_end(json);
	return buffer_check(&comm);
}

static void put_spans(struct json *json, const struct profile *profile)
{
	json_array(json, "spans");
	ARRAY_FOR_EACH(span, profile->spans) {
		json_array(json, NULL);
		json_number(json, NULL, span->wait->index);
		json_number(json, NULL, span->begin_ns);
		json_number(json, NULL, span->end_ns - span->begin_ns);
		json_number(json, NULL, span->end_ns - span->woken_ns);
		json_number(json, NULL, span->weight_ns);
		json_bool(json, NULL, span->flags & WAIT_SAMPLED);
		if (span->waker_comm) {
			const struct profile_stack *stack = span->waker_stack;

			json_string(json, NULL, span->waker_comm);
			json_signed(json, NULL, span->waker ? (int64_t)span->waker->index : -1);
			json_signed(json, NULL, stack ? (int64_t)stack->index : -1);
		}
		json_array_end(json);
	}
	json_array_end(json);
}

struct error *page_data_put_run(struct json *json, const struct profile *profile, bool stable)
{
	json_number(json, "duration", profile->duration_ns);
	json_number(json, "cut", profile->cut_ns);
	json_number(json, "lost", profile->lost.ns);
	json_number(json, "spansDropped", profile->spans_dropped);
	TRY(put_frames(json, profile, stable));
	TRY(put_stacks(json, profile));
	put_threads(json, profile);
	TRY(put_waits(json, profile, stable));
	put_spans(json, profile);
	return NULL;
}
