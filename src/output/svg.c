/* A flame graph as a still picture: no script, so it shows wherever an image does. */
#include <string.h>

#include "base/units.h"
#include "output/format.h"
#include "output/markup.h"
#include "output/phrase.h"
#include "output/title.h"

#define WIDTH 1200
#define MARGIN 12
#define ROW 18
#define LETTER 6.7	  /* the width of one, at the boxes' font size */
#define NARROWEST_BOX 0.3 /* narrower ones are left out, with all that is under them */
#define DOMINANT_SHARE 0.8

/* Reasons take the colours in the order of their size, as on the page. */
static const char *const colors[] = { "#f9b189", "#92c9ff", "#88d8ae", "#d8b2f5", "#ddc276",
				      "#fca9bb", "#6cd7e3", "#afd28c", "#b7bdff", "#feaba0" };
#define COLOR_MIXED "#d0d5e1"
#define COLOR_IDLE "#e4e6ea"

/* The waits from begin to end, which share their path down to this depth. */
struct box {
	size_t begin, end, depth;
	uint64_t offset_ns, ns;
};

struct flame {
	ARRAY(const struct profile_wait *) waits; /* by path */
	ARRAY(struct box) boxes;		  /* by depth */
	uint64_t total_ns, idle_ns, busy_ns[REASON_COUNT];
};

static void flame_release(struct flame *flame)
{
	free(flame->waits.items);
	free(flame->boxes.items);
}

/* A wait's path is its thread's name, its label if it has one, and then its frames. */
static const struct profile_frame *frame_at(const struct profile_wait *wait, size_t step)
{
	size_t first = wait_flame_label(wait) ? 2 : 1;

	return step >= first && step - first < wait->stack->depth
		       ? wait->stack->frames[step - first]
		       : NULL;
}

/* NULL past the end. */
static const char *name_at(const struct profile_wait *wait, size_t step)
{
	const struct profile_frame *frame = frame_at(wait, step);

	if (frame)
		return frame->name;
	return step == 0 ? wait->comm : step == 1 ? wait_flame_label(wait) : NULL;
}

static int compare_paths(const void *left, const void *right)
{
	const struct profile_wait *a = *(const struct profile_wait *const *)left;
	const struct profile_wait *b = *(const struct profile_wait *const *)right;

	for (size_t step = 0;; step++) {
		const char *one = name_at(a, step), *other = name_at(b, step);

		if (!one || !other)
			return COMPARE(!one, !other);
		if (one != other)
			return strcmp(one, other);
	}
}

static int compare_widths(const void *left, const void *right)
{
	const struct box *a = left, *b = right;

	return a->ns != b->ns ? COMPARE(b->ns, a->ns) : COMPARE(a->begin, b->begin);
}

static double pixels(const struct flame *flame, uint64_t ns)
{
	return (double)ns * (WIDTH - 2 * MARGIN) / (double)MAX(flame->total_ns, 1);
}

/* Appends the children that are wide enough, widest first. */
static struct error *split(struct flame *flame, struct box parent)
{
	const struct profile_wait **waits = flame->waits.items;
	size_t first = flame->boxes.count;

	for (size_t at = parent.begin; at < parent.end && name_at(waits[at], parent.depth);) {
		const char *name = name_at(waits[at], parent.depth);
		struct box child = { .begin = at, .depth = parent.depth + 1 };

		for (; at < parent.end && name_at(waits[at], parent.depth) == name; at++)
			child.ns += waits[at]->ns;
		child.end = at;
		if (pixels(flame, child.ns) >= NARROWEST_BOX && !ARRAY_PUSH(flame->boxes, child))
			return error_no_memory();
	}
	array_sort(flame->boxes.items + first, flame->boxes.count - first, sizeof(struct box),
		   compare_widths);
	for (size_t i = first; i < flame->boxes.count; i++) {
		flame->boxes.items[i].offset_ns = parent.offset_ns;
		parent.offset_ns += flame->boxes.items[i].ns;
	}
	return NULL;
}

static struct error *lay_out(struct flame *flame, const struct profile *profile)
{
	ARRAY_FOR_EACH(each, profile->waits) {
		const struct profile_wait *wait = *each;

		if (!ARRAY_PUSH(flame->waits, wait))
			return error_no_memory();
		flame->total_ns += wait->ns;
		*(wait->idle ? &flame->idle_ns : &flame->busy_ns[wait->reason]) += wait->ns;
	}
	ARRAY_SORT(flame->waits, compare_paths);

	struct box root = { .end = flame->waits.count, .ns = flame->total_ns };
	if (!ARRAY_PUSH(flame->boxes, root))
		return error_no_memory();
	for (size_t i = 0; i < flame->boxes.count; i++)
		TRY(split(flame, flame->boxes.items[i]));
	return NULL;
}

static size_t rank_of(const struct flame *flame, size_t reason)
{
	size_t rank = 0;

	for (size_t other = 0; other < REASON_COUNT; other++)
		rank += flame->busy_ns[other] > flame->busy_ns[reason] ||
			(flame->busy_ns[other] == flame->busy_ns[reason] && other < reason);
	return rank;
}

static const char *color_of_reason(const struct flame *flame, size_t reason)
{
	return colors[rank_of(flame, reason) % COUNT_OF(colors)];
}

static const char *color_of_box(const struct flame *flame, const struct box *box)
{
	uint64_t busy_ns[REASON_COUNT] = { 0 }, idle_ns = 0;
	double most = DOMINANT_SHARE * (double)box->ns;

	for (size_t i = box->begin; i < box->end; i++) {
		const struct profile_wait *wait = flame->waits.items[i];

		*(wait->idle ? &idle_ns : &busy_ns[wait->reason]) += wait->ns;
	}
	for (size_t reason = 0; reason < REASON_COUNT; reason++)
		if ((double)busy_ns[reason] > most)
			return color_of_reason(flame, reason);
	return (double)idle_ns > most ? COLOR_IDLE : COLOR_MIXED;
}

static void put_box(FILE *out, const struct flame *flame, const struct box *box, size_t top)
{
	const struct profile_wait *wait = box->depth ? flame->waits.items[box->begin] : NULL;
	const char *name = wait ? name_at(wait, box->depth - 1) : "all";
	const struct profile_frame *frame = wait ? frame_at(wait, box->depth - 1) : NULL;
	double x = MARGIN + pixels(flame, box->offset_ns), width = pixels(flame, box->ns);
	size_t y = top + box->depth * ROW;

	fputs("<g><title>", out);
	markup_put(out, name);
	fprintf(out, " (%s, %.1f%%)</title>", duration_text(box->ns).text,
		100 * (double)box->ns / (double)flame->total_ns);
	fprintf(out,
		"<rect x=\"%.2f\" y=\"%zu\" width=\"%.2f\" height=\"%d\" rx=\"2\" fill=\"%s\"%s/>",
		x, y, width > 3 ? width - 1 : width, ROW - 1, color_of_box(flame, box),
		frame && frame->kernel ? " fill-opacity=\".5\"" : "");
	if (width > 8 + 3 * LETTER) {
		fprintf(out, "<text x=\"%.2f\" y=\"%zu\">", x + 4, y + ROW - 6);
		markup_put_shortened(out, name, (size_t)((width - 8) / LETTER));
		fputs("</text>", out);
	}
	fputs("</g>\n", out);
}

static void put_key(FILE *out, double *x, const char *color, const char *name, uint64_t ns)
{
	struct short_text time = duration_text(ns);
	double width = 30 + LETTER * (double)(strlen(name) + 1 + strlen(time.text));

	if (!ns || *x + width > WIDTH)
		return;
	fprintf(out, "<rect x=\"%.0f\" y=\"%d\" width=\"10\" height=\"10\" rx=\"2\" fill=\"%s\"/>",
		*x, 2 * ROW + 3, color);
	fprintf(out, "<text x=\"%.0f\" y=\"%d\">%s %s</text>\n", *x + 14, 2 * ROW + 12, name,
		time.text);
	*x += width;
}

static void put_legend(FILE *out, const struct flame *flame)
{
	double x = MARGIN;

	put_key(out, &x, COLOR_IDLE, "idle", flame->idle_ns);
	for (size_t rank = 0; rank < COUNT_OF(colors); rank++)
		for (size_t reason = 0; reason < REASON_COUNT; reason++)
			if (rank_of(flame, reason) == rank)
				put_key(out, &x, colors[rank], reason_name((enum reason)reason),
					flame->busy_ns[reason]);
}

static struct error *write_svg(const struct profile *profile, const struct format_options *options,
			       FILE *out)
{
	__attribute__((cleanup(flame_release))) struct flame flame = { 0 };
	AUTO_BUFFER struct buffer title = { 0 };
	AUTO_BUFFER struct buffer gaps = { 0 };
	size_t gap_lines = 0;

	TRY(title_of(profile, options, &title));
	TRY(lay_out(&flame, profile));
	phrase_gaps(&gaps, profile);
	for (const char *at = buffer_string(&gaps); *at; at++)
		gap_lines += *at == '\n';
	TRY(buffer_check(&gaps));

	size_t top = (3 + gap_lines) * ROW + 6;
	size_t height = top + (flame.boxes.items[flame.boxes.count - 1].depth + 1) * ROW + MARGIN;

	fprintf(out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%zu\" "
		"viewBox=\"0 0 %d %zu\" fill=\"#1a1f2b\" font-size=\"11\" "
		"font-family=\"Menlo, Consolas, 'DejaVu Sans Mono', monospace\">\n"
		"<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
		"<text x=\"%d\" y=\"26\" font-size=\"15\" font-weight=\"bold\">",
		WIDTH, height, WIDTH, height, MARGIN);
	markup_put_shortened(out, buffer_string(&title), 125);
	fputs("</text>\n", out);
	put_legend(out, &flame);

	char *rest = (char *)gaps.data;
	for (size_t i = 0; i < gap_lines; i++) {
		fprintf(out, "<text x=\"%d\" y=\"%zu\" fill=\"#9a5b00\">", MARGIN,
			(3 + i) * ROW + 12);
		markup_put(out, strsep(&rest, "\n"));
		fputs("</text>\n", out);
	}

	if (!flame.total_ns)
		fprintf(out, "<text x=\"%d\" y=\"%zu\">No waits to show</text>\n", MARGIN,
			top + 12);
	else
		ARRAY_FOR_EACH(box, flame.boxes)
			put_box(out, &flame, box, top);
	fputs("</svg>\n", out);
	return NULL;
}

const struct format format_svg = {
	.running = true,
	.write = write_svg,
};
