/* The phases of a run. */
#include "perfdata/phase.h"
#include "profile/build/fact_reader.h"

/* A wait belongs to the phase that holds its middle. */
struct phase_state {
	uint64_t latest_middle_ns;
	bool all_are_known;
};

static struct error *add_phase(const struct fact_context *context, const char *name,
			       uint64_t begin_ns)
{
	struct profile_phase phase = { store_string(context->profile, name), begin_ns };

	return phase.name && ARRAY_PUSH(context->source->phases, phase) ? NULL : error_no_memory();
}

static struct error *add_all(const struct fact_context *context, const struct buffer *kept)
{
	struct cursor all = cursor_over(kept->data, kept->size, false);

	while (cursor_left(&all)) {
		uint64_t begin_ns = cursor_u64(&all);

		TRY(add_phase(context, cursor_string(&all), begin_ns));
	}
	return NULL;
}

static struct error *take_mark(const struct fact_context *context, const struct phase *mark)
{
	const struct phase_state *state = context->state;
	struct profile_source *source = context->source;
	uint64_t last_ns =
		source->phases.count ? source->phases.items[source->phases.count - 1].begin_ns : 0;
	/* A line that was slow to end can have begun before one of the other stream. */
	uint64_t time_ns = MAX(stream_info_elapsed(context->info, mark->time_ns), last_ns);
	uint64_t begin_ns = mark->ends ? last_ns : time_ns;
	AUTO_BUFFER struct buffer after = { 0 };

	if (context->late_phases && begin_ns < state->latest_middle_ns)
		context->late_phases->found = true;
	/* The one before has no time left. */
	if (source->phases.count && begin_ns == last_ns)
		source->phases.count--;
	if (!mark->ends || time_ns > begin_ns)
		TRY(add_phase(context, mark->name, begin_ns));
	if (!mark->ends)
		return NULL;
	buffer_printf(&after, "[after %s]", mark->name);

	const char *name = buffer_string(&after);
	TRY(buffer_check(&after));
	return add_phase(context, name, time_ns);
}

static struct error *take_record(const struct fact_context *context, const struct record *rec)
{
	const struct late_phases *late = context->late_phases;
	struct phase_state *state = context->state;
	struct phase mark;

	if (state->all_are_known)
		return NULL;
	state->all_are_known = late && late->all.size;
	if (state->all_are_known)
		return add_all(context, &late->all);
	return phase_parse(rec, &mark) ? take_mark(context, &mark) : NULL;
}

static struct error *take_sample(const struct fact_context *context,
				 struct resolved_sample *resolved)
{
	struct phase_state *state = context->state;
	uint64_t length_ns =
		resolved->wait.begin_ns ? resolved->end_ns - resolved->wait.begin_ns : 0;

	state->latest_middle_ns =
		MAX(state->latest_middle_ns,
		    stream_info_elapsed(context->info, resolved->end_ns - length_ns / 2));
	return NULL;
}

static struct error *finish(const struct fact_context *context)
{
	struct late_phases *late = context->late_phases;
	bool keeps = late && late->found && !late->all.size;

	ARRAY_FOR_EACH(phase, context->source->phases) {
		phase->begin_ns = MIN(phase->begin_ns, context->source->duration_ns);
		if (keeps) {
			buffer_u64(&late->all, phase->begin_ns);
			buffer_put(&late->all, phase->name, strlen(phase->name) + 1);
		}
	}
	return keeps ? buffer_check(&late->all) : NULL;
}

const struct fact_reader phase_reader = { .state_size = sizeof(struct phase_state),
					  .record = take_record,
					  .sample = take_sample,
					  .finish = finish };
