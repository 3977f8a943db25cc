/* The text view as a table, for a CI job's summary. */
#include "output/markdown.h"
#include "output/why.h"
#include "output/why_view.h"

struct document {
	struct view view;
	FILE *out;
	enum view_line_kind last;
};

static bool is_in_row(enum view_line_kind kind)
{
	return kind == VIEW_ROW || kind == VIEW_DETAIL;
}

/* A leading tilde would strike text through. */
static void write_cell(FILE *out, const char *text)
{
	fputs("| ", out);
	markdown_write_text(out, text);
	fputc(' ', out);
}

static void write_row(struct document *document, const struct view_line *line)
{
	FILE *out = document->out;

	if (!is_in_row(document->last))
		fprintf(out, "%s| time | share | step |\n%s|--:|--:|---|\n",
			line->at ? "| at " : "", line->at ? "|--:" : "");
	if (line->at)
		write_cell(out, line->at);
	write_cell(out, line->duration);
	write_cell(out, line->share);
	fputs("| ", out);
	markdown_write_text(out, line->text);
}

static void write_line(struct view *view, const struct view_line *line)
{
	struct document *document = container_of(view, struct document, view);
	FILE *out = document->out;

	if (is_in_row(document->last) && line->kind != VIEW_DETAIL)
		fputs(line->kind == VIEW_ROW ? " |\n" : " |\n\n", out);
	if (line->kind == VIEW_ROW) {
		write_row(document, line);
	} else if (line->kind == VIEW_DETAIL) {
		fputs("<br>&emsp;", out);
		markdown_write_text(out, line->text);
	} else {
		fputs(line->kind == VIEW_HEADLINE ? "**"
		      : line->kind == VIEW_ITEM	  ? "  - "
						  : "- ",
		      out);
		markdown_write_text(out, line->text);
		fputs(line->kind == VIEW_HEADLINE ? "**\n\n" : "\n", out);
	}
	document->last = line->kind;
}

struct error *why_write_markdown(const struct explanation *why,
				 const struct format_options *options, FILE *out)
{
	struct document document = { .view = { write_line, options->rows, 0 }, .out = out };

	return why_view_tell(why, &document.view);
}
