#include "output/change_phrase.h"

#include "output/why_phrase.h"

/* The sentence names steps until they cover this much of the change, or are this many. */
#define COVERED_PERCENT 67
#define MAX_NAMED 2
/* A change under this part of the wall time needs no explaining. */
#define NEGLIGIBLE_DIVISOR 100

void phrase_step(struct buffer *out, const struct path_step *step, unsigned mixed)
{
	struct profile_stack stack;
	struct activity what = step_unmixed(step, mixed, &stack);

	for (size_t i = 0; i < step->via_count; i++) {
		struct activity client = activity_blocked(step->via[i]);

		if (!client.object || !client.object->outgoing)
			continue;
		client.test = TAKE(what.test);
		client.phase = TAKE(what.phase);
		phrase_activity(out, &client);
		buffer_printf(out, ", while the other end was ");
		break;
	}
	phrase_activity(out, &what);
}

void phrase_step_change(struct buffer *out, const struct step_change *change)
{
	const struct path_step *step = step_change_example(change);
	struct profile_stack stack;
	struct activity what = step_unmixed(step, change->mixed, &stack);
	struct profile_command group;
	char label[128];

	if (what.reason == REASON_RUN_QUEUE) {
		buffer_printf(out, "waiting for a CPU");
	} else if (change->command_count) {
		snprintf(label, sizeof(label), "%zu %s commands", change->command_count,
			 what.command->group);
		group = (struct profile_command){ .label = label, .group = what.command->group };
		what.command = &group;
		phrase_activity(out, &what);
	} else {
		phrase_step(out, step, change->mixed);
	}
}

/* The steps by how much they added to the change, most first; and each one's part in it. */
static const struct step_change *step_at(const struct path_change *change, size_t rank, int64_t *ns)
{
	bool longer = change->after_ns >= change->before_ns;
	const struct step_change *step =
		change->steps.items[longer ? rank : change->steps.count - 1 - rank];

	*ns = longer ? step_change_ns(step) : -step_change_ns(step);
	return step;
}

/* What made up for the part of the named steps that the wall time does not show. */
static void phrase_offset(struct buffer *out, const struct path_change *change, uint64_t excess_ns)
{
	const char *way = change->after_ns >= change->before_ns ? "less" : "more";
	int64_t ns;
	const struct step_change *step = step_at(change, change->steps.count - 1, &ns);

	if (-ns <= (int64_t)(excess_ns / 2)) {
		buffer_printf(out, "; but %s %s in other steps", duration_text(excess_ns).text,
			      way);
		return;
	}
	buffer_printf(out, "; but %s %s ", duration_text((uint64_t)-ns).text, way);
	phrase_step_change(out, step);
}

void phrase_path_change(struct buffer *out, const struct path_change *change)
{
	bool longer = change->after_ns >= change->before_ns;
	uint64_t ns = longer ? change->after_ns - change->before_ns
			     : change->before_ns - change->after_ns;
	uint64_t covered_ns = 0;

	if (ns <= change->before_ns / NEGLIGIBLE_DIVISOR) {
		buffer_printf(out, "As long as before: %s.", duration_text(change->after_ns).text);
		return;
	}
	buffer_printf(out, "%s %s", duration_text(ns).text, longer ? "longer" : "shorter");
	for (size_t i = 0;
	     i < MIN(change->steps.count, MAX_NAMED) && covered_ns < ns / 100 * COVERED_PERCENT;
	     i++) {
		int64_t step_ns;
		const struct step_change *step = step_at(change, i, &step_ns);

		if (step_ns <= 0)
			break;
		buffer_printf(out, "%s %s ", i ? ";" : ":", duration_text((uint64_t)step_ns).text);
		phrase_step_change(out, step);
		covered_ns += (uint64_t)step_ns;
	}
	if (covered_ns > ns + ns / 2)
		phrase_offset(out, change, covered_ns - ns);
	buffer_printf(out, ".");
}
