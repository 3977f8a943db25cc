#include "analysis/judgment.h"

#include <inttypes.h>

#include "base/text.h"
#include "base/units.h"
#include "profile/filter.h"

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

struct error *judgment_add(struct judgment *judgment, struct finding finding, struct buffer *name,
			   struct buffer *message)
{
	AUTO_FREE char *name_copy = printable_copy(name);
	AUTO_FREE char *message_copy = printable_copy(message);

	if (!name_copy || !message_copy ||
	    !ARRAY_RESERVE(judgment->findings, judgment->findings.count + 1))
		return error_no_memory();
	finding.name = TAKE(name_copy);
	finding.message = TAKE(message_copy);
	judgment->findings.items[judgment->findings.count++] = finding;
	judgment->outcome = MAX(judgment->outcome, finding.outcome);
	return NULL;
}

void judgment_release(struct judgment *judgment)
{
	ARRAY_FOR_EACH(finding, judgment->findings) {
		free(finding->name);
		free(finding->message);
	}
	free(judgment->findings.items);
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
	if (message->size)
		buffer_printf(message, "; record again with a larger -m, or fewer tasks");
}

struct error *judge_recording(struct judgment *judgment, const struct profile *profile)
{
	const struct finding finding = { .kind = FINDING_RECORDING, .outcome = OUTCOME_UNDECIDED };
	AUTO_BUFFER struct buffer name = { 0 };
	AUTO_BUFFER struct buffer message = { 0 };

	ARRAY_FOR_EACH(each, profile->sources) {
		const struct profile_source *source = *each;

		if (!source->has_waits)
			return error_new(
				"%s has no off-CPU samples; record with 'offcpu-rec -- COMMAND'",
				source->path);
		if (!source->cut_short)
			continue;
		buffer_printf(&name, "%s", source->path);
		buffer_printf(&message,
			      "it was cut short, so its last waits are missing; record again");
		TRY(judgment_add(judgment, finding, &name, &message));
		buffer_clear(&name);
		buffer_clear(&message);
	}

	describe_loss(profile, &message);
	if (!message.size)
		return buffer_check(&message);
	buffer_printf(&name, "%s",
		      profile->sources.count > 1 ? "the recordings"
						 : profile->sources.items[0]->path);
	return judgment_add(judgment, finding, &name, &message);
}

struct usage {
	uint64_t ns, idle_ns, count;
	uint64_t culprit_ns;
	const struct profile_wait *culprit;
};

static struct error *measure(const struct profile *profile, const struct budget *budget,
			     struct usage *usage)
{
	AUTO(filter_free) struct filter *filter = NULL;

	TRY(filter_new(&(struct profile_filter){ .match = budget->pattern }, &filter));
	ARRAY_FOR_EACH(each, profile->waits) {
		const struct profile_wait *wait = *each;
		uint64_t ns = budget->each ? wait->longest_ns : wait->ns;
		struct verdict verdict;

		TRY(filter_judge(filter, wait, &verdict));
		if (!verdict.keep || (budget->busy && wait->idle))
			continue;
		usage->ns = budget->each ? MAX(usage->ns, ns) : usage->ns + ns;
		usage->idle_ns += wait->idle ? ns : 0;
		usage->count += wait->count;
		if (!usage->culprit || ns > usage->culprit_ns) {
			usage->culprit = wait;
			usage->culprit_ns = ns;
		}
	}
	return NULL;
}

struct error *judge_budget(struct judgment *judgment, const struct profile *profile,
			   const struct budget *budget)
{
	struct usage usage = { 0 };
	TRY(measure(profile, budget, &usage));

	struct finding finding = { .kind = FINDING_BUDGET,
				   .ns = usage.ns,
				   .limit_ns = budget->limit_ns };
	uint64_t lost_ns = profile->lost.ns;
	uint64_t at_worst = budget->each ? MAX(usage.ns, lost_ns) : usage.ns + lost_ns;
	AUTO_BUFFER struct buffer name = { 0 };
	AUTO_BUFFER struct buffer message = { 0 };

	buffer_printf(&name, "%s", budget->name);
	if (!usage.culprit)
		buffer_printf(&message, "no wait matches");
	else if (budget->each)
		buffer_printf(&message, "the longest is %s", duration_text(usage.ns).text);
	else
		buffer_printf(&message, "%s in %" PRIu64 " wait%s", duration_text(usage.ns).text,
			      usage.count, usage.count == 1 ? "" : "s");

	if (usage.culprit && usage.ns > budget->limit_ns) {
		finding.outcome = OUTCOME_FAIL;
		finding.culprit = usage.culprit;
		buffer_printf(&message, ", %s over",
			      duration_text(usage.ns - budget->limit_ns).text);
		if (budget->each && usage.culprit->idle)
			buffer_printf(&message, "; it is idle, which 'busy' leaves out");
		else if (!budget->each && usage.idle_ns > usage.ns / 100)
			buffer_printf(&message, "; %s is idle, which 'busy' leaves out",
				      duration_text(usage.idle_ns).text);
	} else if (at_worst > budget->limit_ns) {
		finding.outcome = OUTCOME_UNDECIDED;
		buffer_printf(&message, ", but the %s that was lost could break it",
			      duration_text(lost_ns).text);
	} else if (!usage.culprit) {
		finding.outcome = OUTCOME_NO_MATCH;
	}
	return judgment_add(judgment, finding, &name, &message);
}
