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
		const struct step_change *step =
			change->steps.items[longer ? i : change->steps.count - 1 - i];
		int64_t step_ns = longer ? step_change_ns(step) : -step_change_ns(step);

		if (step_ns <= 0)
			break;
		buffer_printf(out, "%s %s ", i ? ";" : ":", duration_text((uint64_t)step_ns).text);
		phrase_step_change(out, step);
		covered_ns += (uint64_t)step_ns;
	}

	/* Else the steps would seem not to add up. */
	if (covered_ns > ns + ns / 2) {
		const struct step_change *other =
			change->steps.items[longer ? change->steps.count - 1 : 0];
		int64_t other_ns = longer ? -step_change_ns(other) : step_change_ns(other);

		if (other_ns > 0) {
			buffer_printf(out, "; but %s %s ", duration_text((uint64_t)other_ns).text,
				      longer ? "less" : "more");
			phrase_step_change(out, other);
		}
	}
	buffer_printf(out, ".");
}
