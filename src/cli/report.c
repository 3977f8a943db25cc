/* offcpu-rec report */
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/input.h"

static const char help[] =
	"Examples:\n"
	"  offcpu-rec report                          the waits that matter, on one screen\n"
	"  offcpu-rec report -o report.html           a flame graph and a timeline\n"
	"  offcpu-rec report --match fsync --top 30   more of one kind\n"
	"  offcpu-rec report -i a.data -i b.data -f json\n"
	"\n"
	"Usage: offcpu-rec report [-i FILE]... [-f FORMAT] [-o OUT] [FILTERS]\n"
	"\n"
	"Shows where threads waited, for how long, and who woke them.\n"
	"\n"
	"Input and output:\n"
	"  -i, --input FILE       a recording or an archive (default perf.data); several are merged\n"
	"  -f, --format FORMAT    text, json, folded, markdown, html, svg, pprof, speedscope or\n"
	"                         trace (default: by the extension of OUT, else text)\n"
	"  -o, --output OUT       write to a file\n"
	"      --top N            list N rows of each kind in text and markdown\n"
	"      --title TEXT       a heading\n"
	"  -h, --help             show this\n"
	"\n" FILTER_HELP "\n" INPUT_HELP;

struct report {
	struct input input;
	const struct format *format;
	bool help;
	const struct profile *profile;
};

static struct error *parse_options(struct report *report, int argc, char **argv)
{
	static const struct option options[] = {
		{ "format", required_argument, NULL, 'f' },
		VIEW_LONG_OPTIONS,
		{ "help", no_argument, NULL, 'h' },
		INPUT_LONG_OPTIONS,
		FILTER_LONG_OPTIONS,
		{ 0 },
	};
	int option;

	while ((option = getopt_long(argc, argv, ":f:h" INPUT_SHORT_OPTIONS, options, NULL)) >= 0) {
		switch (option) {
		case 'f':
			TRY(format_find(optarg, &report->format));
			break;
		case 'h':
			report->help = true;
			return NULL;
		default:
			TRY(input_option(&report->input, "report", option, argv, options));
		}
	}
	return input_operands(&report->input, argc, argv);
}

static struct error *write_report(void *context, FILE *out)
{
	const struct report *report = context;
	struct format_options options = input_format_options(&report->input);

	return report->format->write(report->profile, &options, out);
}

static struct error *run(struct report *report, int argc, char **argv)
{
	struct input *input = &report->input;
	AUTO(profile_free) struct profile *profile = NULL;

	TRY(parse_options(report, argc, argv));
	if (report->help) {
		fputs(help, stdout);
		return NULL;
	}
	if (!report->format)
		report->format = format_for_path(input->output ?: "") ?: &format_text;

	const struct format *format = report->format;
	if (format->binary && input_writes_to_terminal(input))
		return error_new("%s is not text; write it to a file with -o NAME.%s", format->name,
				 format->extension);
	input->options.by_thread = format->by_thread;
	input->options.addresses = format->addresses;
	input->options.running = format->running;
	input->options.max_spans = format->max_spans;
	TRY(input_load(input, &profile));
	report->profile = profile;
	return input_write(input, write_report, report);
}

int report_main(int argc, char **argv)
{
	struct report report = { 0 };
	struct error *err = run(&report, argc, argv);

	input_release(&report.input);
	return err ? console_fail(err, EXIT_TROUBLE) : 0;
}
