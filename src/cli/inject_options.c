#include "cli/inject_options.h"

#include "base/units.h"
#include "cli/console.h"
#include "options.h"
#include "perfdata/zstd.h"

static struct error *lacking(const char *dashes, const char *name)
{
	return error_new("%s%s is an option of perf inject that offcpu-rec lacks; "
			 "leave it out, or run 'perf inject' for that step",
			 dashes, name);
}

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
	struct error *err = buildid_style_parse(name ?: "lazy", &style);

	if (err)
		return error_wrap(err, "--inject-buildid");
	/* The short form's bare flag leaves the choice to any other. */
	if (name)
		choose_style(request, style);
	request->wants_ids = !name;
	return NULL;
}

static struct error *take_level(struct inject_request *request, const char *text)
{
	uint64_t level = ZSTD_DEFAULT_LEVEL;
	struct error *err = text ? number_parse(text, 0, ZSTD_MAX_LEVEL, &level) : NULL;

	request->job.zstd_level = (int)level;
	return err ? error_wrap(err, "-z") : NULL;
}

/* False for an option that is no plain setting. */
static bool take_setting(struct inject_request *request, int option)
{
	struct inject_options *tools = &request->job.tools;

	switch (option) {
	case 'i':
		request->job.input = optarg;
		break;
	case 'o':
		request->job.output = optarg;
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
		tools->known_ids = optarg;
		break;
	case OPTION_SYMFS:
		request->job.files.symfs = optarg;
		break;
	case OPTION_BUILDID_DIR:
		request->job.files.cache_dir = optarg;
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
	case 'q':
	case 'v':
		console_set_level(option == 'q' ? LOG_WARNING : LOG_DETAIL);
		break;
	case 'h':
		request->wants_help = true;
		break;
	default:
		return false;
	}
	return true;
}

static struct error *take_option(struct inject_request *request, int option, char *const *argv)
{
	if (take_setting(request, option))
		return NULL;
	switch (option) {
	case OPTION_INJECT_BUILDID:
		return take_style(request, optarg);
	case 'z':
		return take_level(request, optarg);
	case 'k':
		return lacking("-k or --", "vmlinux");
	case '?':
	case ':':
		return syntax_error(&inject_syntax, option, argv);
	default:
		return lacking("--", syntax_name(&inject_syntax, option));
	}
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
	int option;

	*out = (struct inject_request){ .job = { .tools.log = &console_log,
						 .files.log = &console_log,
						 .zstd_level = INJECT_LEVEL_UNCHANGED,
						 .keeps_old_output = true,
						 .progress = console_progress,
						 .progress_context = (void *)"injecting" } };
	optind = 0; /* the recorder's parser may have been here */
	while ((option = syntax_next(&inject_syntax, argc, argv)) != -1)
		TRY(take_option(out, option, argv));
	if (optind < argc && !out->wants_help)
		return stray_argument(out, argv[optind]);
	if (out->job.tools.style == BUILDID_NONE && (out->wants_ids || out->job.tools.known_ids))
		out->job.tools.style = BUILDID_LAZY;
	return NULL;
}
