#include "analysis/noise.h"

#include "base/text.h"
#include "base/units.h"

#define MAX_PERCENT 100000
#define ENOUGH_BASELINES 3

struct error *noise_parse(const char *text, struct noise *out)
{
	AUTO_FREE char *copy = strdup(text);

	if (!copy)
		return error_no_memory();
	*out = (struct noise){ 0 };
	for (char *rest = copy; rest;) {
		char *part = text_trim(strsep(&rest, "+"));
		char *sign = strchr(part, '%');
		bool is_share = sign && !sign[1];

		if (is_share)
			*sign = '\0';

		struct error *err = is_share ? number_parse(part, 0, MAX_PERCENT, &out->percent)
					     : duration_parse(part, 0, &out->slack_ns);
		if (err)
			return error_advise(err, "give it in the form 20%%+100ms");
	}
	return NULL;
}

struct noise noise_by_default(size_t baseline_count, uint64_t wall_ns)
{
	if (baseline_count < ENOUGH_BASELINES)
		return (struct noise){ 20, 100 * NS_PER_MS };
	return (struct noise){ 5, MAX(MIN(MAX(wall_ns / 20, 50 * NS_PER_MS), 100 * NS_PER_MS),
				      wall_ns / 50) };
}

static int compare_values(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

struct spread spread_of(uint64_t *values, size_t count)
{
	qsort(values, count, sizeof(*values), compare_values);
	return (struct spread){ values[0], values[count / 2], values[count - 1] };
}

/* A few runs seldom show the extreme, so it may lie as far beyond them as they lie apart. */
uint64_t noise_limit(struct noise noise, struct spread spread)
{
	double limit = (double)spread.highest + (double)(spread.highest - spread.lowest) +
		       (double)spread.median * (double)noise.percent / 100 + (double)noise.slack_ns;

	return limit < (double)INT64_MAX ? (uint64_t)limit : INT64_MAX;
}
