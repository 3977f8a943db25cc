/* offcpu-rec report */
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/input.h"
#include "options.h"

struct report {
	struct input input;
	const struct format *format;
	bool help;
	const struct profile *profile;
};

static struct error *parse_options(struct report *report, int argc, char **argv)
{
	int option;

	while ((option = syntax_next(&report_syntax, argc, argv)) >= 0) {
		switch (option) {
		case 'f':
			TRY(format_find(optarg, &report->format));
			break;
		case 'h':
			report->help = true;
			return NULL;
		default:
			TRY(input_option(&report->input, &report_syntax, option, argv));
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
		fputs(report_syntax.help, stdout);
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
	input->ignores_idle = format->ignores_idle;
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
