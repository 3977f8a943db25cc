/* The changes that matter, for people: the same tables as text and as Markdown. */
#include <inttypes.h>

#include "analysis/comparison.h"
#include "output/change_phrase.h"
#include "output/diff.h"
#include "output/markdown.h"
#include "output/phrase.h"

#define CALLERS 3
#define DEFAULT_STEPS 5
#define MIN_PLACE_WIDTH 24
#define NUMBERS_WIDTH 43
/* A change under this part of the largest is only counted, unless --top asks for rows. */
#define SMALL_DIVISOR 100

struct total {
	const char *name;
	uint64_t before_ns, after_ns;
};

enum {
	LIST_GREW,
	LIST_SHRANK,
	LIST_OTHERS,
	LIST_COUNT
};

struct list {
	const char *title, *head;
	size_t default_rows;
	ARRAY(const struct wait_change *) rows; /* largest first */
	size_t rest;
	int64_t rest_ns;
};

struct tables {
	const struct comparison *comparison;
	ARRAY(const struct wait_change *) by_size;
	ARRAY(const struct step_change *) steps; /* from most grown to most shrunk */
	struct total totals[1 + SECTION_COUNT];
	struct list lists[LIST_COUNT];
	struct buffer cell;
};

static void tables_release(struct tables *tables)
{
	free(tables->by_size.items);
	free(tables->steps.items);
	for (size_t i = 0; i < COUNT_OF(tables->lists); i++)
		free(tables->lists[i].rows.items);
	buffer_release(&tables->cell);
}

static enum section section_of(const struct wait_change *change)
{
	if (change_is_idle(change))
		return SECTION_IDLE;
	if (change->bystander)
		return SECTION_BYSTANDERS;
	return change->reason == REASON_CPU ? SECTION_RUNNING : SECTION_WAITS;
}

static int compare_sizes(const void *left, const void *right)
{
	const struct wait_change *a = *(const struct wait_change *const *)left;
	const struct wait_change *b = *(const struct wait_change *const *)right;

	return COMPARE(llabs(change_ns(b)), llabs(change_ns(a)))
		       ?: COMPARE(change_example(a)->index, change_example(b)->index);
}

/* Takes the changes largest first. rows is --top. */
static struct error *fill_lists(struct tables *tables, size_t rows)
{
	int64_t least_ns = 0;

	ARRAY_FOR_EACH(each, tables->by_size) {
		const struct wait_change *change = *each;
		int64_t ns = change_ns(change);
		size_t which = change->bystander ? LIST_OTHERS : ns > 0 ? LIST_GREW : LIST_SHRANK;
		struct list *list = &tables->lists[which];

		if (!ns || change_is_idle(change))
			continue;
		if (!rows && !change->bystander)
			least_ns = MAX(least_ns, llabs(ns) / SMALL_DIVISOR);
		if (list->rows.count == (rows ?: list->default_rows) || llabs(ns) < least_ns) {
			list->rest++;
			list->rest_ns += ns;
		} else if (!ARRAY_PUSH(list->rows, change)) {
			return error_no_memory();
		}
	}
	return NULL;
}

static struct error *choose_steps(struct tables *tables, size_t rows)
{
	const struct path_change *path = &tables->comparison->path;
	size_t count = path->steps.count, most = rows ?: DEFAULT_STEPS;
	int64_t least_ns =
		rows ? 0 : (int64_t)(MAX(path->before_ns, path->after_ns) / SMALL_DIVISOR);

	for (size_t i = 0; i < count; i++) {
		int64_t ns = step_change_ns(path->steps.items[i]);

		if (llabs(ns) > least_ns && (ns > 0 ? i : count - 1 - i) < most &&
		    !ARRAY_PUSH(tables->steps, path->steps.items[i]))
			return error_no_memory();
	}
	return NULL;
}

static struct error *tables_build(struct tables *tables, const struct comparison *comparison,
				  size_t rows)
{
	*tables = (struct tables){
		.totals = { { "Wall time", comparison->path.before_ns,
			      comparison->path.after_ns } },
		.comparison = comparison,
		.lists = { { .title = "Grew", .head = "GREW", .default_rows = 8 },
			   { .title = "Shrank", .head = "SHRANK", .default_rows = 8 },
			   { .title = "In other processes", .head = "OTHERS", .default_rows = 3 } },
	};
	for (enum section section = 0; section < SECTION_COUNT; section++)
		tables->totals[1 + section].name = section_title(section);
	ARRAY_FOR_EACH(change, tables->comparison->changes) {
		struct total *total = &tables->totals[1 + section_of(*change)];

		total->before_ns += (*change)->before.ns;
		total->after_ns += (*change)->after.ns;
		if (!ARRAY_PUSH(tables->by_size, *change))
			return error_no_memory();
	}
	ARRAY_SORT(tables->by_size, compare_sizes);
	TRY(choose_steps(tables, rows));
	return fill_lists(tables, rows);
}

static struct short_text change_text(int64_t ns)
{
	const char *sign = ns < 0 ? "-" : "+";
	struct short_text out;

	snprintf(out.text, sizeof(out.text), "%s%.20s", ns ? sign : "",
		 duration_text((uint64_t)llabs(ns)).text);
	return out;
}

static struct short_text side_text(const struct change_side *side)
{
	return side->heaviest ? duration_text(side->ns) : (struct short_text){ "-" };
}

static struct short_text counts_text(const struct wait_change *change)
{
	struct short_text out;

	snprintf(out.text, sizeof(out.text), "%" PRIu64 " to %" PRIu64,
		 MIN(change->before.count, UINT32_MAX), MIN(change->after.count, UINT32_MAX));
	return out;
}

/* Drops callers to fit, and cuts no name. */
static const char *place_of(struct tables *tables, const struct wait_change *change, size_t room)
{
	for (size_t callers = CALLERS;; callers--) {
		tables->cell.size = 0;
		if (*change->frames)
			phrase_place(&tables->cell, change_example(change)->stack, callers);
		if (!callers || text_width(buffer_string(&tables->cell)) <= room)
			return buffer_string(&tables->cell);
	}
}

/* What is lost or cut in either run, a line each. */
static const char *gaps_of(struct tables *tables)
{
	const struct profile *runs[] = { tables->comparison->before, tables->comparison->after };

	tables->cell.size = 0;
	for (size_t i = 0; i < COUNT_OF(runs); i++) {
		AUTO_BUFFER struct buffer gaps = { 0 };

		phrase_gaps(&gaps, runs[i]);
		for (const char *line = buffer_string(&gaps); *line; line = strchr(line, '\n') + 1)
			buffer_printf(&tables->cell, "%s: %.*s\n", runs[i]->sources.items[0]->path,
				      (int)strcspn(line, "\n"), line);
		tables->cell.failed |= gaps.failed;
	}
	return buffer_string(&tables->cell);
}

static void write_text_list(struct tables *tables, const struct list *list,
			    const struct format_options *options, struct buffer *out)
{
	const char *plain = options->color ? "\033[0m" : "";
	size_t reason_width = strlen("REASON"), thread_width = strlen("THREAD");

	for (size_t i = 0; i < COUNT_OF(tables->lists); i++) {
		ARRAY_FOR_EACH(row, tables->lists[i].rows) {
			reason_width = MAX(reason_width, strlen(reason_name((*row)->reason)));
			thread_width = MAX(thread_width, text_width((*row)->comm));
		}
	}

	size_t used = NUMBERS_WIDTH + reason_width + thread_width + 4;
	size_t room =
		options->columns ? MAX(options->columns, used + MIN_PLACE_WIDTH) - used : SIZE_MAX;

	buffer_printf(out, "\n%s%9s %8s %8s %13s  %-*s  %-*s  WHERE%s\n",
		      options->color ? "\033[1m" : "", list->head, "BEFORE", "AFTER", "COUNT",
		      (int)reason_width, "REASON", (int)thread_width, "THREAD", plain);
	ARRAY_FOR_EACH(row, list->rows) {
		const struct wait_change *change = *row;
		const char *place = place_of(tables, change, room);
		const char *color = change_ns(change) > 0 ? "\033[31m" : "\033[32m";

		buffer_printf(out, "%s%9s%s %8s %8s %13s  %-*s  %s%*s", options->color ? color : "",
			      change_text(change_ns(change)).text, plain,
			      side_text(&change->before).text, side_text(&change->after).text,
			      counts_text(change).text, (int)reason_width,
			      reason_name(change->reason), change->comm,
			      *place ? (int)(thread_width - text_width(change->comm)) + 2 : 0, "");
		buffer_printf(out, "%s\n", place);
	}
	if (list->rest)
		buffer_printf(out, "%9s  in %zu more\n", change_text(list->rest_ns).text,
			      list->rest);
}

static struct short_text step_time(uint64_t ns)
{
	return ns ? duration_text(ns) : (struct short_text){ "-" };
}

static void write_text_steps(const struct tables *tables, const struct format_options *options,
			     struct buffer *out)
{
	if (tables->steps.count)
		buffer_printf(out, "\n%s%9s %8s %8s  STEP%s\n", options->color ? "\033[1m" : "",
			      "ON PATH", "BEFORE", "AFTER", options->color ? "\033[0m" : "");
	ARRAY_FOR_EACH(step, tables->steps) {
		buffer_printf(out, "%9s %8s %8s  ", change_text(step_change_ns(*step)).text,
			      step_time((*step)->before_ns).text,
			      step_time((*step)->after_ns).text);
		phrase_step_change(out, *step);
		buffer_u8(out, '\n');
	}
}

static void write_markdown_steps(struct tables *tables, FILE *out)
{
	if (tables->steps.count)
		fputs("\n### On the critical path\n\n| Change | Before | After | Step |\n|--:|--:|--:|---|\n",
		      out);
	ARRAY_FOR_EACH(step, tables->steps) {
		fprintf(out, "| %s | %s | %s | ", change_text(step_change_ns(*step)).text,
			step_time((*step)->before_ns).text, step_time((*step)->after_ns).text);
		tables->cell.size = 0;
		phrase_step_change(&tables->cell, *step);
		markdown_write_text(out, buffer_string(&tables->cell));
		fputs(" |\n", out);
	}
}

static bool has_time(const struct total *total)
{
	return total->before_ns || total->after_ns;
}

static struct short_text total_change(const struct total *total)
{
	return change_text((int64_t)(total->after_ns - total->before_ns));
}

struct error *diff_write_text(const struct comparison *comparison,
			      const struct format_options *options, FILE *out)
{
	__attribute__((cleanup(tables_release))) struct tables tables = { 0 };
	AUTO_BUFFER struct buffer text = { 0 };

	TRY(tables_build(&tables, comparison, options->rows));
	if (options->title)
		buffer_printf(&text, "%s\n", options->title);
	if (comparison->path.known) {
		phrase_path_change(&text, &comparison->path);
		buffer_printf(&text, "\n\n");
	}
	buffer_printf(&text, "Before: ");
	phrase_heading(&text, comparison->before);
	buffer_printf(&text, "\nAfter:  ");
	phrase_heading(&text, comparison->after);
	buffer_printf(&text, "\n%s\n%s%9s %8s %8s%s\n", gaps_of(&tables),
		      options->color ? "\033[1m" : "", "CHANGE", "BEFORE", "AFTER",
		      options->color ? "\033[0m" : "");
	for (const struct total *total = tables.totals;
	     total < tables.totals + COUNT_OF(tables.totals); total++)
		if (has_time(total))
			buffer_printf(&text, "%9s %8s %8s  %s\n", total_change(total).text,
				      duration_text(total->before_ns).text,
				      duration_text(total->after_ns).text, total->name);
	write_text_steps(&tables, options, &text);

	for (size_t i = 0; i < COUNT_OF(tables.lists); i++) {
		const struct list *list = &tables.lists[i];

		if (list->rows.count)
			write_text_list(&tables, list, options, &text);
		else if (list->rest)
			buffer_printf(&text, "\n%9s  in small changes\n",
				      change_text(list->rest_ns).text);
	}
	fputs(buffer_string(&text), out);
	return buffer_check(&tables.cell) ?: buffer_check(&text);
}

static void write_markdown_list(struct tables *tables, const struct list *list, FILE *out)
{
	if (!list->rows.count)
		return;
	fprintf(out, "\n### %s\n\n", list->title);
	fputs("| Change | Before | After | Count | Reason | Thread | Where |\n"
	      "|--:|--:|--:|--:|---|---|---|\n",
	      out);
	ARRAY_FOR_EACH(row, list->rows) {
		const struct wait_change *change = *row;

		fprintf(out, "| %s | %s | %s | %s | %s | ", change_text(change_ns(change)).text,
			side_text(&change->before).text, side_text(&change->after).text,
			counts_text(change).text, reason_name(change->reason));
		markdown_write_text(out, change->comm);
		fputs(" | ", out);
		markdown_write_text(out, place_of(tables, change, SIZE_MAX));
		fputs(" |\n", out);
	}
	if (list->rest)
		fprintf(out, "| %s | | | | | | in %zu more |\n", change_text(list->rest_ns).text,
			list->rest);
}

struct error *diff_write_markdown(const struct comparison *comparison,
				  const struct format_options *options, FILE *out)
{
	__attribute__((cleanup(tables_release))) struct tables tables = { 0 };

	TRY(tables_build(&tables, comparison, options->rows));
	if (options->title)
		buffer_printf(&tables.cell, "%s", options->title);
	else
		buffer_printf(&tables.cell, "From %s to %s",
			      comparison->before->sources.items[0]->path,
			      comparison->after->sources.items[0]->path);
	fputs("## ", out);
	markdown_write_text(out, buffer_string(&tables.cell));
	if (comparison->path.known) {
		fputs("\n\n", out);
		tables.cell.size = 0;
		phrase_path_change(&tables.cell, &comparison->path);
		markdown_write_text(out, buffer_string(&tables.cell));
	}
	fputs("\n\n| | Change | Before | After |\n|---|--:|--:|--:|\n", out);
	for (const struct total *total = tables.totals;
	     total < tables.totals + COUNT_OF(tables.totals); total++)
		if (has_time(total))
			fprintf(out, "| %s | %s | %s | %s |\n", total->name,
				total_change(total).text, duration_text(total->before_ns).text,
				duration_text(total->after_ns).text);

	const char *gaps = gaps_of(&tables);
	if (*gaps)
		fputc('\n', out);
	markdown_write_text(out, gaps);
	write_markdown_steps(&tables, out);
	for (size_t i = 0; i < COUNT_OF(tables.lists); i++)
		write_markdown_list(&tables, &tables.lists[i], out);
	return buffer_check(&tables.cell);
}
