/* offcpu-rec [record] */
#include <ctype.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>

#include "base/output_file.h"
#include "base/path.h"
#include "base/sudo.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/record_signals.h"
#include "cli/record_sudo.h"
#include "record/host/job_control.h"
#include "record/host/relay.h"
#include "record/host/workload.h"

/* The recording's end waits no longer for its last phases, where the output's reader is slow. */
#define LAST_PHASES_MS 500

struct run {
	struct record_options options;
	struct workload workload;
	struct relay relay;
	struct record_signals signals;
	struct session session;
	bool command_failed_to_start, committed;
};

static void run_release(struct run *run)
{
	session_close(&run->session);
	buffer_release(&run->session.summary);
	relay_release(&run->relay);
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

static int unless_held(int fd)
{
	return fcntl(fd, F_GETFD) & FD_CLOEXEC ? -1 : fd;
}

/* A command that can be forked is, whatever else fails: --best-effort runs it. */
static struct error *fork_command(struct run *run)
{
	struct record_options *options = &run->options;
	int outputs[] = { path_is_standard(options->recording.path) ? STDERR_FILENO
								    : unless_held(STDOUT_FILENO),
			  unless_held(STDERR_FILENO) };
	struct error *err =
		options->has_phases ? relay_start(&run->relay, &options->phases, outputs) : NULL;

	err = error_first(err, workload_fork(&run->workload, options->command, outputs));
	relay_close_inlets(&run->relay);
	options->recording.recorder.command_pid = run->workload.pid;
	options->recording.recorder.relay_pid = run->relay.pid;
	return err;
}

static struct error *start(struct run *run)
{
	struct record_options *options = &run->options;
	bool lacks_root = geteuid() != 0;
	struct sudo_user caller;

	if (options->command)
		TRY(fork_command(run));
	if (path_is_standard(options->recording.path) && isatty(STDOUT_FILENO))
		return error_new("-o - would write a recording to the terminal; add a pipe or "
				 "name a file");
	if (options->sudo && sudo_user(&caller))
		log_warning(&console_log,
			    "sudo has made the command root's already; for --sudo, leave it out");
	/* Before signals are ours, so that Ctrl-C at a password prompt ends it all. */
	if (options->sudo && lacks_root)
		TRY(sudo_session_connect(&run->session));
	TRY(record_signals_open(&run->signals));

	struct error *err = run->session.steps->start(&run->session);
	if (err && lacks_root && !options->sudo && strstr(err->message, "sudo"))
		return error_advise(err, "or add --sudo, with which only the recorder is root");
	return err;
}

static struct signal_news take_signals(struct run *run)
{
	struct signal_news news = record_signals_read(&run->signals, run->workload.pid);

	stop_with_command(run->workload.pid);
	return news;
}

static void record_until_done(struct run *run)
{
	struct session *session = &run->session;

	while (session->steps->wait(session, run->signals.fd)) {
		struct signal_news news = take_signals(run);

		if (news.piece)
			session->steps->request_piece(session);
		if (workload_has_exited(&run->workload) || news.stop)
			return;
	}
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
	bool stopped = take_signals(run).stop;
	/*
	 * The output has its name before the command can see its folder. But a mistyped command
	 * must not push an earlier recording aside.
	 */
	if (run->workload.pid && !workload_is_found(&run->workload))
		TRY(release_command(run));
	TRY(run->session.steps->commit(&run->session));
	run->committed = true;
	TRY(release_command(run));
	if (!run->options.command && isatty(STDERR_FILENO) && !run->options.duration_ns)
		log_notice(&console_log, "recording; Ctrl-C stops it");
	if (!stopped && !workload_has_exited(&run->workload))
		record_until_done(run);
	if (!run->workload.pid || workload_has_exited(&run->workload)) {
		record_signals_allow_abort();
		relay_catch_up(&run->relay, LAST_PHASES_MS);
	}
	return run->session.steps->stop(&run->session);
}

static int wait_for_command(struct run *run)
{
	struct pollfd signals = { .fd = run->signals.fd, .events = POLLIN };

	while (run->workload.channel < 0 && signals.fd >= 0 &&
	       !workload_has_exited(&run->workload)) {
		poll(&signals, 1, -1);
		take_signals(run);
	}

	int status = workload_reap(&run->workload);
	record_signals_allow_abort();
	relay_catch_up(&run->relay, -1);
	return status;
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
	if (!run->committed && (err = output_file_retire(run->options.recording.path))) {
		log_warning(&console_log, "%s; that file is an earlier run's", err->message);
		error_free(err);
	}
	if (run->signals.fd < 0)
		error_free(record_signals_open(&run->signals));
	err = release_command(run);
	if (err)
		console_fail(err, 0);
	return true;
}

static void tell_of_phases(int findings)
{
	if (!(findings & PHASES_FOUND))
		log_notice(&console_log, "no line of the output names a phase");
	if (findings & PHASES_BEGUN_BY_RESULTS)
		log_warning(
			&console_log,
			"the lines that --phases matched look like results; if they come when a "
			"test is over, each phase has the wrong name: use --phase-ends");
}

static int run_recording(struct run *run)
{
	const struct recording_options *recording = &run->options.recording;

	run->signals.usr2_is_ours = recording->rotation.enabled || recording->flight_ns;

	struct error *err = record(run);
	bool recorded = !err;
	session_close(&run->session);

	bool has_status = recorded || survive(run, err);
	int status = run->workload.pid ? wait_for_command(run) : 0;
	struct relay_findings relayed = { 0 };
	if (relay_take_findings(&run->relay, &relayed) && recorded)
		tell_of_phases(relayed.phases);
	if (recorded)
		fputs(buffer_string(&run->session.summary), stderr);
	/* Its own write succeeded, so the command may not know. */
	if (relayed.write_error) {
		console_fail(error_os(relayed.write_error, "cannot pass on the command's output"),
			     0);
		has_status &= status != 0;
	}
	if (run->workload.fatal_signal == SIGINT)
		record_signals_die_if_interrupted();
	return has_status ? status : EXIT_RECORDER_FAILED;
}

int record_main(int argc, char **argv)
{
	__attribute__((cleanup(run_release))) struct run run = { .workload = WORKLOAD_INIT,
								 .relay = RELAY_INIT,
								 .signals.fd = -1,
								 .session = SESSION_INIT(
									 &run.options) };
	struct error *err = record_options_parse(&run.options, argc, argv);

	if (err)
		return console_fail(err, EXIT_RECORDER_FAILED);
	if (run.options.is_injection)
		return inject_short_main(argc, argv);
	hold_closed_streams();
	return run_recording(&run);
}
