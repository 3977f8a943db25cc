/* offcpu-rec doctor */
#include <sys/utsname.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "output/json_writer.h"
#include "record/recorder.h"

enum {
	OPTION_BTF = 256,
	OPTION_RUNG
};

static const char help[] =
	"Examples:\n"
	"  sudo offcpu-rec doctor                 can this machine record, and how?\n"
	"  sudo offcpu-rec doctor --rung kprobe   would this fallback work?\n"
	"\n"
	"Usage: offcpu-rec doctor [-f FORMAT] [OPTIONS]\n"
	"\n"
	"Tries all that a recording needs, and lists what the kernel offers. Exits 1 where\n"
	"recording cannot work.\n"
	"\n"
	"  -f, --format FORMAT   text (default) or json\n"
	"      --btf FILE        the types of a kernel that has no BTF\n"
	"      --rung NAME,...   sched_exit_tp, fentry, kprobe or switch-out; task-storage or hash\n"
	"  -v, --verbose         say why the kernel refused\n"
	"  -h, --help            show this\n";

struct examination {
	struct recorder_options options;
	bool as_json, help;
	struct kernel_features features;
	struct utsname system;
	struct rungs rungs;
	struct buffer problem; /* printable; empty where recording works */
};

static struct error *parse_options(struct examination *exam, int argc, char **argv)
{
	static const struct option options[] = {
		{ "format", required_argument, NULL, 'f' },
		{ "btf", required_argument, NULL, OPTION_BTF },
		{ "rung", required_argument, NULL, OPTION_RUNG },
		{ "verbose", no_argument, NULL, 'v' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};

	for (int option; (option = getopt_long(argc, argv, ":f:vh", options, NULL)) >= 0;) {
		switch (option) {
		case 'f':
			exam->as_json = strcmp(optarg, "json") == 0;
			if (!exam->as_json && strcmp(optarg, "text") != 0)
				return error_new("-f: '%s' is no format; use text or json", optarg);
			break;
		case OPTION_BTF:
			exam->options.btf_path = optarg;
			break;
		case OPTION_RUNG:
			TRY(rungs_parse(optarg, &exam->options.rungs));
			break;
		case 'v':
			console_set_level(LOG_DETAIL);
			break;
		case 'h':
			exam->help = true;
			return NULL;
		default:
			return console_option_error("doctor", option, argv, options);
		}
	}
	if (optind < argc)
		return error_new("doctor takes no argument such as '%s'; see 'offcpu-rec doctor "
				 "--help'",
				 argv[optind]);
	return NULL;
}

static struct error *examine(struct examination *exam)
{
	AUTO(recorder_free) struct recorder *recorder = NULL;
	AUTO(error_free) struct error *err = recorder_open(&exam->options, NULL, &recorder);

	if (err)
		text_append_printable(&exam->problem, err->message);
	else
		exam->rungs = recorder_rungs(recorder);
	uname(&exam->system);
	return buffer_check(&exam->problem);
}

static struct error *print_json(struct examination *exam)
{
	AUTO_JSON struct json json = { 0 };

	TRY(json_start(&json, stdout, true));
	json_object(&json, NULL);
	json_number(&json, "version", 1);
	json_string(&json, "kernel", exam->system.release);
	json_bool(&json, "can_record", !exam->problem.size);
	if (exam->problem.size) {
		json_string(&json, "problem", buffer_string(&exam->problem));
	} else {
		json_object(&json, "rungs");
		json_string(&json, "resume", resume_rung_name(exam->rungs.resume));
		json_string(&json, "state", state_rung_name(exam->rungs.state));
		json_object_end(&json);
	}
	json_array(&json, "features");
	for (enum kernel_feature feature = 0; feature < KERNEL_FEATURE_COUNT; feature++) {
		json_object(&json, NULL);
		json_string(&json, "name", kernel_feature_name(feature));
		json_bool(&json, "available", kernel_has(&exam->features, feature));
		json_string(&json, "detail", kernel_feature_detail(&exam->features, feature));
		json_object_end(&json);
	}
	json_array_end(&json);
	json_object_end(&json);
	return json_finish(&json);
}

static void print_text(struct examination *exam)
{
	printf("Linux %s on %s\n\n", exam->system.release, exam->system.machine);
	for (enum kernel_feature feature = 0; feature < KERNEL_FEATURE_COUNT; feature++)
		printf("  %-17s %-4s %s\n", kernel_feature_name(feature),
		       kernel_has(&exam->features, feature) ? "yes" : "no",
		       kernel_feature_detail(&exam->features, feature));
	if (exam->problem.size)
		printf("\nRecording cannot work: %s.\n", buffer_string(&exam->problem));
	else
		printf("\nRecording works. Rungs: %s takes the stacks, %s keeps the threads.\n",
		       resume_rung_name(exam->rungs.resume), state_rung_name(exam->rungs.state));
}

static struct error *run(struct examination *exam, int argc, char **argv)
{
	TRY(parse_options(exam, argc, argv));
	if (exam->help) {
		fputs(help, stdout);
		return NULL;
	}
	TRY(examine(exam));
	if (exam->as_json)
		TRY(print_json(exam));
	else
		print_text(exam);
	return fflush(stdout) ? error_os(errno, "cannot write to standard output") : NULL;
}

int doctor_main(int argc, char **argv)
{
	/* -a needs the most of the kernel. Nothing is recorded, since it is never started. */
	struct target everyone = { .all = true };
	struct examination exam = { .options = recorder_defaults(&everyone, &console_log) };
	struct error *err = run(&exam, argc, argv);
	int status = exam.problem.size ? EXIT_CHECK_FAILED : 0;

	buffer_release(&exam.problem);
	return err ? console_fail(err, EXIT_TROUBLE) : status;
}
