/* offcpu-rec why */
#include "output/why.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/format_choice.h"
#include "cli/input.h"
#include "options.h"

enum {
	WHY_TEXT,
	WHY_JSON,
};

static const char *const formats[] = { [WHY_TEXT] = "text", [WHY_JSON] = "json", NULL };

struct why {
	struct input input;
	const char *format_name;
	size_t format;
	uint64_t pid, rows;
	bool help;
	const struct critical_path *path;
};

static struct error *parse_count(const char *option, uint64_t *value)
{
	struct error *err = number_parse(optarg, 1, INT32_MAX, value);

	return err ? error_wrap(err, "%s", option) : NULL;
}

static struct error *parse_options(struct why *why, int argc, char **argv)
{
	int option;

	while ((option = syntax_next(&why_syntax, argc, argv)) >= 0) {
		switch (option) {
		case 'p':
			TRY(parse_count("-p", &why->pid));
			break;
		case 'f':
			why->format_name = optarg;
			break;
		case OPTION_TOP:
			TRY(parse_count("--top", &why->rows));
			break;
		case 'h':
			why->help = true;
			return NULL;
		default:
			TRY(input_option(&why->input, &why_syntax, option, argv));
		}
	}
	TRY(input_operands(&why->input, argc, argv));
	if (why->input.paths.count > 1)
		return error_new("why reads one recording, not %zu", why->input.paths.count);
	return format_choose(formats, why->format_name, why->input.output, &why->format);
}

static struct error *write_why(void *context, FILE *out)
{
	const struct why *why = context;
	struct format_options options = input_format_options(&why->input);

	if (why->format == WHY_JSON)
		return why_write_json(why->path, out);
	options.rows = why->rows;
	return why_write_text(why->path, &options, out);
}

static struct error *run(struct why *why, int argc, char **argv)
{
	AUTO(profile_free) struct profile *profile = NULL;
	AUTO_CRITICAL_PATH struct critical_path path = { 0 };

	TRY(parse_options(why, argc, argv));
	if (why->help) {
		fputs(why_syntax.help, stdout);
		return NULL;
	}
	why->input.options.running = true;
	why->input.options.max_spans = SIZE_MAX;
	TRY(input_load(&why->input, &profile));
	TRY(critical_path_find(profile, (uint32_t)why->pid, &path));
	why->path = &path;
	return input_write(&why->input, write_why, why);
}

int why_main(int argc, char **argv)
{
	struct why why = { 0 };
	struct error *err = run(&why, argc, argv);

	input_release(&why.input);
	return err ? console_fail(err, EXIT_TROUBLE) : 0;
}
