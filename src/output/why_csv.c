/* A row for each step, with the same columns whatever the job, so that many files make one table.
 */
#include <inttypes.h>

#include "output/why.h"
#include "output/why_phrase.h"

static const char *const columns[] = {
	"job",	  "host",     "recorded_at", "wall_ns", "finished", "step",    "ns",
	"at_ns",  "error_ns", "saves_ns",    "reason",	"comm",	    "command", "site",
	"source", "object",   "test",	     "phase",	"via",
};

bool why_csv_has_column(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(columns); i++)
		if (!strcmp(columns[i], name))
			return true;
	return false;
}

/* A spreadsheet runs a cell that begins like a formula, quoted or not. An apostrophe stops that. */
static void put_text(FILE *out, const char *text, char after)
{
	const char *first = text ? text + strspn(text, " ") : "";

	if (text && *text) {
		fputs(*first && strchr("=+-@", *first) ? "\"'" : "\"", out);
		for (; *text; text++) {
			if (*text == '"')
				fputc('"', out);
			fputc(*text, out);
		}
		fputc('"', out);
	}
	fputc(after, out);
}

static void put_job(FILE *out, const struct critical_path *path)
{
	const struct profile_source *source = path->root->source;
	const struct profile_command *command = path_command(path);

	put_text(out, command ? command->label : path->root->comm, ',');
	put_text(out, source->host, ',');
	if (source->wall_clock_ns)
		fprintf(out, "%" PRIu64, (source->wall_clock_ns + path->begin_ns) / NS_PER_S);
	fprintf(out, ",%" PRIu64 ",%d,", path->wall_ns, path->finished);
}

static void put_step(FILE *out, const struct explanation *why, const struct cause *cause,
		     struct buffer *via)
{
	const struct path_step *step = cause->step;
	const struct activity *what = &step->what;
	const struct profile_stack *stack = cause_stack(cause);
	const char *const texts[] = {
		reason_name(what->reason),
		cause->threads > 1 ? cause->pool : what->comm,
		what->command ? what->command->label : NULL,
		stack && stack->site ? stack->site->name : NULL,
		stack ? stack->source : NULL,
		what->object ? what->object->name : NULL,
		what->test,
		what->phase,
	};

	fprintf(out, "%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",", cause->ns,
		why->question.in_order ? cause->at_ns : step->longest_at_ns,
		path_error_ns(cause->variance));
	if (cause->saves.known)
		fprintf(out, "%" PRIu64, cause->saves.ns);
	fputc(',', out);
	for (size_t i = 0; i < COUNT_OF(texts); i++)
		put_text(out, texts[i], ',');
	via->size = 0;
	for (size_t i = 0; i < step->via_count; i++) {
		buffer_printf(via, "%s", i ? " > " : "");
		phrase_link(via, step->via[i], 0);
	}
	put_text(out, buffer_string(via), '\n');
}

struct error *why_write_csv(const struct explanation *why, const struct csv_label *labels,
			    size_t label_count, FILE *out)
{
	AUTO_BUFFER struct buffer via = { 0 };

	for (size_t i = 0; i < COUNT_OF(columns) + label_count; i++)
		fprintf(out, "%s%s", i ? "," : "",
			i < label_count ? labels[i].key : columns[i - label_count]);
	fputc('\n', out);
	for (size_t row = 0; row < why->steps.list.count; row++) {
		for (size_t i = 0; i < label_count; i++)
			put_text(out, labels[i].value, ',');
		put_job(out, why->path);
		fprintf(out, "%zu,", row + 1);
		put_step(out, why, why->steps.list.items[row], &via);
	}
	return buffer_check(&via);
}
