#include "output/summary.h"

#include "output/text.h"
#include "profile/build/live_profile.h"
#include "profile/store.h"

struct summary {
	struct tool tool;
	struct live_profile live;
	struct buffer *text;
	struct error *failure; /* must not cost the recording */
};

static struct error *summary_record(struct tool *self, const struct record *rec)
{
	struct summary *summary = container_of(self, struct summary, tool);

	if (!summary->failure)
		summary->failure = collector_record(summary->live.collector, rec);
	return tool_pass(self, rec);
}

static struct error *summarize(struct summary *summary)
{
	TRY(TAKE(summary->failure));
	TRY(collector_finish(summary->live.collector));
	profile_sort(summary->live.profile);
	return text_summarize(summary->live.profile, summary->text);
}

static struct error *summary_finish(struct tool *self)
{
	struct summary *summary = container_of(self, struct summary, tool);
	struct error *written = tool_finish_delegate(self);
	AUTO(error_free) struct error *failure = summarize(summary);

	if (failure)
		buffer_printf(summary->text, "No summary: %s.\n", failure->message);
	return written;
}

static void summary_destroy(struct tool *self)
{
	struct summary *summary = container_of(self, struct summary, tool);

	tool_destroy(self->delegate);
	live_profile_release(&summary->live);
	error_free(summary->failure);
	free(summary);
}

struct error *summary_tool_push(struct tool **chain, struct machine *machine,
				struct locator *locator, struct buffer *text)
{
	struct summary *summary = malloc(sizeof(*summary));

	if (!summary)
		return error_no_memory();
	*summary = (struct summary){
		.tool = { summary_record, summary_finish, summary_destroy, NULL },
		.text = text,
	};

	AUTO(tool_destroy) struct tool *tool = &summary->tool;
	TRY(live_profile_start(&summary->live, &brief_profile_options, machine, locator));
	tool_push(chain, TAKE(tool));
	return NULL;
}
