/* offcpu-rec why */
#include "output/why.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/format_choice.h"
#include "cli/input.h"

enum {
	OPTION_TOP = INPUT_OPTION_END,
};

enum {
	WHY_TEXT,
	WHY_JSON,
};

static const char *const formats[] = { [WHY_TEXT] = "text", [WHY_JSON] = "json", NULL };

static const char help[] =
	"Examples:\n"
	"  offcpu-rec -- make -j2 && offcpu-rec why   what set the build's wall time\n"
	"  offcpu-rec why -p 4242                     the same for one process of a recording\n"
	"  offcpu-rec why -f json | jq '.path[0]'\n"
	"\n"
	"Usage: offcpu-rec why [-i FILE] [-p PID] [-f text|json]\n"
	"\n"
	"Follows the critical path back from the command's exit, through wakers, forks and exits.\n"
	"Work that ran beside it and held nothing up is left out.\n"
	"\n"
	"Input and output:\n"
	"  -i, --input FILE       a recording or an archive (default perf.data)\n"
	"  -p, --pid PID          the process to explain (default: the recorded command)\n"
	"  -f, --format FORMAT    text (default) or json\n"
	"  -o, --output OUT       write to a file\n"
	"      --top N            list N steps\n"
	"  -h, --help             show this\n"
	"\n" INPUT_HELP;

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
	static const struct option options[] = {
		{ "pid", required_argument, NULL, 'p' },
		{ "format", required_argument, NULL, 'f' },
		{ "top", required_argument, NULL, OPTION_TOP },
		{ "help", no_argument, NULL, 'h' },
		INPUT_LONG_OPTIONS,
		{ 0 },
	};
	int option;

	while ((option = getopt_long(argc, argv, ":p:f:h" INPUT_SHORT_OPTIONS, options, NULL)) >=
	       0) {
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
			TRY(input_option(&why->input, "why", option, argv, options));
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
		fputs(help, stdout);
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
