#include "analysis/budget_match.h"

#include <ctype.h>

#include "profile/matcher.h"

/* As a report writes a call site and its callers. */
#define CALLED_FROM " < "
#define MAX_CALLERS 8
#define MAX_WORD_LENGTH 200
#define MAX_TYPOS 2
#define MAX_RESPELLINGS 16

/* One alternative of a pattern that matches nothing, and the name that is most like it. */
struct search {
	char word[MAX_WORD_LENGTH + 1];
	struct table seen;
	const char *nearest;
	size_t distance; /* 0: the same but for case, or for signs that a pattern gives a meaning */
};

/* The edits that turn one into the other, whatever the case. */
static size_t edit_distance(const char *word, const char *name)
{
	size_t row[MAX_WORD_LENGTH + 1], length = strlen(word);

	for (size_t i = 0; i <= length; i++)
		row[i] = i;
	for (; *name; name++) {
		size_t diagonal = row[0]++;

		for (size_t i = 1; i <= length; i++) {
			bool same = tolower((unsigned char)word[i - 1]) ==
				    tolower((unsigned char)*name);
			size_t best = MIN(MIN(row[i], row[i - 1]) + 1, diagonal + !same);

			diagonal = TAKE_LEAVING(row[i], best);
		}
	}
	return row[length];
}

static bool consider_name(void *context, const char *name)
{
	struct search *search = context;
	size_t length = strlen(search->word), distance = SIZE_MAX;
	bool added = true;

	table_intern(&search->seen, &name, sizeof(name), 0, &added);
	if (!added)
		return false;
	if (strlen(name) <= length + MAX_TYPOS)
		distance = edit_distance(search->word, name);
	if (distance > MIN(MAX_TYPOS, length / 3))
		distance = strcasestr(name, search->word) ? MAX_TYPOS + strlen(name) : SIZE_MAX;
	if (distance < search->distance) {
		search->distance = distance;
		search->nearest = name;
	}
	return !distance;
}

static void find_nearest(const struct profile *profile, const char *typed, struct search *search)
{
	*search = (struct search){ .distance = SIZE_MAX };
	snprintf(search->word, sizeof(search->word), "%s", typed + (*typed == '^'));
	if (*search->word && strchr(search->word, 0)[-1] == '$')
		strchr(search->word, 0)[-1] = '\0';
	ARRAY_FOR_EACH(wait, profile->waits) {
		const struct activity what = activity_of_wait(*wait);

		activity_has_name(&what, consider_name, search);
		ARRAY_FOR_EACH(share, (*wait)->objects)
			consider_name(search, share->object->name);
	}
	table_release(&search->seen);
}

/* A piece of a pattern need not be one itself; it is then left as it is. */
static bool matches_nothing(const struct profile *profile, const char *pattern)
{
	AUTO_MATCHER struct matcher matcher = { 0 };
	AUTO(error_free) struct error *err = matcher_start(&matcher, pattern);

	ARRAY_FOR_EACH(wait, profile->waits)
		if (err || matching_share(&matcher, *wait).ns)
			return false;
	return !err;
}

static void append_literally(struct buffer *pattern, const char *name)
{
	buffer_u8(pattern, '^');
	for (; *name; name++)
		buffer_printf(pattern, "%s%c", strchr("\\^$.[|()*+?{", *name) ? "\\" : "", *name);
	buffer_u8(pattern, '$');
}

/* Takes the pattern apart. A name that is only near is not read as meant: the wait may be gone. */
static struct error *start_as_meant(const struct profile *profile, char *typed,
				    struct matcher *matcher, struct buffer *remark)
{
	AUTO_BUFFER struct buffer meant = { 0 };

	for (size_t tried = 0; typed; tried++) {
		const char *alternative = strsep(&typed, "|");
		struct search search = { 0 };
		bool ends_group = strchr(alternative, ')') && !strchr(alternative, '(');

		if (tried < MAX_RESPELLINGS && !ends_group && matches_nothing(profile, alternative))
			find_nearest(profile, alternative, &search);
		if (search.nearest)
			buffer_printf(remark,
				      search.distance ? "; '%s' is nearest to '%s'"
						      : "; '%s' is read as '%s'",
				      alternative, search.nearest);
		if (search.nearest && !search.distance)
			append_literally(&meant, search.nearest);
		else
			buffer_printf(&meant, "%s", alternative);
		buffer_printf(&meant, "%s", typed ? "|" : "");
	}
	buffer_string(&meant);
	TRY(buffer_check(&meant));
	return matcher_start(matcher, (const char *)meant.data);
}

struct chain {
	struct matcher links[1 + MAX_CALLERS];
	size_t count;
};

static void chain_release(struct chain *chain)
{
	for (size_t i = 0; i < chain->count; i++)
		matcher_release(&chain->links[i]);
}

static struct error *chain_start(struct chain *chain, const struct profile *profile, char *text,
				 struct buffer *remark)
{
	for (char *next; text; text = next) {
		next = chain->count < MAX_CALLERS ? strstr(text, CALLED_FROM) : NULL;
		if (next) {
			*next = '\0';
			next += strlen(CALLED_FROM);
		}
		TRY(start_as_meant(profile, text, &chain->links[chain->count++], remark));
	}
	return NULL;
}

/* Each link is a frame further out than the one before. */
static bool has_callers(struct chain *chain, const struct profile_stack *stack)
{
	size_t link = 0;

	for (size_t i = stack->depth; i-- && link < chain->count;)
		link += matches_name(&chain->links[link], stack->frames[i]->name);
	return link == chain->count;
}

struct error *budget_measure(const struct profile *profile, const struct budget *budget,
			     struct budget_usage *out)
{
	__attribute__((cleanup(chain_release))) struct chain chain = { 0 };
	AUTO_FREE char *pattern = strdup(budget->pattern);
	uint64_t culprit_ns = 0;

	*out = (struct budget_usage){ 0 };
	if (!pattern)
		return error_no_memory();
	TRY(chain_start(&chain, profile, pattern, &out->remark));
	ARRAY_FOR_EACH(each, profile->waits) {
		const struct profile_wait *wait = *each;
		struct object_share share = matching_share(chain.links, wait);
		uint64_t ns = budget->each ? share.longest_ns : share.ns;

		if (!share.ns || wait->reason == REASON_CPU || (budget->busy && wait->idle) ||
		    (chain.count > 1 && !has_callers(&chain, wait->stack)))
			continue;
		out->ns = budget->each ? MAX(out->ns, ns) : out->ns + ns;
		out->idle_ns += wait->idle ? ns : 0;
		out->count += share.count;
		out->longest_ns = MAX(out->longest_ns, share.longest_ns);
		out->variance += wait->variance * (double)share.ns / (double)wait->ns;
		if (!out->culprit || ns > culprit_ns) {
			out->culprit = wait;
			culprit_ns = ns;
		}
	}
	return buffer_check(&out->remark);
}
