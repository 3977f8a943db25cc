/* The text view as tables, for a CI job's summary. */
#include "output/markdown.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/text.h"
#include "output/format.h"
#include "output/phrase.h"

#define DEFAULT_ROWS 16
#define CALLERS 2

/* Inside a word, as in most functions' names, an underscore is no emphasis. */
static bool is_markup(const char *start, const char *at)
{
	if (*at == '_')
		return at == start || !isalnum((unsigned char)at[-1]) ||
		       !isalnum((unsigned char)at[1]);
	if (*at == '<' || *at == '&') /* before a blank or a digit, neither starts anything */
		return at[1] != ' ' && !isdigit((unsigned char)at[1]);
	return strchr("\\`*[]>|~!#@$\"", *at) || starts_with(at, "://");
}

/* Entities, since renderers disagree on backslashes in a table's cell. */
void markdown_write_text(FILE *out, const char *text)
{
	for (const char *at = text; *at; at++) {
		if (is_markup(text, at))
			fprintf(out, "&#%d;", *at);
		else
			fputc(*at, out);
	}
}

/* Writes the phrase, and clears it for the next. */
static void write_phrase(FILE *out, struct buffer *phrase, const char *after)
{
	markdown_write_text(out, buffer_string(phrase));
	fputs(after, out);
	phrase->size = 0;
}

static void write_row(FILE *out, const struct digest *digest, const struct row *row,
		      uint64_t section_ns, struct buffer *phrase)
{
	buffer_printf(phrase, "%s", share_text(row->ns, section_ns).text);
	fprintf(out, "| %s | ", duration_text(row->ns).text);
	write_phrase(out, phrase, " | ");
	fprintf(out, "%" PRIu64 " | %s | %s | ", row->count,
		row->wait->reason == REASON_CPU ? "" : duration_text(row->longest_ns).text,
		reason_name(row->wait->reason));
	phrase_row_name(phrase, digest, row);
	write_phrase(out, phrase, " | ");
	phrase_row_place(phrase, row, CALLERS);

	bool has_place = phrase->size;
	write_phrase(out, phrase, "");
	phrase_row_subject(phrase, row, "; ");
	fputs(has_place && phrase->size ? "; " : "", out);
	write_phrase(out, phrase, " | ");
	phrase_waker(phrase, row);
	write_phrase(out, phrase, " |\n");
}

static void write_section(FILE *out, const struct digest *digest, enum section which,
			  struct buffer *phrase)
{
	const struct digest_section *section = &digest->sections[which];
	size_t rest = section->rows.count - section->shown;
	uint64_t rest_ns = section->ns;

	fprintf(out, "\n### %s: %s\n\n", section_title(which), duration_text(section->ns).text);
	fprintf(out,
		"| Time | Share | Count | Longest | Reason | %s | Where | Woken by |\n"
		"|--:|--:|--:|--:|---|---|---|---|\n",
		digest->has_labels ? "Command" : "Thread");
	for (size_t i = 0; i < section->shown; i++) {
		write_row(out, digest, section->rows.items[i], section->ns, phrase);
		rest_ns -= section->rows.items[i]->ns;
	}
	if (rest)
		fprintf(out, "\n%s more is in %zu smaller row%s.\n", duration_text(rest_ns).text,
			rest, rest == 1 ? "" : "s");
}

static struct error *write_markdown(const struct profile *profile,
				    const struct format_options *options, FILE *out)
{
	AUTO_BUFFER struct buffer phrase = { 0 };
	AUTO_DIGEST struct digest digest;
	TRY(digest_make(profile, &digest));

	if (options->rows)
		digest_allot_each(&digest, options->rows);
	else
		digest_allot(&digest, DEFAULT_ROWS);
	fputs("## ", out);
	if (options->title)
		buffer_printf(&phrase, "%s", options->title);
	else
		phrase_heading(&phrase, profile);
	write_phrase(out, &phrase, "\n\n");
	phrase_totals(&phrase, profile, &digest);
	write_phrase(out, &phrase, "\n");
	phrase_gaps(&phrase, profile);
	write_phrase(out, &phrase, "");
	for (enum section section = 0; section < SECTION_COUNT; section++)
		if (digest.sections[section].shown)
			write_section(out, &digest, section, &phrase);
	return buffer_check(&phrase);
}

const struct format format_markdown = {
	.running = true,
	.write = write_markdown,
};
