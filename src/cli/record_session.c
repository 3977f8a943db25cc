#include "cli/record_session.h"

#include <poll.h>
#include <sched.h>
#include <sys/mount.h>

#include "base/capabilities.h"
#include "base/path.h"
#include "base/text.h"
#include "base/thread.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "output/summary.h"
#include "record/events/fallback.h"
#include "record/host/proc.h"

#define TARGET_CHECK_NS (50 * NS_PER_MS)
#define MAX_SUMMARIZED_SIZE (256 * MIB)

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

static struct error *start(struct session *session)
{
	struct recording_options *options = &session->options->recording;

	if (!session->options->quiet) {
		options->push_tools = push_summary;
		options->push_context = &session->summary;
	}
	mount_own_proc();
	/* Mapped files are held open until they are cached. */
	raise_open_file_limit(&console_log, LOG_DETAIL);
	return recording_start(options, &session->recording);
}

static struct error *commit(struct session *session)
{
	return recording_commit(session->recording);
}

static int milliseconds_until(uint64_t time_ns, uint64_t now_ns)
{
	if (time_ns == UINT64_MAX)
		return -1;
	return time_ns <= now_ns ? 0 : (int)MIN((time_ns - now_ns - 1) / NS_PER_MS + 1, INT32_MAX);
}

static bool wait_for(struct session *session, int fd)
{
	const struct record_options *options = session->options;
	struct pollfd fds[] = { { .fd = fd, .events = POLLIN },
				{ .fd = recording_failure_fd(session->recording),
				  .events = POLLIN } };
	bool watches_target = !options->command && target_names_tasks(&options->target);
	uint64_t end_ns = UINT64_MAX;

	if (options->duration_ns)
		end_ns = recording_began_ns(session->recording) + options->duration_ns;
	for (uint64_t now_ns; (now_ns = monotonic_ns()) < end_ns;) {
		uint64_t next_ns = recording_tend(session->recording, now_ns);

		if (watches_target)
			next_ns = MIN(next_ns, now_ns + TARGET_CHECK_NS);
		poll(fds, COUNT_OF(fds), milliseconds_until(MIN(next_ns, end_ns), now_ns));
		if (fds[1].revents || (watches_target && target_has_ended(&options->target)))
			return false;
		if (fds[0].revents)
			return true;
	}
	if (options->command)
		log_notice(&console_log, "recorded for %s; %s goes on",
			   duration_text(options->duration_ns).text, options->command[0]);
	return false;
}

static void request_piece(struct session *session)
{
	recording_request_piece(session->recording);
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

/* It parses what the command mapped, so it has a thread with fewer powers. */
static void *summarize_file(void *context)
{
	struct session *session = context;
	AUTO_BUFFER struct buffer text = { 0 };

	capabilities_keep(NEED_TO_READ);

	AUTO(error_free)
	struct error *err =
		summary_of_recording(recording_last_path(session->recording),
				     session->options->recording.locator.cache_dir, &text);
	if (err) {
		log_warning(&console_log, "no summary: %s", err->message);
		return NULL;
	}
	buffer_clear(&session->summary);
	buffer_put(&session->summary, text.data, text.size);
	return NULL;
}

/* The totals stand where the file is not the whole run, or would take long to read. */
static void summarize(struct session *session)
{
	const struct recording_options *options = &session->options->recording;
	uint64_t unwritten_ns = recording_unwritten_ns(session->recording);
	pthread_t thread;

	if (unwritten_ns) {
		buffer_clear(&session->summary);
		buffer_printf(&session->summary, "Lost %s of waits while the disk was full.\n",
			      duration_text(unwritten_ns).text);
	}
	if (options->rotation.enabled || options->flight_ns ||
	    recording_last_size(session->recording) > MAX_SUMMARIZED_SIZE)
		return;

	AUTO(error_free)
	struct error *err = thread_start(&thread, "offcpu-summary", summarize_file, session);
	if (!err)
		pthread_join(thread, NULL);
}

static void add_next_commands(struct session *session)
{
	const char *path = recording_last_path(session->recording);
	AUTO_BUFFER struct buffer name = { 0 };
	struct stat status;

	if (path_is_standard(path) || stat(path, &status) < 0 || !S_ISREG(status.st_mode))
		return;
	summarize(session);
	append_shell_word(&name, path);

	const char *word = buffer_string(&name);
	const char *option = strcmp(path, DEFAULT_RECORDING) == 0 ? "" : " -i ";
	buffer_printf(&session->summary, "Wrote %s (%s). Next: ", word,
		      size_text(recording_last_size(session->recording)).text);
	if (session->options->recording.recorder.command_pid)
		buffer_printf(&session->summary, "offcpu-rec why%s%s, or ", option,
			      *option ? word : "");
	buffer_printf(&session->summary, "offcpu-rec report%s%s\n", option, *option ? word : "");
}

static struct error *stop(struct session *session)
{
	TRY(recording_stop(session->recording));
	if (!session->options->quiet)
		add_next_commands(session);
	return NULL;
}

const struct session_steps local_session_steps = { start, commit, wait_for, request_piece, stop };

void session_close(struct session *session)
{
	recording_free(TAKE(session->recording));
	fd_close(&session->server);
}
