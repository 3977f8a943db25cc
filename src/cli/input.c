#include "cli/input.h"

#include <sys/ioctl.h>
#include <sys/stat.h>

#include "analysis/idle.h"
#include "base/output_file.h"
#include "base/path.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "options.h"

#define OUTPUT_PERMISSIONS 0666

void input_release(struct input *input)
{
	ARRAY_FOR_EACH(text, input->joined)
		free(*text);
	free(input->joined.items);
	free(input->paths.items);
	buffer_release(&input->title);
}

static const char **text_option(struct input *input, int option)
{
	struct profile_filter *filter = &input->options.filter;

	switch (option) {
	case 'o':
		return &input->output;
	case OPTION_SYMFS:
		return &input->options.symfs;
	case OPTION_BUILDID_DIR:
		return &input->options.cache_dir;
	case OPTION_COMM:
		return &filter->comms;
	case OPTION_PID:
		return &filter->pids;
	case OPTION_TID:
		return &filter->tids;
	case OPTION_STATE:
		return &filter->states;
	case OPTION_TIME:
		return &filter->time;
	case OPTION_MATCH:
		return &filter->match;
	case OPTION_EXCLUDE:
		return &filter->exclude;
	case OPTION_IDLE:
		return &filter->idle;
	default:
		return NULL;
	}
}

/* What joins the values of a filter that is given twice; 0 where the later one wins. */
static char joiner_of(int option)
{
	if (option == OPTION_COMM || option == OPTION_PID || option == OPTION_TID ||
	    option == OPTION_STATE)
		return ',';
	return option == OPTION_MATCH || option == OPTION_EXCLUDE || option == OPTION_IDLE ? '|'
											   : 0;
}

static struct error *set_text(struct input *input, const char **field, char joiner)
{
	AUTO_FREE char *joined = NULL;

	if (!*field || !joiner) {
		*field = optarg;
		return NULL;
	}
	if (asprintf(&joined, "%s%c%s", *field, joiner, optarg) < 0) {
		joined = NULL;
		return error_no_memory();
	}
	if (!ARRAY_PUSH(input->joined, joined))
		return error_no_memory();
	*field = TAKE(joined);
	return NULL;
}

static struct error *set_rows(struct input *input)
{
	struct error *err = number_parse(optarg, 1, INT32_MAX, &input->rows);

	return err ? error_wrap(err, "--top") : NULL;
}

static struct error *set_title(struct input *input)
{
	buffer_clear(&input->title);
	text_append_printable(&input->title, optarg);
	buffer_string(&input->title);
	return buffer_check(&input->title);
}

struct error *input_option(struct input *input, const struct syntax *syntax, int option,
			   char *const *argv)
{
	const char **field = text_option(input, option);

	if (field)
		return set_text(input, field, joiner_of(option));
	switch (option) {
	case 'i':
		return ARRAY_PUSH(input->paths, optarg) ? NULL : error_no_memory();
	case 'q':
		console_set_level(LOG_WARNING);
		return NULL;
	case 'v':
		console_set_level(LOG_DETAIL);
		return NULL;
	case OPTION_TOP:
		return set_rows(input);
	case OPTION_TITLE:
		return set_title(input);
	case OPTION_INLINE:
		input->options.inlines = true;
		return NULL;
	default:
		return syntax_error(syntax, option, argv);
	}
}

struct error *input_operands(struct input *input, int argc, char *const *argv)
{
	for (int i = optind; i < argc; i++)
		if (!ARRAY_PUSH(input->paths, argv[i]))
			return error_no_memory();
	return NULL;
}

static struct error *load(const struct input *input, const char *const *paths, size_t count,
			  struct profile **out)
{
	static char label[] = "reading";
	struct profile_options options = input->options;

	options.judge_idle = input->ignores_idle ? NULL : idle_judge;
	options.log = &console_log;
	options.progress = console_progress;
	options.progress_context = label;

	struct error *err = profile_load(paths, count, &options, out);
	console_progress_end();
	if (err)
		return err;
	ARRAY_FOR_EACH(source, (*out)->sources)
		if ((*source)->cut_short)
			log_warning(
				&console_log,
				"%s was cut short, or is still being written: waits that were open at its end are missing",
				(*source)->path);
	if ((*out)->filtered && !(*out)->waits.count)
		log_warning(&console_log, "nothing in the recording passes the filters");
	return NULL;
}

struct error *input_load_path(const struct input *input, const char *path, struct profile **out)
{
	return load(input, &path, 1, out);
}

struct error *input_load(const struct input *input, struct profile **out)
{
	if (input->paths.count)
		return load(input, input->paths.items, input->paths.count, out);

	struct error *err = input_load_path(input, DEFAULT_RECORDING, out);
	if (err && err->os_code == ENOENT)
		return error_advise(
			err, "record with 'offcpu-rec -- COMMAND', or name a recording with -i");
	return err;
}

bool input_writes_to_terminal(const struct input *input)
{
	return (!input->output || path_is_standard(input->output)) && isatty(STDOUT_FILENO);
}

struct format_options input_format_options(const struct input *input)
{
	const char *terminal = getenv("TERM"), *no_color = getenv("NO_COLOR");
	struct format_options options = { .rows = input->rows,
					  .title = (const char *)input->title.data };
	struct winsize size = { 0 };

	if (!input_writes_to_terminal(input))
		return options;
	ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
	options.columns = size.ws_col;
	options.color = !(no_color && *no_color) && terminal && strcmp(terminal, "dumb") != 0;
	return options;
}

static bool is_input(const struct input *input, const char *path)
{
	struct stat status;

	ARRAY_FOR_EACH(recording, input->paths)
		if (output_replaces(path, *recording, &status))
			return true;
	return !input->paths.count && output_replaces(path, DEFAULT_RECORDING, &status);
}

struct error *input_write(const struct input *input,
			  struct error *(*write)(void *context, FILE *out), void *context)
{
	const char *path = input->output ?: "-";
	const char *name = output_name(path);
	AUTO(output_file_free) struct output_file *file = NULL;

	if (is_input(input, path))
		return error_new("%s is the recording itself; give -o another name", path);
	TRY(output_file_open(path, OUTPUT_ATOMIC, OUTPUT_PERMISSIONS, &file));

	AUTO_CLOSE int fd = dup(file->fd);
	AUTO(fclose) FILE *out = fd < 0 ? NULL : fdopen(fd, "w");
	if (!out)
		return error_os(errno, "cannot write %s", name);
	fd = -1;
	TRY(write(context, out));
	if (fflush(out) != 0 || ferror(out))
		return error_os(errno ?: EIO, "cannot write %s", name);
	return output_file_commit(file);
}
