/* offcpu-rec [record] */
#include <ctype.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "base/path.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/record_options.h"
#include "cli/record_signals.h"
#include "options.h"
#include "output/summary.h"
#include "record/events/fallback.h"
#include "record/host/proc.h"
#include "record/host/workload.h"

#define TARGET_CHECK_NS (50 * NS_PER_MS)
#define MAX_SUMMARIZED_SIZE (256 * MIB)

struct run {
	struct record_options options;
	struct workload workload;
	struct record_signals signals;
	struct recording *recording;
	struct buffer summary;
	bool command_failed_to_start;
};

static void run_release(struct run *run)
{
	recording_free(run->recording);
	buffer_release(&run->summary);
	fd_close(&run->signals.fd);
	record_options_release(&run->options);
}

/* Else a file of ours would become a standard stream. They close again at the command's exec. */
static void hold_closed_streams(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR | O_CLOEXEC) < 0)
			return;
}

/* After `unshare --pid` alone, /proc has another namespace's pids. The command keeps its mounts. */
static void mount_own_proc(void)
{
	if (!proc_is_ours() && unshare(CLONE_NEWNS) == 0 &&
	    mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) == 0)
		mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL);
}

static struct error *push_summary(void *context, struct tool **chain,
				  UNUSED struct machine *machine, UNUSED struct locator *locator)
{
	return summary_totals_push(chain, context);
}

static struct error *start(struct run *run)
{
	struct recording_options *options = &run->options.recording;

	if (path_is_standard(options->path) && isatty(STDOUT_FILENO))
		return error_new("-o - would write a recording to the terminal; add a pipe or "
				 "name a file");
	if (!run->options.quiet) {
		options->push_tools = push_summary;
		options->push_context = &run->summary;
	}
	options->recorder.command_pid = run->workload.pid;
	mount_own_proc();
	/* Mapped files are held open until they are cached. */
	raise_open_file_limit(&console_log, LOG_DETAIL);
	return recording_start(options, &run->recording);
}

static int milliseconds_until(uint64_t time_ns, uint64_t now_ns)
{
	if (time_ns == UINT64_MAX)
		return -1;
	return time_ns <= now_ns ? 0 : (int)MIN((time_ns - now_ns - 1) / NS_PER_MS + 1, INT32_MAX);
}

static void record_until_done(struct run *run)
{
	const struct record_options *options = &run->options;
	struct pollfd fds[] = { { .fd = run->signals.fd, .events = POLLIN },
				{ .fd = recording_failure_fd(run->recording), .events = POLLIN } };
	bool watches_target = !options->command && target_names_tasks(&options->target);
	uint64_t end_ns = UINT64_MAX;

	if (options->duration_ns)
		end_ns = recording_began_ns(run->recording) + options->duration_ns;
	for (uint64_t now_ns; (now_ns = monotonic_ns()) < end_ns;) {
		uint64_t next_ns = recording_tend(run->recording, now_ns);

		if (watches_target)
			next_ns = MIN(next_ns, now_ns + TARGET_CHECK_NS);
		poll(fds, COUNT_OF(fds), milliseconds_until(MIN(next_ns, end_ns), now_ns));

		struct signal_news news = record_signals_read(&run->signals, run->workload.pid);
		if (news.piece)
			recording_request_piece(run->recording);
		if (workload_has_exited(&run->workload) || news.stop || fds[1].revents ||
		    (watches_target && target_has_ended(&options->target)))
			return;
	}
	if (options->command && !workload_has_exited(&run->workload))
		log_notice(&console_log, "recorded for %s; %s goes on",
			   duration_text(options->duration_ns).text, options->command[0]);
}

static struct error *release_command(struct run *run)
{
	struct error *err = run->workload.channel >= 0 ? workload_release(&run->workload) : NULL;

	run->command_failed_to_start |= err != NULL;
	if (!err || err->os_code != ENOENT || run->options.command_is_set_apart)
		return err;
	if (isdigit((unsigned char)run->options.command[0][0]))
		return error_advise(err,
				    "an optional value is joined on, as in -z3 or --on-cpu=99");
	return error_advise(err, "a subcommand comes first, and 'offcpu-rec --help' lists them");
}

static struct error *record(struct run *run)
{
	TRY(start(run));
	/* A signal during the start-up is the command's too, which then never runs. */
	bool stopped = record_signals_read(&run->signals, run->workload.pid).stop;
	TRY(release_command(run));
	TRY(recording_commit(run->recording));
	if (!run->options.command && isatty(STDERR_FILENO) && !run->options.duration_ns)
		log_notice(&console_log, "recording; Ctrl-C stops it");
	if (!stopped)
		record_until_done(run);
	if (!run->workload.pid || workload_has_exited(&run->workload))
		record_signals_allow_abort();
	return recording_stop(run->recording);
}

static int wait_for_command(struct run *run)
{
	struct pollfd signals = { .fd = run->signals.fd, .events = POLLIN };

	while (run->workload.channel < 0 && signals.fd >= 0 &&
	       !workload_has_exited(&run->workload)) {
		poll(&signals, 1, -1);
		record_signals_read(&run->signals, run->workload.pid);
	}
	return workload_reap(&run->workload);
}

static void append_shell_word(struct buffer *line, const char *word)
{
	AUTO_BUFFER struct buffer printable = { 0 };
	bool is_plain = !strpbrk(word, " \t\n'\"\\$`&|;<>()*?[]#~!{}");

	text_append_printable(&printable, word);
	if (!is_plain)
		buffer_u8(line, '\'');
	for (const char *at = buffer_string(&printable); *at; at++)
		buffer_printf(line, *at == '\'' ? "'\\'%c" : "%c", *at);
	if (!is_plain)
		buffer_u8(line, '\'');
}

/* The totals stand where the file is not the whole run, or would take long to read. */
static void summarize_file(struct run *run, const char *path)
{
	const struct recording_options *options = &run->options.recording;
	AUTO_BUFFER struct buffer text = { 0 };

	if (options->rotation.enabled || options->flight_ns ||
	    recording_last_size(run->recording) > MAX_SUMMARIZED_SIZE)
		return;

	AUTO(error_free)
	struct error *err = summary_of_recording(path, options->locator.cache_dir, &text);
	if (err) {
		log_warning(&console_log, "no summary: %s", err->message);
		return;
	}
	buffer_clear(&run->summary);
	buffer_put(&run->summary, text.data, text.size);
}

static void add_next_commands(struct run *run)
{
	const char *path = recording_last_path(run->recording);
	AUTO_BUFFER struct buffer name = { 0 };
	struct stat status;

	if (path_is_standard(path) || stat(path, &status) < 0 || !S_ISREG(status.st_mode))
		return;
	summarize_file(run, path);
	append_shell_word(&name, path);

	const char *word = buffer_string(&name);
	const char *option = strcmp(path, DEFAULT_RECORDING) == 0 ? "" : " -i ";
	buffer_printf(&run->summary, "Wrote %s (%s). Next: offcpu-rec report%s%s", word,
		      size_text(recording_last_size(run->recording)).text, option,
		      *option ? word : "");
	if (run->options.recording.recorder.command_pid)
		buffer_printf(&run->summary, ", or offcpu-rec why%s%s", option,
			      *option ? word : "");
	buffer_u8(&run->summary, '\n');
}

/* Says why the recording failed. True where the exit status is still to be the command's. */
static bool survive(struct run *run, struct error *err)
{
	bool carries_on = run->options.best_effort && run->workload.pid;

	if (err->os_code == EMFILE)
		err = error_advise(err, "raise the hard limit on open files ('ulimit -n')");
	if (!carries_on || run->command_failed_to_start) {
		console_fail(err, 0);
		return run->command_failed_to_start;
	}
	log_warning(&console_log, "%s; %s goes on unrecorded", err->message,
		    run->options.command[0]);
	error_free(err);
	err = release_command(run);
	if (err)
		console_fail(err, 0);
	return true;
}

static int run_recording(struct run *run)
{
	const struct record_options *options = &run->options;
	struct error *err = NULL;

	if (options->command)
		err = workload_fork(&run->workload, options->command,
				    path_is_standard(options->recording.path));
	run->signals.usr2_is_ours =
		options->recording.rotation.enabled || options->recording.flight_ns;
	if (!err)
		err = record_signals_open(&run->signals);
	if (!err)
		err = record(run);

	bool recorded = !err;
	if (recorded && !options->quiet)
		add_next_commands(run);
	recording_free(TAKE(run->recording));

	bool has_status = recorded || survive(run, err);
	int status = run->workload.pid ? wait_for_command(run) : 0;
	if (recorded)
		fputs(buffer_string(&run->summary), stderr);
	return has_status ? status : EXIT_RECORDER_FAILED;
}

int record_main(int argc, char **argv)
{
	__attribute__((cleanup(run_release))) struct run run = { .workload = WORKLOAD_INIT,
								 .signals.fd = -1 };
	struct error *err = record_options_parse(&run.options, argc, argv);

	if (err)
		return console_fail(err, EXIT_RECORDER_FAILED);
	if (run.options.action == ACTION_HELP)
		return fputs(record_syntax.help, stdout) < 0 ? EXIT_RECORDER_FAILED : 0;
	if (run.options.action == ACTION_VERSION)
		return puts("offcpu-rec " OFFCPU_VERSION) < 0 ? EXIT_RECORDER_FAILED : 0;
	if (run.options.action == ACTION_INJECT)
		return inject_short_main(argc, argv);
	hold_closed_streams();
	return run_recording(&run);
}
