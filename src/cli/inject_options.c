#include "cli/inject_options.h"

#include "base/units.h"
#include "cli/console.h"
#include "options.h"
#include "perfdata/zstd.h"

/* Of several, the one that perf takes, whatever their order. */
static void choose_style(struct inject_request *request, enum buildid_style style)
{
	static const int strength[] = {
		[BUILDID_MMAP2] = 1, [BUILDID_MMAP2_ALL] = 2, [BUILDID_LAZY] = 3, [BUILDID_ALL] = 4
	};

	if (strength[style] > strength[request->job.tools.style])
		request->job.tools.style = style;
}

static struct error *take_style(struct inject_request *request, const char *name)
{
	enum buildid_style style;

	TRY(buildid_style_parse(name ?: "lazy", &style));
	/* The short form's bare flag leaves the choice to any other. */
	if (name)
		choose_style(request, style);
	request->wants_ids = !name;
	return NULL;
}

static struct error *take_level(struct inject_request *request, const char *text)
{
	uint64_t level = ZSTD_DEFAULT_LEVEL;

	if (text)
		TRY(number_parse(text, 0, ZSTD_MAX_LEVEL, &level));
	request->job.zstd_level = (int)level;
	return NULL;
}

static struct error *take_option(void *context, int option, const char *value)
{
	struct inject_request *request = context;
	struct inject_options *tools = &request->job.tools;

	switch (option) {
	case 'i':
		request->job.input = value;
		break;
	case 'o':
		request->job.output = value;
		break;
	case 'f':
		request->force = true;
		break;
	case 'b':
		choose_style(request, BUILDID_LAZY);
		break;
	case OPTION_BUILDID_ALL:
		choose_style(request, BUILDID_ALL);
		break;
	case 'B':
		choose_style(request, BUILDID_MMAP2);
		break;
	case OPTION_MMAP2_BUILDID_ALL:
		choose_style(request, BUILDID_MMAP2_ALL);
		break;
	case OPTION_KNOWN_BUILD_IDS:
		tools->known_ids = value;
		break;
	case OPTION_SYMFS:
		request->job.files.symfs = value;
		break;
	case OPTION_BUILDID_DIR:
		request->job.files.cache_dir = value;
		break;
	case 'N':
		request->job.files.read_only_cache = true;
		break;
	case OPTION_CONVERT_CALLCHAIN:
		tools->convert_callchain = true;
		break;
	case 's':
		tools->sched_stat = true;
		break;
	case 'j':
		tools->jit = true;
		break;
	case OPTION_INJECT_BUILDID:
		return take_style(request, value);
	case 'z':
		return take_level(request, value);
	case 'q':
	case 'v':
		break;
	default:
		return error_new("that is an option of perf inject that offcpu-rec lacks; "
				 "leave it out, or run 'perf inject' for that step");
	}
	return NULL;
}

static struct error *stray_argument(const struct inject_request *request, const char *argument)
{
	struct error *err = error_new("unexpected argument '%s'", argument);

	if (request->job.zstd_level > 0 && *argument && !argument[strspn(argument, "0123456789")])
		return error_advise(err, "for a level, write -z%s", argument);
	return error_advise(err, "name the input with -i and the output with -o");
}

struct error *inject_parse(int argc, char **argv, struct inject_request *out)
{
	*out = (struct inject_request){ .job = { .tools.log = &console_log,
						 .files.log = &console_log,
						 .zstd_level = INJECT_LEVEL_UNCHANGED,
						 .keeps_old_output = true,
						 .progress = console_progress,
						 .progress_context = (void *)"injecting" } };
	TRY(syntax_parse(&inject_syntax, argc, argv, take_option, out));
	if (optind < argc)
		return stray_argument(out, argv[optind]);
	if (out->job.tools.style == BUILDID_NONE && (out->wants_ids || out->job.tools.known_ids))
		out->job.tools.style = BUILDID_LAZY;
	return NULL;
}
