#include "output/phrase.h"
#include "output/why.h"
#include "output/why_view.h"

#define INDENT 16

struct terminal {
	struct view view;
	FILE *out;
	size_t columns; /* 0: lines are never broken */
	bool color;
	enum view_line_kind last;
};

/* Breaks lines between words, after a comma where there is one. A name is never cut. */
static void put_wrapped(const struct terminal *terminal, const char *text, size_t used,
			size_t indent)
{
	while (*text) {
		size_t room = terminal->columns > used ? terminal->columns - used : 0;
		size_t size = strlen(text);

		if (terminal->columns && text_width(text) > room) {
			size_t comma = 0, blank = 0;

			for (size_t i = 1; text[i] && (i <= room || !blank); i++) {
				blank = text[i] == ' ' ? i : blank;
				comma = text[i] == ' ' && text[i - 1] == ',' ? i : comma;
			}
			size = comma > room / 3 ? comma : blank ?: size;
		}
		fwrite(text, 1, size, terminal->out);
		text += size + strspn(text + size, " ");
		if (*text)
			fprintf(terminal->out, "\n%*s", (int)indent, "");
		used = indent;
	}
}

static bool is_in_table(enum view_line_kind kind)
{
	return kind == VIEW_ROW || kind == VIEW_DETAIL;
}

static void write_line(struct view *view, const struct view_line *line)
{
	struct terminal *terminal = container_of(view, struct terminal, view);
	const char *style = line->kind == VIEW_HEADLINE ? "\033[1m"
			    : line->kind == VIEW_DETAIL ? "\033[2m"
							: NULL;
	FILE *out = terminal->out;
	int used = 0;

	if (is_in_table(line->kind) != is_in_table(terminal->last))
		fputc('\n', out);
	terminal->last = line->kind;
	if (line->at)
		used += fprintf(out, "%9s ", line->at);
	if (line->kind == VIEW_ROW)
		used += fprintf(out, "%8s %5s  ", line->duration, line->share);
	else if (line->kind == VIEW_DETAIL || line->kind == VIEW_ITEM)
		used += fprintf(out, "%*s", line->kind == VIEW_ITEM ? 2 : INDENT, "");
	used = MAX(used, 0);
	fputs(style && terminal->color ? style : "", out);
	put_wrapped(terminal, line->text, (size_t)used, (size_t)used + 2);
	fputs(style && terminal->color ? "\033[0m\n" : "\n", out);
}

struct error *why_write_text(const struct explanation *why, const struct format_options *options,
			     FILE *out)
{
	size_t columns = options->columns ? MAX(options->columns, 2 * INDENT) : 0;
	struct terminal terminal = {
		.view = { write_line, options->rows, columns ? columns - INDENT : 0 },
		.out = out,
		.columns = columns,
		.color = options->color,
	};

	return why_view_tell(why, &terminal.view);
}
