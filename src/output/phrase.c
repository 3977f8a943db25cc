#include "output/phrase.h"

#include <inttypes.h>

#include "profile/object_folder.h"
#include "profile/stable_name.h"

#define MAX_COMMAND_WIDTH 200

struct short_text share_text(uint64_t part, uint64_t whole)
{
	double percent = whole ? 100.0 * (double)part / (double)whole : 0;
	struct short_text out = { "<1%" };

	if (percent >= 0.95 || !part)
		snprintf(out.text, sizeof(out.text), "%.0f%%", percent);
	return out;
}

static bool is_nearly_all(uint64_t part, uint64_t whole)
{
	return part >= whole - whole / 20;
}

static bool continues_character(char byte)
{
	return ((unsigned char)byte & 0xc0) == 0x80;
}

size_t text_width(const char *text)
{
	size_t width = 0;

	for (; *text; text++)
		width += !continues_character(*text);
	return width;
}

/* At most `width` characters, ending in "..." where there were more. */
static void text_append_fitted(struct buffer *out, const char *text, size_t width)
{
	static const char ellipsis[] = "...";
	size_t size = 0;

	if (text_width(text) <= width) {
		buffer_put(out, text, strlen(text));
		return;
	}
	for (size_t kept = strlen(ellipsis); kept < width; kept++)
		for (size++; continues_character(text[size]);)
			size++;
	buffer_put(out, text, size);
	buffer_put(out, ellipsis, strlen(ellipsis));
}

static void add_call(struct buffer *out, size_t start, const struct profile_frame *frame)
{
	int length =
		(int)(frame->named ? stable_function_length(frame->name) : strlen(frame->name));

	buffer_printf(out, "%s%.*s", out->size > start ? " < " : "", length, frame->name);
}

/* Without a program to name: the kernel's innermost frames that are not the scheduler's. */
static void phrase_kernel_place(struct buffer *out, const struct profile_stack *stack,
				size_t callers)
{
	size_t start = out->size;

	for (size_t i = stack->depth, shown = 0; i > 0 && shown <= callers; i--) {
		const struct profile_frame *frame = stack->frames[i - 1];

		if (frame->named && (shown || !strstr(frame->name, "schedule"))) {
			add_call(out, start, frame);
			shown++;
		}
	}
}

bool is_telling_caller(const struct profile_frame *frame, const struct profile_frame *site)
{
	if (site->kind == FRAME_SCRIPT)
		return frame->kind == FRAME_SCRIPT && frame->runtime <= site->runtime &&
		       (!frame->library || site->library || site->runtime);
	return frame->named && !frame->runtime && (frame->jit || !site->jit) &&
	       strcmp(frame->name, "_start") != 0;
}

static void phrase_site(struct buffer *out, const struct profile_stack *stack, size_t callers,
			bool with_line)
{
	const struct profile_frame *entry = NULL; /* through which the site called the runtime */
	size_t at = stack->user_depth, start = out->size;

	if (!stack->site) {
		phrase_kernel_place(out, stack, callers);
		return;
	}
	while (stack->frames[--at] != stack->site)
		entry = stack->frames[at]->named ? stack->frames[at] : entry;
	/* In a stripped program, that is the nearest name there is. */
	if (!stack->site->named && entry)
		add_call(out, start, entry);
	add_call(out, start, stack->site);
	if (stack->source && with_line)
		buffer_printf(out, " (%s)", stack->source);
	for (; at > 0 && callers > 0; at--) {
		if (is_telling_caller(stack->frames[at - 1], stack->site)) {
			add_call(out, start, stack->frames[at - 1]);
			callers--;
		}
	}
}

void phrase_place(struct buffer *out, const struct profile_stack *stack, size_t callers)
{
	phrase_site(out, stack, callers, true);
}

void phrase_row_place(struct buffer *out, const struct row *row, size_t callers)
{
	const struct profile_wait *wait = row->wait;
	const struct profile_stack *stack = wait->stack;
	bool running = wait->reason == REASON_CPU;
	size_t start = out->size;

	if (!reason_has_place(wait->reason))
		return;
	if (running && stack->site && !stack->site->named && stack->site->file)
		buffer_printf(out, "[%s]", basename(stack->site->file->path));
	else
		phrase_site(out, stack, callers, !running);
	if (out->size == start)
		buffer_printf(out, "[unknown]");
}

bool thread_has_own_name(const struct profile_wait *wait)
{
	const struct profile_thread *first = wait->thread->process->first_thread;

	return wait->thread != first && wait->comm != first->comm;
}

void phrase_row_name(struct buffer *out, const struct digest *digest, const struct row *row)
{
	const struct profile_wait *wait = row->wait;

	if (digest->several_hosts)
		buffer_printf(out, "%s:", wait->host);
	if (wait->command) {
		buffer_printf(out, "%s",
			      row->label.among > 1 ? wait->command->group : row->label.name);
		if (!thread_has_own_name(wait))
			return;
		buffer_printf(out, " [");
	}
	if (row->several_comms)
		stable_thread_name(out, wait->comm);
	else
		buffer_printf(out, "%s", wait->comm);
	if (wait->command)
		buffer_printf(out, "]");
}

static void phrase_objects(struct buffer *out, const struct row *row)
{
	const struct object_share *largest = row->objects.items;
	struct object_folder folder = object_folder_of(largest, row->objects.count);

	if (folder.path)
		buffer_printf(out, "%zu files in %.*s", folder.files, (int)folder.length,
			      folder.path);
	else
		buffer_printf(out, "%s", largest->object->name);
	if (!folder.path && largest->object->holder)
		buffer_printf(out, ", held by %s", largest->object->holder);

	size_t more = row->objects.count - (folder.path ? folder.files : 1);
	if (more)
		buffer_printf(out, " (%s) and %zu more",
			      share_text(folder.path ? folder.ns : largest->ns, row->ns).text,
			      more);
}

void phrase_row_subject(struct buffer *out, const struct row *row, const char *separator)
{
	const struct profile_wait *wait = row->wait;
	const struct profile_frame *site = wait->stack->site;
	const char *call = row->call.name;
	/* Beside a site without a name, the place has the call already. "syscall" could be any. */
	bool has_call = call && site && site->named && site->name != call &&
			reason_has_place(wait->reason) && strcmp(call, "syscall") != 0 &&
			strcmp(call, reason_name(wait->reason)) != 0;
	bool has_objects = row->objects.count > 1 ||
			   (row->objects.count && strcmp(row->objects.items[0].object->name,
							 reason_name(wait->reason)) != 0);
	size_t start = out->size;

	if (has_call)
		buffer_printf(out, "%s", call);
	if (has_call && !is_nearly_all(row->call.ns, row->ns))
		buffer_printf(out, " (%s) and other calls", share_text(row->call.ns, row->ns).text);
	if (has_objects) {
		buffer_printf(out, "%son ", has_call ? " " : "");
		phrase_objects(out, row);
	}
	if (wait->test)
		buffer_printf(out, "%sin %s", out->size > start ? separator : "", wait->test);
	if (row->label.among > 1)
		buffer_printf(out, "%s%zu commands, the longest is %s (%s)",
			      out->size > start ? separator : "", row->label.among, row->label.name,
			      duration_text(row->label.ns).text);
}

void phrase_waker(struct buffer *out, const struct row *row)
{
	const struct profile_waker *waker = row->waker;
	uint64_t blocked_ns = row->ns - row->runqueue_ns;

	if (!waker)
		return;
	buffer_printf(out, "%s", waker->comm);
	if (waker->kind == WAKER_TASK && waker->stack->clues.marks & MARK_EXIT) {
		buffer_printf(out, " as it exited");
	} else if (waker->kind == WAKER_TASK && waker->stack->site && waker->stack->site->named) {
		buffer_printf(out, " in ");
		phrase_site(out, waker->stack, 0, false);
	}
	if (!is_nearly_all(row->waker_ns, blocked_ns))
		buffer_printf(out, " (%s)", share_text(row->waker_ns, blocked_ns).text);
}

const char *source_workload(const struct profile_source *source)
{
	const char *dashes = strstr(source->command, " -- ");

	if (!dashes)
		return "";

	/* A long path would push the arguments out of a heading. */
	const char *program = dashes + strlen(" -- ");
	const char *slash = memrchr(program, '/', strcspn(program, " "));
	return slash && *program == '/' ? slash + 1 : program;
}

void phrase_heading(struct buffer *out, const struct profile *profile)
{
	const struct profile_source *first = profile->sources.items[0];

	if (profile->sources.count > 1)
		buffer_printf(out, "%zu recordings: ", profile->sources.count);
	else
		buffer_printf(out, "%s: ", first->path);
	buffer_printf(out, "%s", duration_text(profile->duration_ns).text);
	if (profile->sources.count == 1 && *source_workload(first)) {
		buffer_printf(out, " of ");
		text_append_fitted(out, source_workload(first), MAX_COMMAND_WIDTH);
	}
	if (profile->filtered)
		buffer_printf(out, " (filtered)");
}

void phrase_totals(struct buffer *out, const struct profile *profile, const struct digest *digest)
{
	const struct digest_section *waits = &digest->sections[SECTION_WAITS];
	const struct digest_section *sleeps = &digest->sections[SECTION_SLEEPS];
	uint64_t waiting_ns = waits->ns + sleeps->ns;
	uint64_t runqueue_ns = waits->runqueue_ns + sleeps->runqueue_ns;
	uint64_t others_ns = digest->sections[SECTION_BYSTANDERS].ns;
	bool has_waits = false;

	ARRAY_FOR_EACH(source, profile->sources)
		has_waits |= (*source)->has_waits;
	if (!has_waits) {
		buffer_printf(out, "On CPU %s. This is a CPU profile: it holds no waits.",
			      duration_text(profile->running_ns).text);
		return;
	}
	buffer_printf(out, "Off CPU %s", duration_text(profile->off_cpu_ns).text);
	if (profile->off_cpu_ns)
		buffer_printf(out, ": %s waiting", duration_text(waiting_ns).text);
	if (runqueue_ns > waiting_ns / 100)
		buffer_printf(out, " (%s for a CPU)", duration_text(runqueue_ns).text);
	if (others_ns)
		buffer_printf(out, ", %s in other processes", duration_text(others_ns).text);
	if (profile->idle_ns)
		buffer_printf(out, ", %s idle", duration_text(profile->idle_ns).text);
	if (digest->sections[SECTION_IDLE].runqueue_ns > MAX(waiting_ns / 10, NS_PER_MS))
		buffer_printf(out, " (%s for a CPU)",
			      duration_text(digest->sections[SECTION_IDLE].runqueue_ns).text);
	buffer_printf(out, ".");
	if (profile->running_ns)
		buffer_printf(out, " On CPU %s.", duration_text(profile->running_ns).text);
}

static void phrase_lost_samples(struct buffer *out, const struct profile *profile)
{
	const struct profile_loss *lost = &profile->lost;
	uint64_t held_ns = profile->unfiltered.off_cpu_ns;
	const char *plural = lost->samples == 1 ? "" : "s";

	if (lost->ns)
		buffer_printf(out, "%s in %" PRIu64 " sample%s was lost (%s of all)",
			      duration_text(lost->ns).text, lost->samples, plural,
			      share_text(lost->ns, lost->ns + held_ns).text);
	else
		buffer_printf(out, "%" PRIu64 " sample%s %s lost", lost->samples, plural,
			      *plural ? "were" : "was");
	buffer_printf(out, "%s.\n", lost->ns > held_ns / 100 ? "; record with a larger -m" : "");
}

void phrase_gaps(struct buffer *out, const struct profile *profile)
{
	const struct profile_loss *lost = &profile->lost;

	if (lost->ns || lost->samples)
		phrase_lost_samples(out, profile);
	if (lost->threads)
		buffer_printf(out, "%" PRIu64 " thread%s could not be followed.\n", lost->threads,
			      lost->threads == 1 ? "" : "s");
	if (lost->sideband_records)
		buffer_printf(
			out,
			"%" PRIu64
			" records of names and mappings were lost, so some frames may be unknown.\n",
			lost->sideband_records);
	if (profile->cut_ns)
		buffer_printf(out, "%s (%s) has stacks that could not be followed to their root.\n",
			      duration_text(profile->cut_ns).text,
			      share_text(profile->cut_ns, profile->off_cpu_ns).text);
	if (profile->cut_short)
		buffer_printf(out,
			      "The recording was cut short: waits still open then are missing.\n");
}
