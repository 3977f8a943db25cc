#include "record/host/relay.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <termios.h>

#include "base/capabilities.h"
#include "base/io.h"
#include "base/path.h"
#include "base/units.h"
#include "record/host/phase_mark.h"

#define CHUNK_SIZE (64 * 1024)
/* More than the largest pipe holds, and an end where a daemon keeps writing. */
#define MAX_BYTES_TO_CATCH_UP (2 * MIB)
/* After this much silence, a line that has no end yet is tried as it is. */
#define PAUSE_MS 20
#define RELAY_PRIORITY (-15)

struct stream {
	int from, to;
	int write_error; /* the errno, where there was no room for the output */
	struct phase_lines lines;
};

static void mark(const struct phase *phase)
{
	error_free(phase_mark(phase->name, monotonic_ns() - phase->time_ns, phase->ends));
}

/* Gives the size of what there was. Where the reader has gone, the writer learns of it too. */
static size_t pass_chunk(struct stream *stream)
{
	static char chunk[CHUNK_SIZE];
	ssize_t size = stream->from < 0 ? 0 : read(stream->from, chunk, sizeof(chunk));
	uint64_t now_ns = monotonic_ns();

	if (size < 0 && (errno == EAGAIN || errno == EINTR))
		return 0;

	AUTO(error_free) struct error *err = write_all(stream->to, chunk, (size_t)MAX(size, 0));
	if (size > 0 && !err) {
		phase_lines_take(&stream->lines, chunk, (size_t)size, now_ns);
		return (size_t)size;
	}
	if (err && (err->os_code == ENOSPC || err->os_code == EDQUOT || err->os_code == EFBIG))
		stream->write_error = err->os_code;
	phase_lines_take(&stream->lines, "\n", 1, now_ns);
	fd_close(&stream->from);
	fd_close(&stream->to);
	return 0;
}

static void catch_up(struct stream *stream)
{
	for (size_t size = 1, total = 0; size && total < MAX_BYTES_TO_CATCH_UP; total += size)
		size = pass_chunk(stream);
	phase_lines_pause(&stream->lines);
}

/* True where it has changed. */
static bool copy_window_size(const struct stream *stream)
{
	struct winsize size, old;

	return ioctl(stream->to, TIOCGWINSZ, &size) == 0 &&
	       ioctl(stream->from, TIOCGWINSZ, &old) == 0 &&
	       memcmp(&size, &old, sizeof(size)) != 0 &&
	       ioctl(stream->from, TIOCSWINSZ, &size) == 0;
}

/* Only the end of its input ends it, so that the command's last words are not lost. */
static int take_only_resizes(void)
{
	sigset_t set;

	sigfillset(&set);
	sigdelset(&set, SIGTTOU);
	sigprocmask(SIG_SETMASK, &set, NULL);
	sigemptyset(&set);
	sigaddset(&set, SIGWINCH);
	return signalfd(-1, &set, SFD_NONBLOCK);
}

/* Somebody may be waiting for the end of a pipe that we were given. */
static void close_others(const struct stream streams[OUTPUT_STREAMS], int channel)
{
	int last = MAX(MAX(channel, STDERR_FILENO), MAX(streams[0].from, streams[1].from));

	for (int fd = 0; fd < last; fd++)
		if (fd != channel && fd != streams[0].from && fd != streams[0].to &&
		    fd != streams[1].from && fd != streams[1].to)
			close(fd);
	closefrom(last + 1);
}

static void answer(const struct stream streams[OUTPUT_STREAMS], int *channel)
{
	struct relay_findings findings = { streams[0].lines.findings | streams[1].lines.findings,
					   streams[0].write_error ?: streams[1].write_error };

	send(*channel, &findings, sizeof(findings), MSG_NOSIGNAL);
	fd_close(channel);
}

__attribute__((noreturn)) static void run_relay(struct stream streams[OUTPUT_STREAMS], int channel)
{
	close_others(streams, channel);
	setpriority(PRIO_PROCESS, 0, RELAY_PRIORITY);
	capabilities_keep(NEED_TO_READ);

	int resizes = take_only_resizes();
	while (streams[0].from >= 0 || streams[1].from >= 0) {
		struct pollfd fds[] = { { .fd = streams[0].from, .events = POLLIN },
					{ .fd = streams[1].from, .events = POLLIN },
					{ .fd = channel, .events = POLLIN },
					{ .fd = resizes, .events = POLLIN } };
		bool has_news = phase_lines_are_untried(&streams[0].lines) ||
				phase_lines_are_untried(&streams[1].lines);
		bool paused = poll(fds, COUNT_OF(fds), has_news ? PAUSE_MS : -1) == 0;
		struct signalfd_siginfo signal;
		bool resized = fds[3].revents && read(resizes, &signal, sizeof(signal)) > 0;

		for (size_t i = 0; i < OUTPUT_STREAMS; i++) {
			if (fds[2].revents)
				catch_up(&streams[i]);
			else if (fds[i].revents)
				pass_chunk(&streams[i]);
			else if (paused)
				phase_lines_pause(&streams[i].lines);
			/* The command may have asked for the size too soon. */
			if (resized && copy_window_size(&streams[i]))
				kill(0, SIGWINCH);
		}
		if (fds[2].revents)
			answer(streams, &channel);
	}
	answer(streams, &channel);
	_exit(0);
}

/* The real terminal stays the controlling one, and does what there is to do to the bytes. */
static bool open_terminal(struct stream *stream, int *inlet)
{
	struct termios modes;

	stream->from = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK);
	if (stream->from < 0 || unlockpt(stream->from) < 0 || tcgetattr(stream->to, &modes) < 0)
		return false;
	*inlet = ioctl(stream->from, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC);
	modes.c_oflag &= ~(tcflag_t)OPOST;
	copy_window_size(stream);
	return *inlet >= 0 && tcsetattr(*inlet, TCSANOW, &modes) == 0;
}

static bool open_pipe(struct stream *stream, int *inlet)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return false;
	stream->from = ends[0];
	*inlet = ends[1];
	return fcntl(stream->from, F_SETFL, O_NONBLOCK) == 0;
}

static bool lead_to_one_file(const int fds[OUTPUT_STREAMS])
{
	struct stat first, second;

	return fstat(fds[0], &first) == 0 && fstat(fds[1], &second) == 0 &&
	       is_same_file(&first, &second);
}

static bool fork_relay(struct relay *relay, struct stream streams[OUTPUT_STREAMS])
{
	int ends[2];

	for (size_t i = 0; i < OUTPUT_STREAMS; i++)
		if (streams[i].to >= 0 && !(isatty(streams[i].to) ? open_terminal : open_pipe)(
						  &streams[i], &relay->inlets[i]))
			return false;
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return false;

	AUTO_CLOSE int theirs = ends[1];
	relay->channel = ends[0];
	pid_t pid = fork();
	if (pid == 0)
		run_relay(streams, theirs);
	relay->pid = MAX(pid, 0);
	return pid > 0;
}

struct error *relay_start(struct relay *relay, const struct phase_pattern *pattern,
			  int fds[OUTPUT_STREAMS])
{
	/* Two channels would not keep the order of what goes to one place. */
	bool shared = lead_to_one_file(fds);
	struct stream streams[OUTPUT_STREAMS] = {
		{ -1, fds[0], 0, { .pattern = pattern, .found = mark } },
		{ -1, shared ? -1 : fds[1], 0, { .pattern = pattern, .found = mark } },
	};
	bool started = fork_relay(relay, streams);

	for (size_t i = 0; i < OUTPUT_STREAMS; i++) {
		fd_close(&streams[i].from);
		if (started)
			fds[i] = relay->inlets[shared ? 0 : i];
	}
	if (started)
		return NULL;
	relay_release(relay);
	return error_os(errno, "cannot read the command's output for --phases");
}

void relay_close_inlets(struct relay *relay)
{
	for (size_t i = 0; i < OUTPUT_STREAMS; i++)
		fd_close(&relay->inlets[i]);
}

void relay_catch_up(struct relay *relay, int timeout_ms)
{
	if (relay->channel >= 0 && shutdown(relay->channel, SHUT_WR) == 0)
		poll(&(struct pollfd){ .fd = relay->channel, .events = POLLIN }, 1, timeout_ms);
}

bool relay_take_findings(const struct relay *relay, struct relay_findings *findings)
{
	return recv(relay->channel, findings, sizeof(*findings), MSG_DONTWAIT) > 0;
}

void relay_release(struct relay *relay)
{
	relay_close_inlets(relay);
	fd_close(&relay->channel);
}
