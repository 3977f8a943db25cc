#include "analysis/judgment.h"

#include <inttypes.h>

#include "analysis/budget_match.h"
#include "base/text.h"
#include "base/units.h"

#define MAX_LOST_PERCENT 1

const char *outcome_name(enum outcome outcome)
{
	static const char *const names[] = { "pass", "no match", "undecided", "fail" };

	return names[outcome];
}

static char *printable_copy(struct buffer *text)
{
	AUTO_BUFFER struct buffer printable = { 0 };

	text_append_printable(&printable, buffer_string(text));

	const char *copy = buffer_string(&printable);
	return text->failed || printable.failed ? NULL : strdup(copy);
}

struct error *judgment_add(struct judgment *judgment, struct check check, struct buffer *name,
			   struct buffer *message)
{
	AUTO_FREE char *name_copy = printable_copy(name);
	AUTO_FREE char *message_copy = printable_copy(message);

	if (!name_copy || !message_copy ||
	    !ARRAY_RESERVE(judgment->checks, judgment->checks.count + 1))
		return error_no_memory();
	check.name = TAKE(name_copy);
	check.message = TAKE(message_copy);
	judgment->checks.items[judgment->checks.count++] = check;
	judgment->outcome = MAX(judgment->outcome, check.outcome);
	return NULL;
}

void judgment_release(struct judgment *judgment)
{
	ARRAY_FOR_EACH(check, judgment->checks) {
		free(check->name);
		free(check->message);
	}
	free(judgment->checks.items);
	path_change_release(&judgment->change);
}

static bool is_too_much(uint64_t lost, uint64_t kept)
{
	return 100 * (double)lost > MAX_LOST_PERCENT * ((double)lost + (double)kept);
}

static void describe_loss(const struct profile *profile, struct buffer *message)
{
	const struct profile_loss *lost = &profile->lost;

	if (lost->threads)
		buffer_printf(message, "%" PRIu64 " of its threads could not be followed",
			      lost->threads);
	else if (is_too_much(lost->ns, profile->unfiltered.off_cpu_ns))
		buffer_printf(message, "%s of waiting was lost, over %d%% of the total",
			      duration_text(lost->ns).text, MAX_LOST_PERCENT);
	else if (!lost->ns && is_too_much(lost->samples, profile->unfiltered.samples))
		buffer_printf(message, "%" PRIu64 " samples were lost, over %d%% of the total",
			      lost->samples, MAX_LOST_PERCENT);
	else if (lost->sideband_records)
		buffer_printf(
			message,
			"%" PRIu64
			" records of names and mappings were lost, so waits may have wrong names",
			lost->sideband_records);
	if (message->size)
		buffer_printf(message, "; record again with a larger -m, or fewer tasks");
}

static bool was_raised(const struct profile_source *source)
{
	return source->highest_threshold_ns > source->threshold_ns;
}

/* The longest wait that sampling may have hidden, beyond what the threshold as given hides. */
static uint64_t longest_hidden_ns(const struct profile *profile)
{
	uint64_t ns = 0;

	ARRAY_FOR_EACH(each, profile->sources) {
		const struct profile_source *source = *each;

		if (was_raised(source))
			ns = MAX(ns, source->knows_longest_unwritten
					     ? source->longest_unwritten_ns
					     : source->highest_threshold_ns);
	}
	return ns;
}

struct error *judge_recording(struct judgment *judgment, const struct profile *profile)
{
	const struct check check = { .kind = CHECK_RECORDING, .outcome = OUTCOME_UNDECIDED };
	AUTO_BUFFER struct buffer name = { 0 };
	AUTO_BUFFER struct buffer message = { 0 };

	ARRAY_FOR_EACH(each, profile->sources) {
		const struct profile_source *source = *each;

		if (!source->has_waits)
			return error_new(
				"%s has no off-CPU samples; record with 'offcpu-rec -- COMMAND'",
				source->path);
		if (was_raised(source))
			judgment->threshold_ns =
				MAX(judgment->threshold_ns, source->highest_threshold_ns);
		if (!source->cut_short)
			continue;
		buffer_printf(&name, "%s", source->path);
		buffer_printf(&message,
			      "it was cut short, so its last waits are missing; record again");
		TRY(judgment_add(judgment, check, &name, &message));
		buffer_clear(&name);
		buffer_clear(&message);
	}

	describe_loss(profile, &message);
	if (!message.size)
		return buffer_check(&message);
	buffer_printf(&name, "%s",
		      profile->sources.count > 1 ? "the recordings"
						 : profile->sources.items[0]->path);
	return judgment_add(judgment, check, &name, &message);
}

static void describe_usage(struct buffer *message, const struct budget *budget,
			   const struct budget_usage *usage, uint64_t error_ns)
{
	if (!usage->culprit)
		buffer_printf(message, "no wait matches");
	else if (budget->each)
		buffer_printf(message, "the longest is %s", duration_text(usage->ns).text);
	else
		buffer_printf(message, "%s in %" PRIu64 " wait%s", duration_text(usage->ns).text,
			      usage->count, usage->count == 1 ? "" : "s");
	if (error_ns > usage->ns / 100)
		buffer_printf(message, ", give or take %s", duration_text(error_ns).text);
}

static void describe_excess(struct buffer *message, const struct budget *budget,
			    const struct budget_usage *usage)
{
	buffer_printf(message, ", %s over", duration_text(usage->ns - budget->limit_ns).text);
	if (budget->each && usage->culprit->idle)
		buffer_printf(message, "; it is idle, which 'busy' leaves out");
	else if (!budget->each && usage->idle_ns > usage->ns / 100)
		buffer_printf(message, "; %s is idle, which 'busy' leaves out",
			      duration_text(usage->idle_ns).text);
}

struct error *judge_budget(struct judgment *judgment, const struct profile *profile,
			   const struct budget *budget)
{
	__attribute__((cleanup(budget_usage_release))) struct budget_usage usage = { 0 };
	AUTO_BUFFER struct buffer name = { 0 };
	AUTO_BUFFER struct buffer message = { 0 };

	TRY(budget_measure(profile, budget, &usage));

	uint64_t error_ns = budget->each ? 0 : path_error_ns(usage.variance);
	uint64_t lost_ns = profile->lost.ns, hidden_ns = longest_hidden_ns(profile);
	uint64_t at_least =
		MAX(usage.ns - MIN(usage.ns, error_ns), MIN(usage.ns, usage.longest_ns));
	uint64_t at_most = MAX(usage.ns + error_ns, hidden_ns);
	struct check check = { .kind = CHECK_BUDGET,
			       .outcome = OUTCOME_UNDECIDED,
			       .ns = usage.ns,
			       .limit_ns = budget->limit_ns,
			       .error_ns = error_ns };

	buffer_printf(&name, "%s", budget->name);
	describe_usage(&message, budget, &usage, error_ns);
	if (usage.culprit && at_least > budget->limit_ns) {
		check.outcome = OUTCOME_FAIL;
		check.culprit = usage.culprit;
		describe_excess(&message, budget, &usage);
	} else if (at_most > budget->limit_ns) {
		buffer_printf(
			&message,
			", but short waits were sampled, which could break it; record with a lower --off-cpu-thresh");
	} else if ((budget->each ? lost_ns : at_most + lost_ns) > budget->limit_ns) {
		buffer_printf(&message, ", but the %s that was lost could break it",
			      duration_text(lost_ns).text);
	} else {
		check.outcome = usage.culprit ? OUTCOME_PASS : OUTCOME_NO_MATCH;
	}
	buffer_printf(&message, "%s", buffer_string(&usage.remark));
	return judgment_add(judgment, check, &name, &message);
}
