#include "profile/build/timeline.h"

/* Once they reach the limit, the spans are a heap with the lightest on top. */
static void sink(struct profile_span *spans, size_t count, size_t at)
{
	struct profile_span moving = spans[at];

	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		if (child + 1 < count && spans[child + 1].weight_ns < spans[child].weight_ns)
			child++;
		if (moving.weight_ns <= spans[child].weight_ns)
			break;
		spans[at] = spans[child];
	}
	spans[at] = moving;
}

struct error *timeline_add(struct profile *profile, size_t limit, const struct profile_span *span)
{
	if (profile->spans.count < limit)
		return ARRAY_PUSH(profile->spans, *span) ? NULL : error_no_memory();

	struct profile_span *spans = profile->spans.items;
	if (!profile->spans_dropped++)
		for (size_t i = limit / 2; i > 0; i--)
			sink(spans, limit, i - 1);
	if (span->weight_ns > spans[0].weight_ns) {
		spans[0] = *span;
		sink(spans, limit, 0);
	}
	return NULL;
}
