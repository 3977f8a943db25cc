/* offcpu-rec diff: what grew and what shrank between two recordings. */
#include "output/diff.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/input.h"
#include "options.h"
#include "output/page.h"

static const char *const format_names[] = { "text", "json", "markdown", "html", NULL };
static struct error *(*const writers[])(const struct comparison *, const struct format_options *,
					FILE *) = {
	diff_write_text,
	diff_write_json,
	diff_write_markdown,
	page_write_diff,
};

static struct error *run(int argc, char **argv)
{
	AUTO_INPUT struct input input = { 0 };
	AUTO_RUN struct run before = { 0 }, after = { 0 };
	__attribute__((cleanup(comparison_release))) struct comparison comparison = { 0 };
	struct output *output = &input.output;
	size_t format;

	TRY(syntax_parse(&diff_syntax, argc, argv, input_option, &input));
	TRY(input_operands(&input, argc, argv));
	if (input.paths.count != 2)
		return error_new(
			"diff needs two recordings, as in 'offcpu-rec diff perf.data.old perf.data'");
	TRY(output_choose_format(output, format_names, &format));

	TRY(input_load_run(&input, &input.paths.items[0], 1, &before));
	TRY(input_load_run(&input, &input.paths.items[1], 1, &after));
	TRY(comparison_build(&comparison, &before, &after));
	TRY(input_open_output(&input));
	TRY(writers[format](&comparison, &output->options, output->stream));
	return output_commit(output);
}

int diff_main(int argc, char **argv)
{
	return console_status(run(argc, argv));
}
