/* offcpu-rec doctor */
#include <sys/utsname.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "options.h"
#include "output/json_writer.h"
#include "record/recorder.h"

struct examination {
	struct recorder_options options;
	bool as_json;
	struct kernel_features features;
	struct utsname system;
	struct rungs rungs;
	struct buffer problem; /* printable; empty where recording works */
};

static struct error *take_option(void *context, int option, const char *value)
{
	struct examination *exam = context;

	if (option == OPTION_RUNG)
		return rungs_parse(value, &exam->options.rungs);
	if (option == OPTION_BTF)
		exam->options.btf_path = value;
	if (option == 'f') {
		exam->as_json = strcmp(value, "json") == 0;
		if (!exam->as_json && strcmp(value, "text") != 0)
			return error_new("'%s' is no format; use text or json", value);
	}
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
	TRY(syntax_parse(&doctor_syntax, argc, argv, take_option, exam));
	if (optind < argc)
		return syntax_unexpected(&doctor_syntax, argv[optind]);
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
