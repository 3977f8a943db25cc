#include "profile/matcher.h"

#include "profile/pattern.h"

struct error *matcher_start(struct matcher *matcher, const char *pattern)
{
	*matcher = (struct matcher){ 0 };
	TRY(pattern_compile(pattern, &matcher->regex));
	matcher->compiled = true;
	return NULL;
}

void matcher_release(struct matcher *matcher)
{
	if (matcher->compiled)
		regfree(&matcher->regex);
	table_release(&matcher->answers);
}

static const bool *recall(const struct matcher *matcher, const void *subject)
{
	return table_find(&matcher->answers, &subject, sizeof(subject));
}

/* Without memory for it, the answer is only worked out again. */
static bool remember(struct matcher *matcher, const void *subject, bool answer)
{
	bool *kept =
		table_intern(&matcher->answers, &subject, sizeof(subject), sizeof(*kept), NULL);

	if (kept)
		*kept = answer;
	return answer;
}

bool matches_name(struct matcher *matcher, const char *name)
{
	if (!name)
		return false;

	const bool *known = recall(matcher, name);
	return known ? *known
		     : remember(matcher, name, regexec(&matcher->regex, name, 0, NULL, 0) == 0);
}

static bool accept_match(void *matcher, const char *name)
{
	return matches_name(matcher, name);
}

static bool has_own_name(const struct profile_wait *wait, bool (*accepts)(void *, const char *),
			 void *context)
{
	const char *const names[] = {
		wait->comm,
		reason_name(wait->reason),
		wait->command ? wait->command->label : NULL,
		wait->test,
		wait->phase,
		wait->call,
		wait->stack->source,
	};

	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (names[i] && accepts(context, names[i]))
			return true;
	return false;
}

static bool has_frame(const struct profile_stack *stack, bool (*accepts)(void *, const char *),
		      void *context)
{
	for (size_t i = 0; i < stack->depth; i++)
		if (accepts(context, stack->frames[i]->name))
			return true;
	return false;
}

bool wait_has_name(const struct profile_wait *wait,
		   bool (*accepts)(void *context, const char *name), void *context)
{
	return has_own_name(wait, accepts, context) || has_frame(wait->stack, accepts, context);
}

bool matches_wait(struct matcher *matcher, const struct profile_wait *wait)
{
	if (has_own_name(wait, accept_match, matcher))
		return true;

	const bool *known = recall(matcher, wait->stack);
	return known ? *known
		     : remember(matcher, wait->stack,
				has_frame(wait->stack, accept_match, matcher));
}

bool matches_span(struct matcher *matcher, const struct profile_span *span)
{
	const struct profile_object *object = span->detail->object;

	return matches_wait(matcher, span->wait) || (object && matches_name(matcher, object->name));
}

struct object_share matching_share(struct matcher *matcher, const struct profile_wait *wait)
{
	struct object_share sum = { 0 };

	if (matches_wait(matcher, wait))
		return (struct object_share){ NULL, wait->ns, wait->runqueue_ns, wait->count,
					      wait->longest_ns };
	ARRAY_FOR_EACH(share, wait->objects) {
		if (!matches_name(matcher, share->object->name))
			continue;
		sum.object = sum.object ?: share->object;
		sum.ns += share->ns;
		sum.runqueue_ns += share->runqueue_ns;
		sum.count += share->count;
		sum.longest_ns = MAX(sum.longest_ns, share->longest_ns);
	}
	return sum;
}
