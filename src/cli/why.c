/* offcpu-rec why */
#include "output/why.h"

#include "base/text.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/input.h"
#include "options.h"
#include "profile/matcher.h"

#define MAX_CPUS 65536

enum {
	WHY_TEXT,
	WHY_JSON,
	WHY_MARKDOWN,
	WHY_CSV,
};

static const char *const formats[] = { [WHY_TEXT] = "text",
				       [WHY_JSON] = "json",
				       [WHY_MARKDOWN] = "markdown",
				       [WHY_CSV] = "csv",
				       NULL };

struct why {
	struct input input;
	const char *time;
	size_t format;
	uint64_t pid;
	struct question question;
	ARRAY(struct csv_label) labels;
	ARRAY(char *) copies; /* that the patterns and labels are parts of */
	struct explanation explanation;
};

static char *copy_of(struct why *why, const char *text)
{
	AUTO_FREE char *copy = strdup(text);

	return copy && ARRAY_PUSH(why->copies, copy) ? TAKE(copy) : NULL;
}

static struct error *parse_divider(struct question *question, const char *value)
{
	for (enum divider by = 0; by < DIVIDER_COUNT; by++) {
		if (!strcmp(value, divider_names[by])) {
			question->divided = true;
			question->by = by;
			return NULL;
		}
	}
	return error_new("'%s' is not one of command, test, phase and object", value);
}

/* What follows the last equals sign is a percentage if it is a number; else it is the pattern's. */
static struct error *parse_speedup(struct why *why, const char *value)
{
	char *pattern = copy_of(why, value), *sign = pattern ? strrchr(pattern, '=') : NULL, *end;
	struct speedup speedup = { pattern, 100 };
	AUTO_MATCHER struct matcher matcher = { 0 };

	if (!pattern)
		return error_no_memory();
	if (sign && sign[1] && strchr("0123456789.+-", sign[1])) {
		speedup.percent = strtod(sign + 1, &end);
		if (strcmp(end, *end ? "%" : "") != 0 ||
		    !(speedup.percent >= 0 && speedup.percent <= 100))
			return error_new("'%s' is not a percentage from 0 to 100; "
					 "write [=] for an equals sign in the pattern",
					 sign + 1);
		*sign = '\0';
	}
	if (!*pattern)
		return error_new("give a pattern, as in 'lvm.c' or 'fsync=50'");
	TRY(matcher_start(&matcher, pattern));
	return ARRAY_PUSH(why->question.change.speedups, speedup) ? NULL : error_no_memory();
}

static struct error *parse_label(struct why *why, const char *value)
{
	static const char letters[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-";
	AUTO_BUFFER struct buffer printable = { 0 };
	size_t length = strspn(value, letters);

	text_append_printable(&printable, value);
	TRY(buffer_check(&printable));
	if (!length || value[length] != '=' || *value == '-')
		return error_new("write KEY=VALUE with a key of letters, digits and _, as in "
				 "branch=main, not '%s'",
				 buffer_string(&printable));

	char *key = copy_of(why, buffer_string(&printable));
	if (!key)
		return error_no_memory();
	key[length] = '\0';

	bool taken = why_csv_has_column(key);
	ARRAY_FOR_EACH(label, why->labels)
		taken |= !strcmp(label->key, key);
	if (taken)
		return error_new("there is a column '%s' already; choose another key", key);
	return ARRAY_PUSH(why->labels, (struct csv_label){ key, key + length + 1 })
		       ? NULL
		       : error_no_memory();
}

static struct error *take_option(void *context, int option, const char *value)
{
	struct why *why = context;
	uint64_t cpus;

	switch (option) {
	case 'p':
		return number_parse(value, 1, INT32_MAX, &why->pid);
	case OPTION_IN_ORDER:
		why->question.in_order = true;
		return NULL;
	case OPTION_BY:
		return parse_divider(&why->question, value);
	case OPTION_TIME:
		why->time = value;
		return NULL;
	case OPTION_FASTER:
		return parse_speedup(why, value);
	case OPTION_CPUS:
		TRY(number_parse(value, 1, MAX_CPUS, &cpus));
		why->question.change.cpus = (unsigned)cpus;
		return NULL;
	case OPTION_LABEL:
		return parse_label(why, value);
	default:
		return input_option(&why->input, option, value);
	}
}

static struct error *parse_options(struct why *why, int argc, char **argv)
{
	TRY(syntax_parse(&why_syntax, argc, argv, take_option, why));
	TRY(input_operands(&why->input, argc, argv));
	if (why->input.paths.count > 1)
		return error_new("why reads one recording, not %zu", why->input.paths.count);
	TRY(output_choose_format(&why->input.output, formats, &why->format));
	why->question.by_process = why->format == WHY_JSON || why->format == WHY_CSV;
	if (why->labels.count && why->format != WHY_CSV)
		return error_new("--label adds a column to a table; use it with -f csv");
	if (why->format == WHY_CSV &&
	    (why->question.divided || question_has_change(&why->question)))
		return error_new(
			"-f csv has a row for each step; use -f json with --by, --faster or --cpus");
	if (why->question.in_order && why->question.divided && why->format != WHY_JSON)
		return error_new("--in-order and --by are two views; choose one");
	return NULL;
}

static struct error *write_why(const struct why *why)
{
	const struct format_options *options = &why->input.output.options;
	FILE *out = why->input.output.stream;

	switch (why->format) {
	case WHY_JSON:
		return why_write_json(&why->explanation, out);
	case WHY_CSV:
		return why_write_csv(&why->explanation, why->labels.items, why->labels.count, out);
	case WHY_MARKDOWN:
		return why_write_markdown(&why->explanation, options, out);
	default:
		return why_write_text(&why->explanation, options, out);
	}
}

static struct error *run(struct why *why, int argc, char **argv)
{
	AUTO(profile_free) struct profile *profile = NULL;
	AUTO(filter_free) struct filter *stretch = NULL;
	AUTO_CRITICAL_PATH struct critical_path path = { 0 };

	TRY(parse_options(why, argc, argv));
	/* What led up to a stretch can lie outside it, so the whole recording is read. */
	TRY(filter_new(&(struct profile_filter){ .time = why->time }, &stretch));
	why->input.options.running = true;
	why->input.options.max_spans = SIZE_MAX;
	TRY(input_load(&why->input, why->input.paths.items, 1, &profile));
	TRY(critical_path_find_within(profile, (uint32_t)why->pid, filter_window(stretch), &path));
	TRY(explanation_make(&path, &why->question, &why->explanation));
	TRY(input_open_output(&why->input));
	TRY(write_why(why));
	return output_commit(&why->input.output);
}

int why_main(int argc, char **argv)
{
	struct why why = { 0 };
	struct error *err = run(&why, argc, argv);

	explanation_release(&why.explanation);
	ARRAY_FOR_EACH(copy, why.copies)
		free(*copy);
	free(why.copies.items);
	free(why.labels.items);
	free(why.question.change.speedups.items);
	input_release(&why.input);
	return console_status(err);
}
