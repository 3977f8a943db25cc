#include "cli/output.h"

#include <sys/ioctl.h>

#include "base/path.h"
#include "base/text.h"
#include "base/units.h"
#include "options.h"

#define OUTPUT_PERMISSIONS 0666

void output_release(struct output *output)
{
	fclose_cleanup(&output->stream);
	output_file_free_cleanup(&output->file);
	buffer_release(&output->title);
}

struct error *output_option(struct output *output, int option, const char *value)
{
	uint64_t rows;

	switch (option) {
	case 'o':
		output->path = value;
		return NULL;
	case 'f':
		output->format_name = value;
		return NULL;
	case OPTION_TOP:
		TRY(number_parse(value, 1, INT32_MAX, &rows));
		output->options.rows = rows;
		return NULL;
	case OPTION_TITLE:
		buffer_clear(&output->title);
		text_append_printable(&output->title, value);
		output->options.title = buffer_string(&output->title);
		return buffer_check(&output->title);
	default:
		return NULL;
	}
}

/* The length of the ending by which the path asks for that format, or 0. */
static size_t match_extension(const char *path, const char *format)
{
	static const char *const extensions[][2] = {
		{ "markdown", "md" },	   { "junit", "xml" },
		{ "pprof", "pb.gz" },	   { "speedscope", "speedscope.json" },
		{ "trace", "trace.json" },
	};
	const char *extension = format;

	for (size_t i = 0; i < COUNT_OF(extensions); i++)
		if (strcmp(format, extensions[i][0]) == 0)
			extension = extensions[i][1];
	for (const char *dot = path; (dot = strchr(dot, '.')); dot++)
		if (strcasecmp(dot + 1, extension) == 0 || strcasecmp(dot + 1, format) == 0)
			return strlen(dot);
	return 0;
}

struct error *output_choose_format(const struct output *output, const char *const *names,
				   size_t *chosen)
{
	const char *typed = output->format_name, *path = output->path ?: "";
	AUTO_BUFFER struct buffer list = { 0 };
	size_t best = 0;

	*chosen = 0;
	for (size_t i = 0; names[i]; i++) {
		size_t fit = typed ? !strcasecmp(typed, names[i]) : match_extension(path, names[i]);

		if (fit > best) {
			best = fit;
			*chosen = i;
		}
		buffer_printf(&list, "%s%s", i ? ", " : "", names[i]);
	}
	if (typed && !best)
		return error_new("unknown format '%s'; the formats are %s", typed,
				 buffer_string(&list));
	return NULL;
}

bool output_is_terminal(const struct output *output)
{
	return path_is_standard(output->path ?: "-") && isatty(STDOUT_FILENO);
}

static void suit_terminal(struct format_options *options)
{
	const char *terminal = getenv("TERM"), *no_color = getenv("NO_COLOR");
	struct winsize size = { 0 };

	ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
	options->columns = size.ws_col;
	options->color = !(no_color && *no_color) && terminal && strcmp(terminal, "dumb") != 0;
}

struct error *output_open(struct output *output, const char *const *recordings, size_t count)
{
	const char *path = output->path ?: "-";
	struct stat status;

	for (size_t i = 0; i < count; i++)
		if (output_replaces(path, recordings[i], &status))
			return error_new("%s is the recording itself; give -o another name", path);
	if (output_is_terminal(output))
		suit_terminal(&output->options);
	TRY(output_file_open(path, OUTPUT_ATOMIC, OUTPUT_PERMISSIONS, &output->file));

	AUTO_CLOSE int fd = dup(output->file->fd);
	output->stream = fd < 0 ? NULL : fdopen(fd, "w");
	if (!output->stream)
		return error_os(errno, "cannot write %s", output_name(path));
	fd = -1;
	return NULL;
}

struct error *output_commit(struct output *output)
{
	if (fflush(output->stream) != 0 || ferror(output->stream))
		return error_os(errno ?: EIO, "cannot write %s", output_name(output->path ?: "-"));
	return output_file_commit(output->file);
}
