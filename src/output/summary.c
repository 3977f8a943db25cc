#include "output/summary.h"

#include "analysis/idle.h"
#include "output/text.h"
#include "output/why.h"
#include "profile/build/sample_role.h"
#include "profile/build/stream_info.h"
#include "profile/store.h"

/* With more waits than this, the answer is worth a command of its own. */
#define MAX_SPANS (2U << 20)

static struct error *why_first_line(const struct profile *profile, struct buffer *out)
{
	AUTO_CRITICAL_PATH struct critical_path path = { 0 };

	TRY(critical_path_find(profile, 0, &path));
	return why_sentence(&path, out);
}

struct error *summary_of_recording(const char *path, const char *cache_dir, struct buffer *text)
{
	struct profile_options options = { .running = true,
					   .judge_idle = idle_judge,
					   .stored_names_only = true,
					   .max_spans = MAX_SPANS,
					   .cache_dir = cache_dir };
	AUTO(profile_free) struct profile *profile = NULL;
	AUTO_BUFFER struct buffer line = { 0 };

	TRY(profile_load(&path, 1, &options, &profile));
	if (profile->sources.items[0]->command_process && !profile->spans_dropped) {
		/* Where why has no answer, the rest still stands. */
		AUTO(error_free) struct error *no_answer = why_first_line(profile, &line);

		if (!no_answer)
			buffer_printf(text, "%s\n", buffer_string(&line));
	}
	return text_summarize(profile, text);
}

struct totals {
	struct tool tool;
	struct event_roles roles;
	struct stream_info info;
	struct buffer *text;
};

static struct error *add_sample(struct totals *totals, const struct record *rec)
{
	struct profile *profile = totals->info.profile;
	struct sample_role role;

	TRY(sample_role_of(&totals->roles, rec, &role));
	if (role.kind == SAMPLE_IS_RUNNING)
		profile->running_ns += role.sample.period;
	if (role.kind == SAMPLE_IS_WAIT)
		profile->unfiltered.off_cpu_ns = profile->off_cpu_ns += role.sample.period;
	return NULL;
}

static struct error *totals_record(struct tool *self, const struct record *rec)
{
	struct totals *totals = container_of(self, struct totals, tool);

	if (rec->type == PERF_RECORD_SAMPLE)
		TRY(add_sample(totals, rec));
	else if (rec->type == RECORD_ATTR)
		TRY(event_roles_add(&totals->roles, rec->event));
	else
		TRY(stream_info_update(&totals->info, rec));
	return tool_pass(self, rec);
}

static struct error *totals_finish(struct tool *self)
{
	struct totals *totals = container_of(self, struct totals, tool);
	struct profile *profile = totals->info.profile;

	TRY(tool_finish_delegate(self));
	stream_info_finish(&totals->info);
	profile->duration_ns = totals->info.source->duration_ns;
	text_summarize_totals(profile, totals->text);
	return NULL;
}

static void totals_destroy(struct tool *self)
{
	struct totals *totals = container_of(self, struct totals, tool);

	tool_destroy(self->delegate);
	event_roles_release(&totals->roles);
	profile_free(totals->info.profile);
	free(totals);
}

struct error *summary_totals_push(struct tool **chain, struct buffer *text)
{
	AUTO(profile_free) struct profile *profile = profile_new(&(struct profile_options){ 0 });
	struct profile_source *source = profile ? store_source(profile, "") : NULL;
	struct totals *totals = source ? malloc(sizeof(*totals)) : NULL;

	if (!totals)
		return error_no_memory();
	*totals = (struct totals){
		.tool = { totals_record, totals_finish, totals_destroy, NULL },
		.info = { .profile = TAKE(profile), .source = source },
		.text = text,
	};
	tool_push(chain, &totals->tool);
	return NULL;
}
