#include "cli/input.h"

#include "analysis/idle.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "options.h"

void input_release(struct input *input)
{
	ARRAY_FOR_EACH(text, input->joined)
		free(*text);
	free(input->joined.items);
	free(input->paths.items);
	output_release(&input->output);
}

/* A filter that is given twice takes both values. */
static struct error *join(struct input *input, const char **field, char joiner, const char *value)
{
	AUTO_BUFFER struct buffer both = { 0 };

	if (*field) {
		buffer_printf(&both, "%s%c%s", *field, joiner, value);
		value = buffer_string(&both);
		if (both.failed || !ARRAY_PUSH(input->joined, (char *)both.data))
			return error_no_memory();
		both.data = NULL;
	}
	*field = value;
	return NULL;
}

struct error *input_option(void *context, int option, const char *value)
{
	struct input *input = context;
	struct profile_filter *filter = &input->options.filter;

	switch (option) {
	case 'i':
		return ARRAY_PUSH(input->paths, value) ? NULL : error_no_memory();
	case OPTION_COMM:
		return join(input, &filter->comms, ',', value);
	case OPTION_PID:
		return join(input, &filter->pids, ',', value);
	case OPTION_TID:
		return join(input, &filter->tids, ',', value);
	case OPTION_STATE:
		return join(input, &filter->states, ',', value);
	case OPTION_MATCH:
		return join(input, &filter->match, '|', value);
	case OPTION_EXCLUDE:
		return join(input, &filter->exclude, '|', value);
	case OPTION_IDLE:
		return join(input, &filter->idle, '|', value);
	case OPTION_TIME:
		filter->time = value;
		return NULL;
	case OPTION_SYMFS:
		input->options.symfs = value;
		return NULL;
	case OPTION_BUILDID_DIR:
		input->options.cache_dir = value;
		return NULL;
	case OPTION_INLINE:
		input->options.inlines = true;
		return NULL;
	default:
		return output_option(&input->output, option, value);
	}
}

struct error *input_operands(struct input *input, int argc, char *const *argv)
{
	for (int i = optind; i < argc; i++)
		TRY(input_option(input, 'i', argv[i]));
	return input->paths.count ? NULL : input_option(input, 'i', DEFAULT_RECORDING);
}

struct error *input_load(const struct input *input, const char *const *paths, size_t count,
			 struct profile **out)
{
	static char label[] = "reading";
	struct profile_options options = input->options;

	options.log = &console_log;
	options.progress = console_progress;
	options.progress_context = label;

	struct error *err = profile_load(paths, count, &options, out);
	console_progress_end();
	if (err && err->os_code == ENOENT && count == 1 && strcmp(*paths, DEFAULT_RECORDING) == 0)
		return error_advise(
			err, "record with 'offcpu-rec -- COMMAND', or name a recording with -i");
	TRY(err);
	ARRAY_FOR_EACH(source, (*out)->sources)
		if ((*source)->cut_short)
			log_warning(
				&console_log,
				"%s was cut short, or is still being written: waits that were open at its end are missing",
				(*source)->path);
	if ((*out)->filtered && !(*out)->waits.count)
		log_warning(&console_log, "nothing in %s passes the filters",
			    count > 1 ? "the recordings" : *paths);
	return NULL;
}

struct error *input_load_run(struct input *input, const char *const *paths, size_t count,
			     struct run *out)
{
	input->options.judge_idle = idle_judge;
	input->options.running = input->options.unfiltered_spans = true;
	input->options.max_spans = SIZE_MAX;
	TRY(input_load(input, paths, count, &out->profile));
	return run_find_path(out, &input->options.filter);
}
