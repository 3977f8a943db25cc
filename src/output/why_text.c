#include <inttypes.h>

#include "analysis/causes.h"
#include "analysis/lineage.h"
#include "output/phrase.h"
#include "output/why.h"

#define SENTENCE_CAUSES 3
#define DEFAULT_CAUSES 6
#define MAX_BRANCHES 5
#define MAX_ANCESTORS 5
#define CALLERS 3
#define INDENT 16

static const char *const doings[REASON_COUNT] = {
	[REASON_OTHER] = "waiting in the kernel",
	[REASON_CPU] = "running",
	[REASON_RUN_QUEUE] = "waiting for a CPU",
	[REASON_THROTTLED] = "throttled by its cgroup",
	[REASON_STOPPED] = "stopped",
	[REASON_FUTEX] = "on a futex",
	[REASON_SLEEP] = "asleep",
	[REASON_CHILD] = "waiting for a child",
	[REASON_SIGNAL] = "waiting for a signal",
	[REASON_PIPE] = "on a pipe",
	[REASON_SOCKET] = "on a socket",
	[REASON_TERMINAL] = "on the terminal",
	[REASON_EVENT] = "waiting for an event",
	[REASON_FILE_LOCK] = "on a file lock",
	[REASON_DISK_READ] = "reading from disk",
	[REASON_DISK_WRITE] = "writing to disk",
	[REASON_DISK] = "waiting for the disk",
	[REASON_JOURNAL] = "waiting for the journal",
	[REASON_REMOTE_FILE] = "on a remote file",
	[REASON_PAGE_FAULT] = "in page faults",
	[REASON_MEMORY] = "waiting for memory",
	[REASON_KERNEL_LOCK] = "on a kernel lock",
	[REASON_UNEXPLAINED] = "unexplained",
};

/* "in fsync from save_index", "asleep in retry" */
static void phrase_doing(struct buffer *out, enum reason reason, const struct profile_stack *stack)
{
	if (doings[reason])
		buffer_printf(out, "%s", doings[reason]);
	else
		buffer_printf(out, "in %s", reason_name(reason));
	if (!stack || !stack->site || !stack->site->named || stack->site->runtime)
		return;
	buffer_printf(out, !doings[reason] || reason == REASON_PAGE_FAULT ? " from " : " in ");
	phrase_place(out, stack, 0);
}

static bool is_mostly_one(const struct cause *cause)
{
	return cause->mostly && cause->mostly_ns > cause->mostly_of_ns / 2;
}

static void phrase_cause(struct buffer *out, const struct cause *cause)
{
	const struct path_step *step = cause->step;

	if (reason_is_shared(step->reason)) {
		phrase_doing(out, step->reason, NULL);
		return;
	}
	phrase_doing(out, step->reason, step->reason == REASON_CPU ? NULL : step->stack);
	if (step->reason == REASON_CPU && is_mostly_one(cause) &&
	    cause->mostly->stack->site->named) {
		buffer_printf(out, ", mostly in ");
		phrase_place(out, cause->mostly->stack, 0);
	}
	buffer_printf(out, " (%s)", step->comm);
}

static void phrase_sentence(struct buffer *out, const struct critical_path *path,
			    const struct causes *causes)
{
	uint64_t rest_ns = path->wall_ns, slight_ns = path->wall_ns / 50;

	buffer_printf(out, "%s", duration_text(path->wall_ns).text);
	for (size_t i = 0; i < MIN(causes->list.count, SENTENCE_CAUSES); i++) {
		const struct cause *cause = causes->list.items[i];

		if (i && cause->ns < slight_ns)
			break;
		buffer_printf(out, "%s %s ", i ? "," : ":", duration_text(cause->ns).text);
		phrase_cause(out, cause);
		rest_ns -= cause->ns;
	}
	if (rest_ns > slight_ns)
		buffer_printf(out, ", %s in smaller steps", duration_text(rest_ns).text);
	buffer_printf(out, ".");
}

struct error *why_sentence(const struct critical_path *path, struct buffer *out)
{
	AUTO_CAUSES struct causes causes;

	TRY(causes_make(path, CAUSES_BY_SITE, &causes));
	phrase_sentence(out, path, &causes);
	return buffer_check(out);
}

/* "; sh > make > cc", without the middle of a long one. Nothing for the root itself. */
static void phrase_lineage(struct buffer *out, const struct critical_path *path,
			   const struct path_step *step)
{
	struct lineage lineage = lineage_of(path, step);

	for (size_t i = 0; lineage.count > 1 && i < lineage.count; i++) {
		if (i == 2 && lineage.count > MAX_ANCESTORS) {
			buffer_printf(out, " > ...");
			i = lineage.count - 2;
		}
		buffer_printf(out, "%s%s", i ? " > " : "; ", lineage.names[i]);
	}
}

static void phrase_occurrence(struct buffer *out, const struct critical_path *path,
			      const struct cause *cause)
{
	const struct path_step *step = cause->step;

	if (reason_is_shared(step->reason)) {
		if (cause->mostly)
			buffer_printf(out, "%s of it in %s",
				      share_text(cause->mostly_ns, cause->mostly_of_ns).text,
				      cause->mostly->comm);
		return;
	}
	if (cause->processes > 1)
		buffer_printf(out, "%zu processes", cause->processes);
	else
		buffer_printf(out, "pid %" PRIu32, step->thread->pid);
	if (step->reason != REASON_CPU && step->longest_ns < cause->ns - cause->ns / 20)
		buffer_printf(out, ", longest %s", duration_text(step->longest_ns).text);
	if (step->reason != REASON_CPU || cause->count == 1)
		buffer_printf(out, " at %.2f s", (double)step->longest_at_ns / NS_PER_S);
	if (step->waker_comm && step->reason != REASON_SLEEP)
		buffer_printf(out, ", woken by %s", step->waker_comm);
	phrase_lineage(out, path, step);
}

struct page {
	struct buffer text, line;
	size_t columns;
	bool color;
};

static void page_release(struct page *page)
{
	buffer_release(&page->text);
	buffer_release(&page->line);
}

/* Moves the line at hand, if there is one, to the text. */
static void end_detail(struct page *page)
{
	if (!page->line.size)
		return;
	buffer_printf(&page->text, "%*s%s", INDENT, "", page->color ? "\033[2m" : "");
	text_append_fitted(&page->text, buffer_string(&page->line), page->columns - INDENT);
	buffer_printf(&page->text, "%s\n", page->color ? "\033[0m" : "");
	page->line.size = 0;
}

/* Drops callers until it fits. */
static void write_calls(struct page *page, const struct cause *cause)
{
	bool running = cause->step->reason == REASON_CPU && cause->mostly;
	const struct profile_stack *stack = running ? cause->mostly->stack : cause->step->stack;

	if (running && cause->mostly_ns < cause->mostly_of_ns / 10)
		return;
	for (size_t callers = CALLERS + 1; stack && callers > 0; callers--) {
		page->line.size = 0;
		if (running)
			buffer_printf(&page->line, "%s in ",
				      share_text(cause->mostly_ns, cause->mostly_of_ns).text);
		if (cause->step->reason == REASON_UNEXPLAINED)
			buffer_printf(&page->line, "short waits, such as in ");
		phrase_place(&page->line, stack, callers - 1);
		if (text_width(buffer_string(&page->line)) <= page->columns - INDENT)
			break;
	}
	end_detail(page);
}

static void write_cause(struct page *page, const struct critical_path *path,
			const struct cause *cause)
{
	const struct path_step *step = cause->step;

	buffer_printf(&page->text, "%8s %5s  ", duration_text(cause->ns).text,
		      share_text(cause->ns, path->wall_ns).text);
	phrase_cause(&page->text, cause);
	buffer_printf(&page->text, "\n");
	write_calls(page, cause);
	phrase_occurrence(&page->line, path, cause);
	end_detail(page);
	if (step->held_up && !reason_is_shared(step->reason)) {
		buffer_printf(&page->line, "kept %s ", step->held_up->comm);
		phrase_doing(&page->line, step->held_up->reason, step->held_up->stack);
		end_detail(page);
	}
}

static void write_causes(struct page *page, const struct critical_path *path,
			 const struct causes *causes, size_t wanted)
{
	uint64_t rest_ns = path->wall_ns;
	size_t shown = 0;

	for (; shown < MIN(causes->list.count, wanted ?: DEFAULT_CAUSES); shown++) {
		const struct cause *cause = causes->list.items[shown];

		if (!wanted && shown && cause->ns < path->wall_ns / 100)
			break;
		write_cause(page, path, cause);
		rest_ns -= cause->ns;
	}
	if (rest_ns)
		buffer_printf(&page->text, "%8s %5s  in %zu more\n", duration_text(rest_ns).text,
			      share_text(rest_ns, path->wall_ns).text, causes->list.count - shown);
}

/* Which of a script's commands the time went under, where that is news. */
static struct error *write_branches(struct buffer *out, const struct critical_path *path)
{
	struct branches branches;
	struct error *err = branches_find(path, path->wall_ns / 50, &branches);
	size_t count = err ? 0 : MIN(branches.list.count, MAX_BRANCHES);

	for (size_t i = 0; i < count; i++) {
		const struct branch *branch = &branches.list.items[i];

		buffer_printf(out, "%s%s%s %s%s", i ? ", " : "By command: ", branch->name,
			      branch->itself ? " itself" : "", duration_text(branch->ns).text,
			      i + 1 == count ? ".\n" : "");
	}
	free(branches.list.items);
	return err;
}

static void write_limits(struct buffer *out, const struct critical_path *path,
			 const struct causes *causes)
{
	const struct profile *profile = path->profile;
	uint64_t unexplained_ns = 0, running_ns = 0;

	ARRAY_FOR_EACH(cause, causes->list) {
		enum reason reason = (*cause)->step->reason;

		unexplained_ns += reason == REASON_UNEXPLAINED ? (*cause)->ns : 0;
		running_ns += reason == REASON_CPU ? (*cause)->ns : 0;
	}
	if (!path->finished)
		buffer_printf(out, "%s had not ended when the recording did.\n", path->root->comm);
	buffer_printf(out, "Unexplained: %s", share_text(unexplained_ns, path->wall_ns).text);
	if (unexplained_ns < path->wall_ns / 20 || !unexplained_ns)
		buffer_printf(out, ".\n");
	else if (profile->cut_short)
		buffer_printf(out, ". The recording was cut short.\n");
	else if (profile->lost.samples)
		buffer_printf(out, ". Samples were lost: record with a larger -m.\n");
	else
		buffer_printf(out,
			      ". Short waits are sampled: --off-cpu-thresh 0 keeps them all.\n");
	if (running_ns > path->wall_ns / 2 && !profile->sources.items[0]->has_running)
		buffer_printf(out,
			      "Most of it is running time: record with --on-cpu to see where.\n");
}

/* Breaks lines after commas. Continued lines are indented. */
static void append_wrapped(struct buffer *out, const char *text, size_t columns)
{
	size_t used = 0;

	for (const char *comma; *text; text += strspn(text, " ")) {
		comma = strstr(text, ", ");

		size_t size = comma ? (size_t)(comma - text) + 1 : strlen(text);
		if (used && used + 1 + size > columns) {
			buffer_printf(out, "\n ");
			used = 1;
		}
		buffer_printf(out, "%s%.*s", used ? " " : "", (int)size, text);
		used += size + (used > 0);
		text += size;
	}
}

struct error *why_write_text(const struct critical_path *path, const struct format_options *options,
			     FILE *out)
{
	__attribute__((cleanup(page_release))) struct page page = {
		.columns = MAX(options->columns ?: DEFAULT_COLUMNS, 2 * INDENT),
		.color = options->color,
	};
	AUTO_CAUSES struct causes causes;
	TRY(causes_make(path, CAUSES_BY_SITE, &causes));

	phrase_sentence(&page.line, path, &causes);
	buffer_printf(&page.text, "%s", page.color ? "\033[1m" : "");
	append_wrapped(&page.text, buffer_string(&page.line), options->columns ?: SIZE_MAX);
	buffer_printf(&page.text, "%s\n\n", page.color ? "\033[0m" : "");
	page.line.size = 0;
	write_causes(&page, path, &causes, options->rows);
	buffer_printf(&page.text, "\n");
	TRY(write_branches(&page.text, path));
	write_limits(&page.text, path, &causes);
	fputs(buffer_string(&page.text), out);
	return error_first(buffer_check(&page.text), buffer_check(&page.line));
}
