#include "analysis/baseline.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "base/units.h"

#define MAX_PERCENT 100000
#define DEVIATIONS 3

struct error *noise_parse(const char *text, struct noise *out)
{
	AUTO_FREE char *copy = strdup(text);

	if (!copy)
		return error_no_memory();
	*out = (struct noise){ 0 };
	for (char *rest = copy; rest;) {
		char *part = text_trim(strsep(&rest, "+"));
		char *sign = strchr(part, '%');

		if (sign && !sign[1]) {
			*sign = '\0';
			TRY(number_parse(part, 0, MAX_PERCENT, &out->percent));
		} else {
			TRY(duration_parse(part, 0, &out->slack_ns));
		}
	}
	return NULL;
}

/* Time blocked: see blocked_ns. */
struct amount {
	uint64_t before_ns, after_ns, on_thread_ns;
};

/* The changes of one reason and call site. */
struct site {
	struct amount all, busy;
	const struct change *most_grown;
	const struct change *over; /* the most grown of those that are over their own limit */
};

struct tally {
	struct noise noise;
	bool with_bystanders;
	uint64_t delay_ns; /* see delay_of */
	struct table sites;
	struct amount total;
	const struct change *most_grown;
};

static void tally_release(struct tally *tally)
{
	table_release(&tally->sites);
}

static bool is_left_out(const struct tally *tally, const struct change *change)
{
	return change->bystander && !tally->with_bystanders;
}

static uint64_t excess(uint64_t amount, uint64_t over)
{
	return amount > over ? amount - over : 0;
}

/* The run queue measures the machine, and so do the kernel's locks while a stranger holds them. */
static uint64_t blocked_ns(const struct change_side *side, enum reason reason)
{
	bool kernel_lock = reason == REASON_KERNEL_LOCK || reason == REASON_PAGE_FAULT;

	return excess(side->ns, side->runqueue_ns + (kernel_lock ? side->on_stranger_ns : 0));
}

static struct amount amount_of(const struct change *change)
{
	return (struct amount){
		.before_ns = blocked_ns(&change->before, change->reason),
		.after_ns = blocked_ns(&change->after, change->reason),
		.on_thread_ns = change->after.on_thread_ns,
	};
}

static void add_amount(struct amount *sum, struct amount part)
{
	sum->before_ns += part.before_ns;
	sum->after_ns += part.after_ns;
	sum->on_thread_ns += part.on_thread_ns;
}

static uint64_t growth(struct amount amount)
{
	return excess(amount.after_ns, amount.before_ns);
}

/* A thread that waits for another also waits for the other's turn on a CPU. */
static uint64_t limit_of(const struct tally *tally, struct amount amount)
{
	double limit = (double)amount.before_ns * (1 + (double)tally->noise.percent / 100) +
		       (double)tally->noise.slack_ns +
		       (double)MIN(tally->delay_ns, amount.on_thread_ns);

	return limit < (double)INT64_MAX ? (uint64_t)limit : INT64_MAX;
}

static bool is_over(const struct tally *tally, struct amount amount)
{
	return amount.after_ns > limit_of(tally, amount);
}

static void keep_most_grown(const struct change **kept, const struct change *change)
{
	if (!*kept || growth(amount_of(change)) > growth(amount_of(*kept)))
		*kept = change;
}

static struct error *gather(struct tally *tally, const struct comparison *comparison)
{
	AUTO_BUFFER struct buffer key = { 0 };

	ARRAY_FOR_EACH(each, comparison->changes) {
		const struct change *change = *each;
		struct amount amount = amount_of(change);

		if (is_left_out(tally, change))
			continue;
		buffer_clear(&key);
		buffer_printf(&key, "%d %s", change->reason, change->site);
		TRY(buffer_check(&key));

		struct site *site =
			table_intern(&tally->sites, key.data, key.size, sizeof(*site), NULL);
		if (!site)
			return error_no_memory();
		add_amount(&site->all, amount);
		keep_most_grown(&site->most_grown, change);
		if (change_is_idle(change))
			continue;
		add_amount(&site->busy, amount);
		add_amount(&tally->total, amount);
		keep_most_grown(&tally->most_grown, change);
		if (is_over(tally, amount))
			keep_most_grown(&site->over, change);
	}
	return NULL;
}

/* Without a change, the finding is about all waits. */
static struct error *add_finding(struct judgment *judgment, const struct tally *tally,
				 const struct change *change, struct amount amount,
				 enum outcome outcome)
{
	const struct change *culprit = change ? change : tally->most_grown;
	struct finding finding = {
		.kind = FINDING_BASELINE,
		.outcome = outcome,
		.ns = amount.after_ns,
		.limit_ns = limit_of(tally, amount),
		.baseline_ns = amount.before_ns,
		.culprit = outcome == OUTCOME_FAIL && culprit ? change_example(culprit) : NULL,
	};
	AUTO_BUFFER struct buffer name = { 0 };
	AUTO_BUFFER struct buffer message = { 0 };

	if (change)
		buffer_printf(&name, "%s%s%s", reason_name(change->reason),
			      *change->site ? " in " : "", change->site);
	else
		buffer_printf(&name, "all waits");
	buffer_printf(&message, "%s, from %s in the baseline; the limit is %s",
		      duration_text(finding.ns).text,
		      amount.before_ns ? duration_text(amount.before_ns).text : "none",
		      duration_text(finding.limit_ns).text);
	if (outcome == OUTCOME_UNDECIDED)
		buffer_printf(
			&message,
			", and the time that was lost could hide a new wait; record with a larger -m, or raise --noise");
	return judgment_add(judgment, finding, &name, &message);
}

static struct error *judge_sites(struct judgment *judgment, const struct tally *tally)
{
	TABLE_FOR_EACH(struct site, site, &tally->sites) {
		/* A rebuild that inlines differently moves time between the stacks of a site. */
		if (site->over && growth(site->all) > tally->noise.slack_ns)
			TRY(add_finding(judgment, tally, site->over, amount_of(site->over),
					OUTCOME_FAIL));
		else if (is_over(tally, site->busy) && is_over(tally, site->all))
			TRY(add_finding(judgment, tally, site->most_grown, site->all,
					OUTCOME_FAIL));
	}
	return NULL;
}

/* Idle waits last as long as the run does, so they count only where they may have lengthened it. */
static struct error *judge_new_idle_waits(struct judgment *judgment, const struct tally *tally,
					  const struct comparison *comparison)
{
	uint64_t longer_ns =
		excess(comparison->after->duration_ns, comparison->before->duration_ns);

	if (excess(longer_ns, tally->delay_ns) <= tally->noise.slack_ns)
		return NULL;
	ARRAY_FOR_EACH(each, comparison->changes) {
		const struct change *change = *each;

		if (is_left_out(tally, change) || !change_is_idle(change))
			continue;
		if (!change->before.ns && is_over(tally, amount_of(change)))
			TRY(add_finding(judgment, tally, change, amount_of(change), OUTCOME_FAIL));
	}
	return NULL;
}

/*
 * How much longer one thread may have been held up because the machine delayed others: the growth
 * of that time, and its scatter, since which delays lie in a thread's way is chance.
 */
static uint64_t delay_of(const struct tally *tally, const struct comparison *comparison)
{
	uint64_t before_ns = 0, after_ns = 0;
	double squares = 0;

	ARRAY_FOR_EACH(each, comparison->changes) {
		const struct change *change = *each;
		uint64_t delayed_ns = change->after.ns - blocked_ns(&change->after, change->reason);
		double ns = (double)delayed_ns;

		if (is_left_out(tally, change))
			continue;
		before_ns += change->before.ns - blocked_ns(&change->before, change->reason);
		after_ns += delayed_ns;
		squares += ns * ns / (double)MAX(change->after.count, 1);
	}

	double delay_ns = (double)excess(after_ns, before_ns) + DEVIATIONS * sqrt(squares);
	return delay_ns < (double)after_ns ? (uint64_t)delay_ns : after_ns;
}

struct error *judge_baseline(struct judgment *judgment, const struct comparison *comparison,
			     struct noise noise, bool with_bystanders)
{
	__attribute__((cleanup(tally_release))) struct tally tally = {
		.noise = noise,
		.with_bystanders = with_bystanders,
	};
	size_t earlier = judgment->findings.count;

	if (comparison->before->sources.items[0]->states !=
	    comparison->after->sources.items[0]->states)
		return error_new(
			"the baseline was recorded with another --state; record both alike");
	tally.delay_ns = delay_of(&tally, comparison);
	snprintf(judgment->allowance, sizeof(judgment->allowance), "%" PRIu64 "%% + %s",
		 noise.percent, duration_text(noise.slack_ns).text);
	TRY(gather(&tally, comparison));
	TRY(judge_sites(judgment, &tally));
	if (judgment->findings.count == earlier)
		TRY(judge_new_idle_waits(judgment, &tally, comparison));

	enum outcome outcome = OUTCOME_PASS;
	if (is_over(&tally, tally.total))
		outcome = OUTCOME_FAIL;
	else if (comparison->after->lost.ns > noise.slack_ns)
		outcome = OUTCOME_UNDECIDED;
	return add_finding(judgment, &tally, NULL, tally.total, outcome);
}
