/* offcpu-rec check: a gate for CI. */
#include "analysis/idle.h"
#include "analysis/wall_limit.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/input.h"
#include "options.h"
#include "output/judgment_format.h"

static const char *const format_names[] = { "text", "json", "markdown", "junit", NULL };
static struct error *(*const writers[])(const struct judgment *, const struct format_options *,
					FILE *) = {
	judgment_write_text,
	judgment_write_json,
	judgment_write_markdown,
	judgment_write_junit,
};

struct job {
	struct input input;
	struct budgets budgets;
	const char *baseline_paths[BASELINES_MAX];
	size_t baseline_count;
	struct wall_limit wall_limit;
	struct noise noise;
	bool has_noise;

	size_t format;
	struct run run, baselines[BASELINES_MAX];
	struct judgment judgment;
};

static void job_release(struct job *job)
{
	judgment_release(&job->judgment);
	for (size_t i = 0; i < job->baseline_count; i++)
		run_release(&job->baselines[i]);
	run_release(&job->run);
	budgets_release(&job->budgets);
	input_release(&job->input);
}

static struct error *take_option(void *context, int option, const char *value)
{
	struct job *job = context;

	switch (option) {
	case OPTION_MAX:
		return budgets_add(&job->budgets, value);
	case OPTION_BUDGET:
		return budgets_read(&job->budgets, value);
	case OPTION_BASELINE:
		if (job->baseline_count == BASELINES_MAX)
			return error_new("more than %d baselines; give only the newest",
					 BASELINES_MAX);
		job->baseline_paths[job->baseline_count++] = value;
		return NULL;
	case OPTION_MAX_WALL:
		return wall_limit_parse(value, &job->wall_limit);
	case OPTION_NOISE:
		job->has_noise = true;
		return noise_parse(value, &job->noise);
	default:
		return input_option(&job->input, option, value);
	}
}

static struct error *parse(struct job *job, int argc, char **argv)
{
	TRY(syntax_parse(&check_syntax, argc, argv, take_option, job));
	TRY(input_operands(&job->input, argc, argv));
	if (!job->budgets.list.count && !job->baseline_count && !job->wall_limit.typed)
		return error_new(
			"nothing to check; give --max PATTERN=DUR, --budget FILE, --baseline FILE or --max-wall DUR");
	if (job->has_noise && !job->baseline_count)
		return error_new("--noise applies only to a baseline; give --baseline FILE too");
	if (job->wall_limit.relative && !job->baseline_count)
		return error_new(
			"--max-wall %s is a growth over a baseline; give --baseline FILE too",
			job->wall_limit.typed);
	return output_choose_format(&job->input.output, format_names, &job->format);
}

static struct error *load_baselines(struct job *job, struct baselines *out)
{
	const struct profile_filter *filter = &job->input.options.filter;

	/* Other processes count where the user has chosen them. */
	*out = (struct baselines){ .noise = job->has_noise ? &job->noise : NULL,
				   .with_bystanders =
					   filter->comms || filter->pids || filter->tids };
	out->waits_were_chosen = out->with_bystanders || filter->match;
	for (size_t i = 0; i < job->baseline_count; i++) {
		/* -o may replace none of these paths. */
		if (!ARRAY_PUSH(job->input.paths, job->baseline_paths[i]))
			return error_no_memory();
		TRY(input_load_run(&job->input, &job->baseline_paths[i], 1, &job->baselines[i]));
		TRY(judge_recording(&job->judgment, job->baselines[i].profile));
		out->runs[out->count++] = &job->baselines[i];
	}
	return baselines_choose(out, &job->judgment, &job->run);
}

static struct error *judge(struct job *job)
{
	struct input *input = &job->input;
	struct baselines baselines;

	input->options.judge_idle = idle_judge;
	if (job->baseline_count || job->wall_limit.typed)
		TRY(input_load_run(input, input->paths.items, input->paths.count, &job->run));
	else
		TRY(input_load(input, input->paths.items, input->paths.count, &job->run.profile));
	TRY(judge_recording(&job->judgment, job->run.profile));
	ARRAY_FOR_EACH(budget, job->budgets.list)
		TRY(judge_budget(&job->judgment, job->run.profile, budget));
	TRY(load_baselines(job, &baselines));
	if (job->wall_limit.typed)
		TRY(judge_wall(&job->judgment, &job->wall_limit, &baselines, &job->run));
	return baselines.count ? judge_baselines(&job->judgment, &baselines, &job->run) : NULL;
}

/* A job's log says why it failed, also where the judgment goes to a file or to a program. */
static void warn(const struct job *job)
{
	bool on_show = !job->input.output.path && writers[job->format] == judgment_write_text;

	ARRAY_FOR_EACH(check, job->judgment.checks) {
		if (check->outcome == OUTCOME_NO_MATCH)
			log_warning(&console_log, "'%s' matches no wait%s", check->name,
				    strchr(check->message, ';')
					    ?: "; 'offcpu-rec report' shows the names");
		else if (check->outcome != OUTCOME_PASS && !on_show)
			log_notice(&console_log, "%s: %s: %s", outcome_name(check->outcome),
				   check->name, check->message);
	}
}

static struct error *run(struct job *job, int argc, char **argv)
{
	struct output *output = &job->input.output;

	TRY(parse(job, argc, argv));
	TRY(judge(job));
	TRY(input_open_output(&job->input));
	TRY(writers[job->format](&job->judgment, &output->options, output->stream));
	TRY(output_commit(output));
	warn(job);
	return NULL;
}

int check_main(int argc, char **argv)
{
	__attribute__((cleanup(job_release))) struct job job = { 0 };
	struct error *err = run(&job, argc, argv);

	if (err)
		return console_fail(err, EXIT_TROUBLE);
	return outcome_passes(job.judgment.outcome) ? 0 : EXIT_CHECK_FAILED;
}
