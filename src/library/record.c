/* offcpu_start and offcpu_stop. */
#include "library/bridge.h"
#include "library/user_tool.h"
#include "library/waits.h"
#include "profile/build/live_profile.h"
#include "profile/store.h"
#include "record/events/fallback.h"
#include "record/host/phase_mark.h"
#include "record/recording.h"

struct offcpu_recording {
	struct offcpu_record_options options;
	char *output, *buildid_dir;
	struct warning_log log;
	struct target target;
	struct recording *recording;

	struct tool collecting;
	struct live_profile live; /* its collector lives as long as the chain */
};

static const struct profile_options by_thread = { .by_thread = true };

static void release(struct offcpu_recording *self)
{
	recording_free(self->recording);
	live_profile_release(&self->live);
	target_release(&self->target);
	free(self->output);
	free(self->buildid_dir);
	free(self);
}

DEFINE_CLEANUP(struct offcpu_recording *, release)

static struct error *collect_record(struct tool *tool, const struct record *rec)
{
	TRY(collector_record(
		container_of(tool, struct offcpu_recording, collecting)->live.collector, rec));
	return tool_pass(tool, rec);
}

static struct error *collect_finish(struct tool *tool)
{
	TRY(tool_finish_delegate(tool));
	return collector_finish(
		container_of(tool, struct offcpu_recording, collecting)->live.collector);
}

static void collect_destroy(struct tool *tool)
{
	struct offcpu_recording *self = container_of(tool, struct offcpu_recording, collecting);

	collector_free(TAKE(self->live.collector));
	tool_destroy(tool->delegate);
}

static struct error *push_tools(void *context, struct tool **chain, struct machine *machine,
				struct locator *locator)
{
	struct offcpu_recording *self = context;

	TRY(live_profile_start(&self->live, &by_thread, machine, locator));
	self->collecting = (struct tool){ collect_record, collect_finish, collect_destroy, NULL };
	tool_push(chain, &self->collecting);
	return user_tool_push(chain, self->options.tool);
}

bool offcpu_default_fallback(UNUSED void *context, const struct offcpu_open_failure *failure)
{
	struct event_request request = { .name = failure->event,
					 .attr = *failure->attr,
					 .ring_pages = *failure->ring_pages };
	bool retries =
		default_fallback(NULL, &(struct open_failure){ &request, failure->cpu,
							       failure->error, failure->mapping });

	*failure->attr = request.attr;
	*failure->ring_pages = request.ring_pages;
	return retries;
}

static bool ask_caller(void *context, const struct open_failure *failure)
{
	const struct offcpu_record_options *options = context;

	return options->fallback(options->context,
				 &(struct offcpu_open_failure){
					 .event = failure->request->name,
					 .cpu = failure->cpu,
					 .error = failure->os_code,
					 .mapping = failure->mapping,
					 .attr = &failure->request->attr,
					 .ring_pages = &failure->request->ring_pages,
				 });
}

static struct error *take_options(struct offcpu_recording *self,
				  const struct offcpu_record_options *given)
{
	struct offcpu_record_options *options = &self->options;
	struct short_text pid;

	TRY(options_copy(options, sizeof(*options), given, "offcpu_record_options"));
	if (options->ring_pages & (options->ring_pages - 1))
		return error_new("ring_pages is %zu, which is no power of two",
				 options->ring_pages);
	if ((options->output && !(self->output = strdup(options->output))) ||
	    (options->buildid_dir && !(self->buildid_dir = strdup(options->buildid_dir))))
		return error_no_memory();
	warning_log_init(&self->log, options->warn, options->context);
	snprintf(pid.text, sizeof(pid.text), "%d", options->pid ? options->pid : getpid());
	return target_add_processes(&self->target, pid.text);
}

static struct error *start(const struct offcpu_record_options *given, struct offcpu_recording **out)
{
	AUTO(release) struct offcpu_recording *self = calloc(1, sizeof(*self));
	if (!self)
		return error_no_memory();
	TRY(take_options(self, given));

	const struct log *log = &self->log.log;
	struct recording_options options = {
		.recorder = recorder_defaults(&self->target, log),
		.locator = { .cache_dir = self->buildid_dir,
			     .read_only_cache = !self->output,
			     .log = log },
		.build_ids = { .style = BUILDID_LAZY, .log = log },
		.path = self->output,
		.push_tools = push_tools,
		.push_context = self,
	};

	options.recorder.anonymous = self->options.no_labels;
	options.recorder.ring_pages = self->options.ring_pages;
	options.recorder.threshold_is_fixed = self->options.threshold_ns;
	if (self->options.threshold_ns)
		options.recorder.threshold_ns = self->options.threshold_ns;
	if (self->options.fallback)
		options.recorder.fallback = (struct open_fallback){ ask_caller, &self->options };
	TRY(recording_start(&options, &self->recording));
	TRY(recording_commit(self->recording));
	*out = TAKE(self);
	return NULL;
}

struct offcpu_error *offcpu_start(const struct offcpu_record_options *options,
				  struct offcpu_recording **recording)
{
	*recording = NULL;
	return error_to_public(start(options, recording));
}

struct offcpu_error *offcpu_stop(struct offcpu_recording *recording, struct offcpu_waits **waits)
{
	AUTO(release) struct offcpu_recording *self = recording;

	if (waits)
		*waits = NULL;
	if (!self)
		return error_to_public(error_new("nothing was started"));

	struct error *err = recording_stop(self->recording);
	if (err || !waits)
		return error_to_public(err);
	recording_free(TAKE(self->recording));
	profile_sort(self->live.profile);
	return error_to_public(waits_from_profile(TAKE(self->live.profile), waits));
}

struct offcpu_error *offcpu_phase(const char *name)
{
	return error_to_public(phase_mark(name ?: "", 0, false));
}
