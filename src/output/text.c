#include "output/text.h"

#include <inttypes.h>

#include "output/format.h"
#include "output/phrase.h"

#define SCREEN_ROWS 10
#define SUMMARY_ROWS 3
#define CALLERS 3
#define MAX_THREAD_WIDTH 24 /* a longer name pushes its own row's place to the right */
#define MIN_PLACE_WIDTH 24
#define NUMBERS_WIDTH 32

struct layout {
	const struct digest *digest;
	size_t columns, reason_width, thread_width;
	bool color;
	struct buffer *out;
	struct buffer cell;
};

static void layout_release(struct layout *layout)
{
	layout->out->failed |= layout->cell.failed;
	buffer_release(&layout->cell);
}

static const char *style(const struct layout *layout, const char *escape)
{
	return layout->color ? escape : "";
}

static const char *thread_label(struct layout *layout, const struct row *row)
{
	layout->cell.size = 0;
	phrase_row_name(&layout->cell, layout->digest, row);
	return buffer_string(&layout->cell);
}

static const char *name_title(const struct layout *layout)
{
	return layout->digest->has_labels ? "COMMAND" : "THREAD";
}

static void measure_columns(struct layout *layout)
{
	layout->reason_width = strlen("REASON");
	layout->thread_width = strlen(name_title(layout));
	for (size_t s = 0; s < SECTION_COUNT; s++) {
		const struct digest_section *section = &layout->digest->sections[s];

		for (size_t i = 0; i < section->shown; i++) {
			const struct row *row = section->rows.items[i];
			size_t reason = strlen(reason_name(row->wait->reason));
			size_t thread = text_width(thread_label(layout, row));

			layout->reason_width = MAX(layout->reason_width, reason);
			layout->thread_width =
				MAX(layout->thread_width, MIN(thread, MAX_THREAD_WIDTH));
		}
	}
}

static size_t room_after(const struct layout *layout, size_t used)
{
	return MAX(layout->columns, used + MIN_PLACE_WIDTH) - used;
}

/* Drops callers to fit, but never cuts a name: two could then look alike. */
static const char *fitting_place(struct layout *layout, const struct row *row, size_t room)
{
	for (size_t callers = CALLERS;; callers--) {
		layout->cell.size = 0;
		phrase_row_place(&layout->cell, row, callers);
		if (!callers || text_width(buffer_string(&layout->cell)) <= room)
			return buffer_string(&layout->cell);
	}
}

/* Joins the cell's lines as far as they fit. */
static void write_remarks(struct layout *layout)
{
	const size_t indent = NUMBERS_WIDTH + 2;
	size_t used = 0;

	buffer_string(&layout->cell);
	for (char *rest = (char *)layout->cell.data; rest && *rest;) {
		const char *remark = strsep(&rest, "\n");
		size_t width = text_width(remark) + strlen("; ");

		if (used && used + width - strlen("; ") <= room_after(layout, indent)) {
			buffer_printf(layout->out, "; %s", remark);
			used += width;
			continue;
		}
		buffer_printf(layout->out, "%s%*s%s%s", used ? "\n" : "", (int)indent, "",
			      style(layout, "\033[2m"), remark);
		used = width;
	}
	if (used)
		buffer_printf(layout->out, "%s\n", style(layout, "\033[0m"));
}

static void write_cause(struct layout *layout, const struct row *row)
{
	struct buffer *cell = &layout->cell;

	cell->size = 0;
	phrase_row_subject(cell, row, "\n");
	/* That a timer ends a sleep is no news. */
	if (row->waker && !row->wait->idle &&
	    !(row->wait->reason == REASON_SLEEP && row->waker->kind == WAKER_TIMER)) {
		buffer_printf(cell, "%swoken by ", cell->size ? "\n" : "");
		phrase_waker(cell, row);
	}
	if (row->wait->state != WAIT_PREEMPTED && row->runqueue_ns > row->ns / 10)
		buffer_printf(cell, "%s%s of it for a CPU", cell->size ? "\n" : "",
			      share_text(row->runqueue_ns, row->ns).text);
	if (cell->size)
		write_remarks(layout);
}

static void write_row(struct layout *layout, const struct row *row, uint64_t section_ns)
{
	struct buffer *out = layout->out;
	bool running = row->wait->reason == REASON_CPU;
	size_t room =
		room_after(layout, NUMBERS_WIDTH + layout->reason_width + layout->thread_width + 4);

	buffer_printf(out, "%8s %5s %7" PRIu64 " %7s  %-*s  ", duration_text(row->ns).text,
		      share_text(row->ns, section_ns).text, row->count,
		      running ? "-" : duration_text(row->longest_ns).text,
		      (int)layout->reason_width, reason_name(row->wait->reason));

	const char *thread = thread_label(layout, row);
	size_t padding = layout->thread_width - MIN(text_width(thread), layout->thread_width);
	buffer_printf(out, "%s", thread);

	const char *place = fitting_place(layout, row, room);
	if (*place)
		buffer_printf(out, "%*s%s", (int)padding + 2, "", place);
	buffer_printf(out, "\n");
	write_cause(layout, row);
}

static void write_header(struct layout *layout)
{
	buffer_printf(layout->out, "%s%8s %5s %7s %7s  %-*s  %-*s  WHERE%s\n",
		      style(layout, "\033[1m"), "TIME", "SHARE", "COUNT", "LONGEST",
		      (int)layout->reason_width, "REASON", (int)layout->thread_width,
		      name_title(layout), style(layout, "\033[0m"));
}

static void write_section(struct layout *layout, enum section which, bool first)
{
	const struct digest_section *section = &layout->digest->sections[which];
	uint64_t rest_ns = section->ns;

	if (which != SECTION_WAITS)
		buffer_printf(layout->out, "%s%s: %s%s%s\n", style(layout, "\033[1m"),
			      section_title(which), duration_text(section->ns).text,
			      style(layout, "\033[0m"),
			      which == SECTION_IDLE
				      ? ", with no work or while another recorded task did it"
				      : "");
	if (first)
		write_header(layout);
	for (size_t i = 0; i < section->shown; i++) {
		write_row(layout, section->rows.items[i], section->ns);
		rest_ns -= section->rows.items[i]->ns;
	}
	if (section->rows.count > section->shown)
		buffer_printf(layout->out, "%8s %5s  in %zu more\n", duration_text(rest_ns).text,
			      share_text(rest_ns, section->ns).text,
			      section->rows.count - section->shown);
}

static void write_sections(const struct digest *digest, const struct format_options *options,
			   const char *separator, struct buffer *out)
{
	__attribute__((cleanup(layout_release))) struct layout layout = {
		.digest = digest,
		.columns = options->columns ?: DEFAULT_COLUMNS,
		.color = options->color,
		.out = out,
	};
	bool first = true;

	measure_columns(&layout);
	for (enum section section = 0; section < SECTION_COUNT; section++) {
		if (!digest->sections[section].shown)
			continue;
		buffer_printf(out, "%s", separator);
		write_section(&layout, section, first);
		first = false;
	}
}

static void write_losses(const struct profile *profile, struct buffer *out)
{
	const struct profile_loss *lost = &profile->lost;
	bool lacks = lost->samples || lost->ns || lost->sideband_records || lost->threads ||
		     profile->cut_short;

	buffer_printf(out, "%s\n", lacks ? "" : " Nothing lost.");
	phrase_gaps(out, profile);
}

void text_summarize_totals(const struct profile *profile, struct buffer *out)
{
	buffer_printf(out, "Recorded %s. Off CPU %s.", duration_text(profile->duration_ns).text,
		      duration_text(profile->off_cpu_ns).text);
	if (profile->running_ns)
		buffer_printf(out, " On CPU %s.", duration_text(profile->running_ns).text);
	write_losses(profile, out);
}

struct error *text_summarize(const struct profile *profile, struct buffer *out)
{
	AUTO_DIGEST struct digest digest;
	TRY(digest_make(profile, &digest));

	buffer_printf(out, "Recorded %s. ", duration_text(profile->duration_ns).text);
	phrase_totals(out, profile, &digest);
	write_losses(profile, out);
	digest_allot_summary(&digest, SUMMARY_ROWS);
	write_sections(&digest, &(struct format_options){ 0 }, "", out);
	return buffer_check(out);
}

static void write_parked(const struct profile_process *process, struct buffer *out)
{
	if (process->parked.count)
		buffer_printf(out, "\nGoroutines still parked at the end of %s:\n",
			      profile_process_label(process));
	ARRAY_FOR_EACH(parked, process->parked)
		buffer_printf(out, "%8" PRIu32 "  %s%s%s (%s)\n", parked->count, parked->call,
			      *parked->call ? " < " : "", parked->function, parked->source);
}

static struct error *write_text(const struct profile *profile, const struct format_options *options,
				FILE *out)
{
	AUTO_BUFFER struct buffer text = { 0 };
	AUTO_DIGEST struct digest digest;
	TRY(digest_make(profile, &digest));

	if (options->rows)
		digest_allot_each(&digest, options->rows);
	else
		digest_allot(&digest, SCREEN_ROWS);
	if (options->title)
		buffer_printf(&text, "%s\n", options->title);
	phrase_heading(&text, profile);
	buffer_printf(&text, "\n");
	phrase_totals(&text, profile, &digest);
	write_losses(profile, &text);
	write_sections(&digest, options, "\n", &text);
	ARRAY_FOR_EACH(process, profile->processes)
		write_parked(*process, &text);
	fputs(buffer_string(&text), out);
	return buffer_check(&text);
}

const struct format format_text = {
	.running = true,
	.write = write_text,
};
