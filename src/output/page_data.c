#include "output/page_data.h"

#include "profile/stable_name.h"

struct run {
	struct json *json;
	struct table words; /* to their places */
	size_t *row_of_wait;
};

static void run_release(struct run *run)
{
	table_release(&run->words);
	free(run->row_of_wait);
}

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

/* The index of the call site, or in a stripped program of its nearest caller with a name; or -1. */
static int64_t named_site(const struct profile_stack *stack)
{
	bool reached = false;

	for (size_t i = stack->user_depth; i--;) {
		const struct profile_frame *frame = stack->frames[i];

		reached |= frame == stack->site;
		if (reached && frame->named && !frame->runtime &&
		    strcmp(frame->name, "_start") != 0)
			return (int64_t)frame->index;
	}
	return stack->site ? (int64_t)stack->site->index : -1;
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
		json_signed(json, NULL, named_site(stack));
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

/* Gives the place of a thread name, state or reason in the list that ends the run. */
static void put_word(struct run *run, const char *text)
{
	bool added;
	size_t *place = table_intern(&run->words, text, strlen(text), sizeof(*place), &added);

	if (place && added)
		*place = table_count(&run->words) - 1;
	run->json->failed |= !place;
	json_number(run->json, NULL, place ? *place : 0);
}

static void put_wakers(struct run *run, const struct profile_wait *wait)
{
	ARRAY_FOR_EACH(waker, wait->wakers) {
		put_word(run, waker->comm);
		json_number(run->json, NULL, waker->stack->index);
		json_number(run->json, NULL, waker->ns);
	}
}

static int compare_waits(const void *left, const void *right)
{
	const struct profile_wait *a = *(const struct profile_wait *const *)left;
	const struct profile_wait *b = *(const struct profile_wait *const *)right;

	return strcmp(a->comm, b->comm) ?: compare_stacks(&a->stack, &b->stack);
}

/* In the order of the flame graph, so that the page reads its memory from front to back. */
static struct error *put_waits(struct run *run, const struct profile *profile, bool stable)
{
	AUTO_ARRAY ARRAY(const struct profile_wait *) sorted = { 0 };
	AUTO_BUFFER struct buffer comm = { 0 };
	struct json *json = run->json;

	ARRAY_FOR_EACH(each, profile->waits)
		if (!ARRAY_PUSH(sorted, *each))
			return error_no_memory();
	ARRAY_SORT(sorted, compare_waits);

	json_array(json, "waits");
	ARRAY_FOR_EACH(each, sorted) {
		const struct profile_wait *wait = *each;

		run->row_of_wait[wait->index] = (size_t)(each - sorted.items);
		comm.size = 0;
		if (stable)
			stable_thread_name(&comm, wait->comm);
		json_array(json, NULL);
		json_number(json, NULL, wait->thread->index);
		put_word(run, stable ? buffer_string(&comm) : wait->comm);
		put_word(run, profile_wait_state(wait));
		put_word(run, reason_name(wait->reason));
		json_number(json, NULL, wait->idle);
		json_number(json, NULL, wait->bystander);
		json_number(json, NULL, wait->stack->index);
		json_number(json, NULL, wait->ns);
		json_number(json, NULL, wait->runqueue_ns);
		json_number(json, NULL, wait->count);
		json_number(json, NULL, wait->longest_ns);
		put_wakers(run, wait);
		json_array_end(json);
	}
	json_array_end(json);
	return buffer_check(&comm);
}

static void put_spans(struct run *run, const struct profile *profile)
{
	struct json *json = run->json;

	json_array(json, "spans");
	ARRAY_FOR_EACH(span, profile->spans) {
		json_array(json, NULL);
		json_number(json, NULL, run->row_of_wait[span->wait->index]);
		json_number(json, NULL, span->begin_ns);
		json_number(json, NULL, span->end_ns - span->begin_ns);
		json_number(json, NULL, span->end_ns - span->woken_ns);
		json_number(json, NULL, span->weight_ns);
		json_number(json, NULL, !!(span->detail->flags & WAIT_SAMPLED));
		if (span->detail->waker_comm) {
			const struct profile_stack *stack = span->detail->waker_stack;

			put_word(run, span->detail->waker_comm);
			json_signed(json, NULL, span->waker ? (int64_t)span->waker->index : -1);
			json_signed(json, NULL, stack ? (int64_t)stack->index : -1);
		}
		json_array_end(json);
	}
	json_array_end(json);
}

struct error *page_data_put_run(struct json *json, const struct profile *profile, bool stable)
{
	__attribute__((cleanup(run_release))) struct run run = {
		.json = json,
		.row_of_wait = calloc(profile->waits.count + 1, sizeof(size_t)),
	};

	if (!run.row_of_wait)
		return error_no_memory();
	json_number(json, "duration", profile->duration_ns);
	json_number(json, "cut", profile->cut_ns);
	json_number(json, "lost", profile->lost.ns);
	json_number(json, "spansDropped", profile->spans_dropped);
	TRY(put_frames(json, profile, stable));
	TRY(put_stacks(json, profile));
	put_threads(json, profile);
	TRY(put_waits(&run, profile, stable));
	put_spans(&run, profile);

	json_array(json, "words");
	TABLE_FOR_EACH(size_t, place, &run.words)
		json_string(json, NULL, table_key(place, NULL));
	json_array_end(json);
	return NULL;
}
