#include "cli/record_options.h"

#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "options.h"
#include "perfdata/offcpu.h"
#include "perfdata/zstd.h"

#define DEFAULT_TICK_HZ 997
#define MAX_TICK_HZ 20000
#define MAX_RING_SIZE (UINT64_C(1) << 32)
#define MAX_THRESHOLD_NS (3600 * NS_PER_S)
#define SHORTEST_PIECE_NS (100 * NS_PER_MS)

/* A recording ends with its waits. Which files got an id is for -v, or for --inject-buildid. */
static void emit_as_detail(UNUSED void *context, enum log_level level, const char *message)
{
	log_at(&console_log, level == LOG_NOTICE ? LOG_DETAIL : level, "%s", message);
}

static const struct log build_id_log = { .emit = emit_as_detail };

static struct error *parse_time(const char *text, uint64_t least_ns, uint64_t *ns)
{
	TRY(duration_parse(text, 0, ns));
	return *ns >= least_ns ? NULL
			       : error_new("'%s' is too short; give at least %s", text,
					   duration_text(least_ns).text);
}

static struct error *parse_threshold(const char *text, struct recorder_options *recorder)
{
	TRY(duration_parse(text, NS_PER_MS, &recorder->threshold_ns));
	recorder->threshold_is_fixed = true;
	return recorder->threshold_ns <= MAX_THRESHOLD_NS
		       ? NULL
		       : error_new("'%s' is too long; give at most an hour", text);
}

static struct error *parse_call_graph(const char *text, size_t *max_dump_size)
{
	uint64_t size = LARGEST_DUMP_SIZE;

	if (strcmp(text, "fp") == 0)
		size = 0;
	else if (starts_with(text, "dwarf,"))
		TRY(number_parse(text + strlen("dwarf,"), 8, LARGEST_DUMP_SIZE, &size));
	else if (strcmp(text, "dwarf") != 0 && strcmp(text, "auto") != 0)
		return error_new("'%s' is no mode; use auto, fp or dwarf[,BYTES]", text);
	*max_dump_size = ALIGN_UP(size, 8);
	return NULL;
}

static struct error *parse_args_mode(const char *text, enum args_mode *mode)
{
	if (strcmp(text, "label") == 0)
		*mode = ARGS_LABEL;
	else if (strcmp(text, "all") == 0)
		*mode = ARGS_ALL;
	else if (strcmp(text, "none") == 0)
		*mode = ARGS_NONE;
	else
		return error_new("'%s' is no mode; use label, all or none", text);
	return NULL;
}

/* As perf does, takes pages or a size, and rounds up to a power of two. */
static struct error *parse_ring(const char *text, size_t *pages)
{
	uint64_t page_size = (uint64_t)getpagesize(), size;

	TRY(size_parse(text, &size));
	if (text[strspn(text, "0123456789")] == '\0' && size <= MAX_RING_SIZE)
		size *= page_size;
	if (!size || size > MAX_RING_SIZE)
		return error_new("'%s' is not from one page to %s", text,
				 size_text(MAX_RING_SIZE).text);
	for (*pages = 1; *pages * page_size < size;)
		*pages *= 2;
	return NULL;
}

/* As in perf, 10m is a time and 10M a size. */
static struct error *parse_rotation(const char *text, struct rotation_options *rotation)
{
	*rotation = (struct rotation_options){ .enabled = true };
	if (strcmp(text, "signal") == 0)
		return NULL;
	if (!strchr("0123456789.", *text) || !text[strspn(text, "0123456789")])
		return error_new("'%s' is not a time such as 10m, a size such as 100M, or 'signal'",
				 text);
	if (!strpbrk(text, "BKMGTbkgt"))
		return parse_time(text, SHORTEST_PIECE_NS, &rotation->interval_ns);
	TRY(size_parse(text, &rotation->size));
	return rotation->size ? NULL : error_new("a piece cannot be of size 0");
}

static struct error *take_output_option(struct recording_options *recording, int option,
					const char *value)
{
	uint64_t number = ZSTD_DEFAULT_LEVEL;

	switch (option) {
	case 'o':
		recording->path = value;
		return NULL;
	case 'z':
		if (value)
			TRY(number_parse(value + (*value == '='), 0, ZSTD_MAX_LEVEL, &number));
		recording->zstd_level = (int)number;
		return NULL;
	case OPTION_SWITCH_OUTPUT:
		return parse_rotation(value, &recording->rotation);
	case OPTION_SWITCH_MAX_FILES:
		TRY(number_parse(value, 1, INT32_MAX, &number));
		recording->max_pieces = number;
		return NULL;
	case OPTION_FLIGHT:
		return parse_time(value, SHORTEST_PIECE_NS, &recording->flight_ns);
	case OPTION_TRIGGER:
		return parse_time(value, NS_PER_US, &recording->trigger_ns);
	case OPTION_INJECT_BUILDID:
		recording->build_ids.log = &console_log;
		return value ? buildid_style_parse(value, &recording->build_ids.style) : NULL;
	case OPTION_KNOWN_BUILD_IDS:
		recording->build_ids.known_ids = value;
		return NULL;
	case OPTION_BUILDID_DIR:
		recording->locator.cache_dir = value;
		return NULL;
	case 'N':
		recording->locator.read_only_cache = true;
		return NULL;
	default:
		return NULL;
	}
}

static struct error *take_option(void *context, int option, const char *value)
{
	struct record_options *options = context;
	struct recorder_options *recorder = &options->recording.recorder;
	uint64_t hertz = DEFAULT_TICK_HZ;

	switch (option) {
	case 'a':
		options->target.all = true;
		return NULL;
	case 'p':
		return target_add_processes(&options->target, value);
	case 't':
		return target_add_threads(&options->target, value);
	case 'G':
		return target_set_cgroup(&options->target, value);
	case 'u':
		return target_set_user(&options->target, value);
	case 'C':
		return target_add_cpus(&options->target, value);
	case OPTION_DURATION:
		return parse_time(value, NS_PER_MS, &options->duration_ns);
	case OPTION_STATE:
		return wait_states_parse(value, &recorder->states);
	case OPTION_ON_CPU:
		if (value)
			TRY(number_parse(value, 1, MAX_TICK_HZ, &hertz));
		recorder->tick_ns = NS_PER_S / hertz;
		return NULL;
	case OPTION_OFF_CPU_THRESH:
		return parse_threshold(value, recorder);
	case OPTION_CALL_GRAPH:
		return parse_call_graph(value, &recorder->max_dump_size);
	case OPTION_ARGS:
		return parse_args_mode(value, &recorder->args);
	case OPTION_NO_LABELS:
		recorder->anonymous = true;
		return NULL;
	case 'm':
		return parse_ring(value, &recorder->ring_pages);
	case 'q':
	case 'v':
		options->quiet = option == 'q';
		return NULL;
	case 'V':
		exit(puts("offcpu-rec " OFFCPU_VERSION) < 0 || fflush(stdout) ? EXIT_RECORDER_FAILED
									      : 0);
	case OPTION_PHASES:
	case OPTION_PHASE_ENDS:
		if (options->has_phases)
			return error_new(
				"give one of --phases and --phase-ends, once; | joins patterns");
		TRY(phase_pattern_compile(value, &options->phases));
		options->phases.ends = option == OPTION_PHASE_ENDS;
		options->has_phases = true;
		return NULL;
	case OPTION_SUDO:
		options->sudo = true;
		return NULL;
	case OPTION_BEST_EFFORT:
		options->best_effort = true;
		return NULL;
	case OPTION_BTF:
		recorder->btf_path = value;
		return NULL;
	case OPTION_RUNG:
		return rungs_parse(value, &recorder->rungs);
	default:
		return take_output_option(&options->recording, option, value);
	}
}

/* Looks without judging, since the options of an injection are not ours to refuse. */
static bool is_injection(int argc, char **argv)
{
	bool asked = false, has_target = false;
	char letters[128];
	int option;

	snprintf(letters, sizeof(letters), "%si:", record_syntax.letters);
	optind = 0;
	while ((option = getopt_long(argc, argv, letters, record_syntax.options, NULL)) >= 0) {
		asked |= option == OPTION_INJECT_BUILDID;
		has_target |= option < OPTION_FIRST_LONG && strchr("aptGuC", option);
		/* The value of an option that we do not know would pass for a command. */
		if (option == '?' && optind < argc && (argv[optind][0] != '-' || !argv[optind][1]))
			optind++;
	}
	return asked && !has_target && optind == argc;
}

static struct error *check_together(const struct record_options *options)
{
	const struct recording_options *recording = &options->recording;

	if (!options->command && !target_is_everyone(&options->target) &&
	    !target_names_tasks(&options->target))
		return error_new("nothing to record; give a command after --, or -a or -p PID (see "
				 "'offcpu-rec --help')");
	if (options->has_phases && !options->command)
		return error_new("phases are found in a command's output; give one after --");
	if (recording->flight_ns && recording->rotation.enabled)
		return error_new("--flight and --switch-output exclude each other; leave one out");
	if (recording->trigger_ns && !recording->flight_ns)
		return error_new("--trigger needs --flight DUR, to say how much to keep");
	if (recording->max_pieces && !recording->flight_ns && !recording->rotation.enabled)
		return error_new("--switch-max-files needs --switch-output or --flight");
	return NULL;
}

static struct error *set_defaults(struct record_options *options, char **argv)
{
	const char *threads = getenv("OFFCPU_OPEN_THREADS");
	uint64_t count = 0;

	*options = (struct record_options){
		.recording = { .recorder = recorder_defaults(&options->target, &console_log),
			       .locator.log = &console_log,
			       .build_ids = { .style = BUILDID_LAZY, .log = &build_id_log },
			       .path = DEFAULT_RECORDING },
	};
	options->recording.recorder.argv = argv;

	struct error *err = threads ? number_parse(threads, 1, CPU_LIST_MAX_CPU, &count) : NULL;
	options->recording.recorder.open_threads = count;
	return err ? error_wrap(err, "OFFCPU_OPEN_THREADS") : NULL;
}

struct error *record_options_parse(struct record_options *options, int argc, char **argv)
{
	TRY(set_defaults(options, argv));
	options->is_injection = is_injection(argc, argv);
	if (options->is_injection)
		return NULL;
	TRY(syntax_parse(&record_syntax, argc, argv, take_option, options));
	options->command = optind < argc ? argv + optind : NULL;
	options->recording.recorder.command = options->command;
	options->command_is_set_apart = strcmp(argv[optind - 1], "--") == 0;
	return check_together(options);
}

void record_options_release(struct record_options *options)
{
	if (options->has_phases)
		regfree(&options->phases.regex);
	target_release(&options->target);
}
