/* offcpu-rec diff: what grew and what shrank between two recordings. */
#include "output/diff.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/format_choice.h"
#include "cli/runs.h"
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

struct job {
	const char *format_name;
	bool help;

	size_t format;
	struct format_options format_options;
	struct run before, after;
	struct comparison comparison;
};

static void job_release(struct job *job)
{
	comparison_release(&job->comparison);
	run_release(&job->before);
	run_release(&job->after);
}

static struct error *parse(int argc, char **argv, struct input *input, struct job *job)
{
	int option;

	while ((option = syntax_next(&diff_syntax, argc, argv)) != -1) {
		if (option == 'f')
			job->format_name = optarg;
		else if (option == 'h')
			job->help = true;
		else
			TRY(input_option(input, &diff_syntax, option, argv));
	}
	return input_operands(input, argc, argv);
}

static struct error *write_diff(void *context, FILE *out)
{
	const struct job *job = context;

	return writers[job->format](&job->comparison, &job->format_options, out);
}

static struct error *run(int argc, char **argv)
{
	AUTO_INPUT struct input input = { 0 };
	__attribute__((cleanup(job_release))) struct job job = { 0 };

	TRY(parse(argc, argv, &input, &job));
	if (job.help) {
		fputs(diff_syntax.help, stdout);
		return NULL;
	}
	if (input.paths.count != 2)
		return error_new(
			"diff needs two recordings, as in 'offcpu-rec diff perf.data.old perf.data'");
	TRY(format_choose(format_names, job.format_name, input.output, &job.format));

	TRY(run_load(&job.before, &input, input.paths.items[0]));
	TRY(run_load(&job.after, &input, input.paths.items[1]));
	TRY(comparison_build(&job.comparison, &job.before, &job.after));
	job.format_options = input_format_options(&input);
	return input_write(&input, write_diff, &job);
}

int diff_main(int argc, char **argv)
{
	struct error *err = run(argc, argv);

	return err ? console_fail(err, EXIT_TROUBLE) : 0;
}
