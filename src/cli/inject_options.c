#include "cli/inject_options.h"

#include "base/units.h"
#include "cli/console.h"
#include "perfdata/zstd.h"

const char inject_help[] =
	"Examples:\n"
	"  offcpu-rec --inject-buildid                     add build ids to perf.data, in place\n"
	"  offcpu-rec inject -b -i perf.data -o ids.data   the same, into another file\n"
	"  offcpu-rec inject -b --convert-callchain -z -i dwarf.data -o small.data\n"
	"  perf record -o - -- make | offcpu-rec inject -b | perf report -i -\n"
	"\n"
	"Usage: offcpu-rec inject [OPTIONS]\n"
	"       offcpu-rec --inject-buildid[=STYLE] [OPTIONS]\n"
	"\n"
	"Rewrites a recording of any perf, in one pass. A drop-in for 'perf inject'.\n"
	"The second form reads perf.data by default, and without -o replaces its input.\n"
	"\n"
	"Files:\n"
	"  -i, --input FILE            default standard input\n"
	"  -o, --output FILE           default standard output; an existing one becomes FILE.old\n"
	"  -f, --force                 write even to a terminal\n"
	"\n"
	"Build ids:\n"
	"  -b, --build-ids             for the files that samples hit (lazy)\n"
	"      --buildid-all           for every mapped file (all)\n"
	"  -B, --mmap2-buildids        in the mmap records, keeping those that were hit (mmap2)\n"
	"      --mmap2-buildid-all     in every mmap record (mmap2-all)\n"
	"      --inject-buildid[=STYLE]  lazy, all, mmap2, mmap2-all or none\n"
	"      --known-build-ids LIST  'ID PATH,ID PATH', or file://FILE; these win over the disk\n"
	"      --symfs DIR             a root to find files under\n"
	"      --buildid-dir DIR       the cache (default $PERF_BUILDID_DIR, else ~/.debug)\n"
	"  -N, --no-buildid-cache      add nothing to the cache\n"
	"\n"
	"Other rewrites:\n"
	"      --convert-callchain     unwind DWARF stack dumps into callchains, and drop them\n"
	"  -s, --sched-stat            join sched_stat_* samples to sched_switch stacks\n"
	"  -j, --jit                   name JIT code from jitdump files\n"
	"  -z, --compression-level[=LEVEL]  compress with zstd, at 1 (default) to 22\n"
	"\n"
	"Messages:\n"
	"  -q, --quiet                 warnings and errors only\n"
	"  -v, --verbose               say more\n"
	"  -h, --help                  show this\n";

enum {
	OPTION_ALL = 0x100,
	OPTION_MMAP2_ALL,
	OPTION_STYLE,
	OPTION_KNOWN_IDS,
	OPTION_SYMFS,
	OPTION_BUILDID_DIR,
	OPTION_CONVERT,
	OPTION_LACKING,
};

static const struct option long_options[] = {
	{ "input", required_argument, NULL, 'i' },
	{ "output", required_argument, NULL, 'o' },
	{ "force", no_argument, NULL, 'f' },
	{ "build-ids", no_argument, NULL, 'b' },
	{ "buildid-all", no_argument, NULL, OPTION_ALL },
	{ "mmap2-buildids", no_argument, NULL, 'B' },
	{ "mmap2-buildid-all", no_argument, NULL, OPTION_MMAP2_ALL },
	{ "inject-buildid", optional_argument, NULL, OPTION_STYLE },
	{ "known-build-ids", required_argument, NULL, OPTION_KNOWN_IDS },
	{ "symfs", required_argument, NULL, OPTION_SYMFS },
	{ "buildid-dir", required_argument, NULL, OPTION_BUILDID_DIR },
	{ "no-buildid-cache", no_argument, NULL, 'N' },
	{ "convert-callchain", no_argument, NULL, OPTION_CONVERT },
	{ "sched-stat", no_argument, NULL, 's' },
	{ "jit", no_argument, NULL, 'j' },
	{ "compression-level", optional_argument, NULL, 'z' },
	{ "quiet", no_argument, NULL, 'q' },
	{ "verbose", no_argument, NULL, 'v' },
	{ "help", no_argument, NULL, 'h' },
	/* perf inject has these. */
	{ "aslr", optional_argument, NULL, OPTION_LACKING },
	{ "guest-data", optional_argument, NULL, OPTION_LACKING },
	{ "guestmount", optional_argument, NULL, OPTION_LACKING },
	{ "ignore-vmlinux", optional_argument, NULL, OPTION_LACKING },
	{ "itrace", optional_argument, NULL, OPTION_LACKING },
	{ "kallsyms", optional_argument, NULL, OPTION_LACKING },
	{ "strip", optional_argument, NULL, OPTION_LACKING },
	{ "unwind-style", optional_argument, NULL, OPTION_LACKING },
	{ "vm-time-correlation", optional_argument, NULL, OPTION_LACKING },
	{ "vmlinux", optional_argument, NULL, OPTION_LACKING },
	{ 0 },
};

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
	case OPTION_ALL:
		choose_style(request, BUILDID_ALL);
		break;
	case 'B':
		choose_style(request, BUILDID_MMAP2);
		break;
	case OPTION_MMAP2_ALL:
		choose_style(request, BUILDID_MMAP2_ALL);
		break;
	case OPTION_KNOWN_IDS:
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
	case OPTION_CONVERT:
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

static struct error *take_option(struct inject_request *request, int option, int index,
				 char *const *argv)
{
	if (take_setting(request, option))
		return NULL;
	switch (option) {
	case OPTION_STYLE:
		return take_style(request, optarg);
	case 'z':
		return take_level(request, optarg);
	case 'k':
		return lacking("-k or --", "vmlinux");
	case OPTION_LACKING:
		return lacking("--", long_options[index].name);
	default:
		return console_option_error("inject", option, argv, long_options);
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
	int option, index = 0;

	*out = (struct inject_request){ .job = { .tools.log = &console_log,
						 .files.log = &console_log,
						 .zstd_level = INJECT_LEVEL_UNCHANGED,
						 .keeps_old_output = true,
						 .progress = console_progress,
						 .progress_context = (void *)"injecting" } };
	optind = 0; /* the recorder's parser may have been here */
	while ((option = getopt_long(argc, argv, ":i:o:fbBNsjz::qvhk", long_options, &index)) != -1)
		TRY(take_option(out, option, index, argv));
	if (optind < argc && !out->wants_help)
		return stray_argument(out, argv[optind]);
	if (out->job.tools.style == BUILDID_NONE && (out->wants_ids || out->job.tools.known_ids))
		out->job.tools.style = BUILDID_LAZY;
	return NULL;
}
