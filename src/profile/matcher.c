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

static bool has_own_name(const struct activity *what, bool (*accepts)(void *, const char *),
			 void *context)
{
	const char *const names[] = {
		what->comm,
		reason_name(what->reason),
		what->command ? what->command->label : NULL,
		what->test,
		what->phase,
		what->call,
		what->object ? what->object->name : NULL,
		what->behind,
		what->stack ? what->stack->source : NULL,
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

bool activity_has_name(const struct activity *what,
		       bool (*accepts)(void *context, const char *name), void *context)
{
	return has_own_name(what, accepts, context) ||
	       (what->stack && has_frame(what->stack, accepts, context));
}

bool matches_activity(struct matcher *matcher, const struct activity *what)
{
	if (has_own_name(what, accept_match, matcher))
		return true;
	if (!what->stack)
		return false;

	const bool *known = recall(matcher, what->stack);
	return known ? *known
		     : remember(matcher, what->stack,
				has_frame(what->stack, accept_match, matcher));
}

bool matches_span(struct matcher *matcher, const struct profile_span *span)
{
	const struct activity what = activity_of_span(span);

	return matches_activity(matcher, &what);
}

struct object_share matching_share(struct matcher *matcher, const struct profile_wait *wait)
{
	const struct activity what = activity_of_wait(wait);
	struct object_share sum = { 0 };

	if (matches_activity(matcher, &what))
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
