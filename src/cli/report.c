/* offcpu-rec report */
#include "analysis/idle.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/input.h"
#include "options.h"

static const char *const format_names[] = { "text", "json",  "folded",	   "markdown", "html",
					    "svg",  "pprof", "speedscope", "trace",    NULL };
static const struct format *const formats[] = {
	&format_text, &format_json,  &format_folded,	 &format_markdown, &format_html,
	&format_svg,  &format_pprof, &format_speedscope, &format_trace,
};

static struct error *run(int argc, char **argv)
{
	AUTO_INPUT struct input input = { 0 };
	AUTO(profile_free) struct profile *profile = NULL;
	struct output *output = &input.output;
	size_t chosen;

	TRY(syntax_parse(&report_syntax, argc, argv, input_option, &input));
	TRY(input_operands(&input, argc, argv));
	TRY(output_choose_format(output, format_names, &chosen));

	const struct format *format = formats[chosen];
	if (format == &format_pprof && output_is_terminal(output))
		return error_new("pprof is not text; write it to a file with -o NAME.pb.gz");
	input.options.by_thread = format->by_thread;
	input.options.addresses = format->addresses;
	input.options.running = format->running;
	input.options.max_spans = format->max_spans;
	input.options.judge_idle = format->ignores_idle ? NULL : idle_judge;
	TRY(input_load(&input, input.paths.items, input.paths.count, &profile));
	TRY(input_open_output(&input));
	TRY(format->write(profile, &output->options, output->stream));
	return output_commit(output);
}

int report_main(int argc, char **argv)
{
	return console_status(run(argc, argv));
}
