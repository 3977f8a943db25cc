#include "profile/build/cut_waits.h"

static int compare_parts(const void *left, const void *right)
{
	const struct resolved_sample *a = left, *b = right;
	int by_host = strcmp(a->thread->source->host, b->thread->source->host);

	return by_host ?: COMPARE(a->thread->tid, b->thread->tid) ?: COMPARE(a->end_ns, b->end_ns);
}

static void take_from_whole(struct resolved_sample *part, const struct resolved_sample *whole)
{
	part->stack = whole->stack;
	part->reason_recorded = whole->reason_recorded;
	part->reason = whole->reason;
	part->marks = whole->marks;
	part->object = whole->object;
	part->test = whole->test;
	part->whole_ns = whole->period_ns;
	part->wait.state = whole->wait.state;
	part->wait.waker_kind = whole->wait.waker_kind;
	part->wait.waker_pid = whole->wait.waker_pid;
	part->waker = whole->waker;
	if (part->waker.thread && part->waker.thread->source != part->thread->source)
		part->waker.thread = NULL;
}

struct error *cut_waits_join(struct cut_waits *waits, const struct aggregator *aggregator)
{
	struct resolved_sample *parts = waits->parts.items;

	ARRAY_SORT(waits->parts, compare_parts);
	for (size_t begin = 0, end; begin < waits->parts.count; begin = end) {
		struct resolved_sample whole = parts[begin];

		for (end = begin + 1; end < waits->parts.count; end++)
			if (!(whole.wait.flags & WAIT_CLIPPED_END) ||
			    parts[end].thread->source->host != whole.thread->source->host ||
			    !resolved_sample_extend(&whole, &parts[end]))
				break;
		for (size_t i = begin; i < end; i++) {
			if (end - begin > 1)
				take_from_whole(&parts[i], &whole);
			parts[i].part = (uint32_t)(i - begin);
			TRY(aggregator_add(aggregator, &parts[i], true));
		}
	}
	return NULL;
}
