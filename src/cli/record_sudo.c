#include "cli/record_sudo.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "base/copy.h"
#include "base/io.h"
#include "base/sudo.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/record_signals.h"

#define MAX_ARGUMENTS_SIZE (64 * MIB)
#define MAX_REPLY_SIZE (64 * 1024)

/* All that the recorder takes from the caller's environment. */
static const char *const passed_variables[] = { "HOME", "PERF_BUILDID_DIR" };

enum request {
	REQUEST_COMMIT,
	REQUEST_PIECE, /* has no reply */
	REQUEST_STOP,
};

/* The first message. The arguments go this way since sudo would write them to its log. */
struct start_request {
	uint32_t command_pid, wrapper_pid, relay_pid;
	uint32_t output_is_passed; /* -o names a descriptor, which stands in for standard output */
};

enum passed_fd {
	PASSED_OUTPUT,
	PASSED_ERRORS,
	PASSED_DIRECTORY,
	PASSED_WORDS, /* the variables' values and then the arguments, each with a zero byte */
	PASSED_FD_COUNT,
};

struct reply {
	bool failed;
	char text[MAX_REPLY_SIZE]; /* the error's, or the summary */
};

union fd_message {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(PASSED_FD_COUNT * sizeof(int))];
};

static bool peer_is(int socket, uid_t uid)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == uid;
}

static struct error *take_reply(struct session *session)
{
	static struct reply reply;
	ssize_t size;

	/* A reset only says that it ended before it had read our request. */
	while ((size = recv(session->server, &reply, sizeof(reply), 0)) < 0 &&
	       (errno == EINTR || errno == ECONNRESET))
		continue;
	if (size <= (ssize_t)offsetof(struct reply, text))
		return error_new("the recorder that sudo started has died");
	if (reply.failed)
		return error_new("%s", reply.text);
	buffer_printf(&session->summary, "%s", reply.text);
	return NULL;
}

static void ask(const struct session *session, enum request request)
{
	send(session->server, &(uint8_t){ request }, 1, MSG_NOSIGNAL);
}

/* The N of /dev/fd/N, as a shell's >(...) gives it, or -1. The recorder's own N is another. */
static int descriptor_named(const char *path)
{
	uint64_t fd;

	if (!starts_with(path, "/dev/fd/") && !starts_with(path, "/proc/self/fd/"))
		return -1;

	AUTO(error_free) struct error *err = number_parse(basename(path), 0, INT_MAX, &fd);
	return err ? -1 : (int)fd;
}

static struct error *remote_start(struct session *session)
{
	const struct recorder_options *recorder = &session->options->recording.recorder;
	const char *path = session->options->recording.path;
	int output = descriptor_named(path);
	struct start_request request = { recorder->command_pid, getpid(), recorder->relay_pid,
					 output >= 0 };
	AUTO_CLOSE int directory = open(".", O_PATH | O_CLOEXEC);
	AUTO_BUFFER struct buffer words = { 0 };
	AUTO_CLOSE int words_fd = -1;

	if (output >= 0 && fcntl(output, F_GETFD) != 0) /* ours close at an exec */
		return error_os(EBADF, "cannot open %s", path);
	if (directory < 0)
		return error_os(errno, "cannot open the working directory");
	for (size_t i = 0; i < COUNT_OF(passed_variables); i++)
		buffer_printf(&words, "%s%c", getenv(passed_variables[i]) ?: "", 0);
	for (char *const *word = recorder->argv; *word; word++)
		buffer_put(&words, *word, strlen(*word) + 1);
	TRY(buffer_check(&words));
	TRY(memory_file_new(words.data, words.size, &words_fd));

	const int fds[PASSED_FD_COUNT] = { output < 0 ? STDOUT_FILENO : output, STDERR_FILENO,
					   directory, words_fd };
	union fd_message control = { .header = { .cmsg_len = CMSG_LEN(sizeof(fds)),
						 .cmsg_level = SOL_SOCKET,
						 .cmsg_type = SCM_RIGHTS } };
	struct msghdr message = { .msg_iov = &(struct iovec){ &request, sizeof(request) },
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = sizeof(control) };

	memcpy(control.bytes + CMSG_LEN(0), fds, sizeof(fds));
	if (sendmsg(session->server, &message, MSG_NOSIGNAL) < 0)
		return error_os(errno, "cannot reach the recorder that sudo started");
	return take_reply(session);
}

static struct error *remote_commit(struct session *session)
{
	ask(session, REQUEST_COMMIT);
	return take_reply(session);
}

/* Where the recording ends by itself, the reply to a stop comes unasked. */
static bool remote_wait(struct session *session, int fd)
{
	struct pollfd fds[] = { { .fd = fd, .events = POLLIN },
				{ .fd = session->server, .events = POLLIN } };

	poll(fds, COUNT_OF(fds), -1);
	return !fds[1].revents;
}

static void remote_request_piece(struct session *session)
{
	ask(session, REQUEST_PIECE);
}

static struct error *remote_stop(struct session *session)
{
	ask(session, REQUEST_STOP);
	return take_reply(session);
}

static const struct session_steps remote_steps = { remote_start, remote_commit, remote_wait,
						   remote_request_piece, remote_stop };

/* It asks for a password on the terminal, and must take nothing of the command's input. */
static struct error *run_sudo(const char *address)
{
	AUTO_FREE char *program = realpath("/proc/self/exe", NULL);
	char sudo[] = "sudo", end[] = "--",
	     flag[sizeof(SUDO_SERVER_FLAG) + sizeof(struct sockaddr_un)];
	posix_spawn_file_actions_t actions;
	pid_t pid;

	if (!program)
		return error_os(errno, "cannot find this program through /proc, for --sudo");
	snprintf(flag, sizeof(flag), SUDO_SERVER_FLAG "%s", address);
	posix_spawn_file_actions_init(&actions);

	int code = posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0)
		?: posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0)
		?: posix_spawnp(&pid, sudo, &actions, NULL, (char *[]){ sudo, end, program, flag, NULL }, environ);
	posix_spawn_file_actions_destroy(&actions);
	if (code)
		return error_advise(error_os(code, "cannot run sudo"),
				    "install it, or run as root");
	TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
	return NULL;
}

/* sudo closes all descriptors, so they meet at an abstract address that the kernel picks. */
struct error *sudo_session_connect(struct session *session)
{
	AUTO_CLOSE int door = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	socklen_t size = sizeof(address);

	if (door < 0 || bind(door, (struct sockaddr *)&address, sizeof(sa_family_t)) < 0 ||
	    listen(door, SOMAXCONN) < 0 ||
	    getsockname(door, (struct sockaddr *)&address, &size) < 0)
		return error_os(errno, "cannot make a socket for --sudo");
	TRY(run_sudo(address.sun_path + 1));
	while ((session->server = accept4(door, NULL, NULL, SOCK_CLOEXEC)) >= 0 &&
	       !peer_is(session->server, 0))
		close(session->server);
	if (session->server < 0)
		return error_new("sudo did not start the recorder; --sudo needs the right to run "
				 "offcpu-rec as root, and a terminal if sudo wants a password");
	session->steps = &remote_steps;
	return NULL;
}

struct server {
	int caller;
	struct buffer words;
	ARRAY(char *) argv;
	struct record_options options;
	struct session session;
	struct record_signals signals;
};

static void server_release(struct server *server)
{
	session_close(&server->session);
	buffer_release(&server->session.summary);
	record_options_release(&server->options);
	free(server->argv.items);
	buffer_release(&server->words);
	fd_close(&server->signals.fd);
	fd_close(&server->caller);
}

static struct error *connect_to_caller(struct server *server, const char *name)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	size_t size = strnlen(name, sizeof(address.sun_path) - 1);
	struct sudo_user user;

	memcpy(address.sun_path + 1, name, size);
	server->caller = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	if (!sudo_user(&user) ||
	    connect(server->caller, (struct sockaddr *)&address,
		    (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + size)) < 0 ||
	    !peer_is(server->caller, user.uid))
		return error_new("cannot reach the offcpu-rec that ran sudo; use --sudo");
	return NULL;
}

static struct error *take_words(struct server *server, int fd)
{
	size_t count = 0;

	lseek(fd, 0, SEEK_SET);
	TRY(read_to_end(fd, MAX_ARGUMENTS_SIZE, &server->words));
	buffer_string(&server->words);
	TRY(buffer_check(&server->words));
	for (size_t at = 0; at < server->words.size; count++) {
		char *word = (char *)server->words.data + at;

		at += strlen(word) + 1;
		if (count >= COUNT_OF(passed_variables)
			    ? !ARRAY_PUSH(server->argv, word)
			    : *word && setenv(passed_variables[count], word, true) < 0)
			return error_no_memory();
	}
	if (!server->argv.count || !ARRAY_PUSH(server->argv, NULL))
		return error_no_memory();
	return record_options_parse(&server->options, (int)server->argv.count - 1,
				    server->argv.items);
}

static struct error *serve_start(struct server *server)
{
	struct recorder_options *recorder = &server->options.recording.recorder;
	struct start_request request;
	union fd_message control = { 0 };
	struct msghdr message = { .msg_iov = &(struct iovec){ &request, sizeof(request) },
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = sizeof(control) };
	int fds[PASSED_FD_COUNT];

	if (recvmsg(server->caller, &message, 0) != sizeof(request) ||
	    control.header.cmsg_len != CMSG_LEN(sizeof(fds)))
		return error_new("the recorder that sudo started was not told what to record");
	memcpy(fds, control.bytes + CMSG_LEN(0), sizeof(fds));

	struct error *err = sudo_write_as_peer(server->caller);
	if (!err &&
	    (dup2(fds[PASSED_OUTPUT], STDOUT_FILENO) < 0 ||
	     dup2(fds[PASSED_ERRORS], STDERR_FILENO) < 0 || fchdir(fds[PASSED_DIRECTORY]) < 0))
		err = error_os(errno, "the recorder cannot enter the working directory");
	err = err ?: take_words(server, fds[PASSED_WORDS]);
	for (size_t i = 0; i < PASSED_FD_COUNT; i++)
		close(fds[i]);
	TRY(err);
	if (request.output_is_passed)
		server->options.recording.path = "-";
	recorder->command_pid = request.command_pid;
	recorder->wrapper_pid = request.wrapper_pid;
	recorder->relay_pid = request.relay_pid;
	TRY(record_signals_open(&server->signals));
	return local_session_steps.start(&server->session);
}

/* Takes err. True where there was none. */
static bool send_reply(struct server *server, struct error *err, const char *text)
{
	static struct reply reply;

	reply.failed = err != NULL;
	snprintf(reply.text, sizeof(reply.text), "%s", err ? err->message : text);
	send(server->caller, &reply, offsetof(struct reply, text) + strlen(reply.text) + 1,
	     MSG_NOSIGNAL);
	error_free(err);
	return !reply.failed;
}

/* Until the caller says stop, or dies, or we are told to end. */
static struct error *serve_recording(struct server *server)
{
	AUTO_CLOSE int either = epoll_create1(EPOLL_CLOEXEC);
	struct epoll_event readable = { .events = EPOLLIN };

	if (epoll_ctl(either, EPOLL_CTL_ADD, server->caller, &readable) < 0 ||
	    epoll_ctl(either, EPOLL_CTL_ADD, server->signals.fd, &readable) < 0)
		return error_os(errno, "cannot wait for the command");
	while (local_session_steps.wait(&server->session, either) &&
	       !record_signals_read(&server->signals, 0).stop) {
		uint8_t request;
		ssize_t size = recv(server->caller, &request, 1, MSG_DONTWAIT);

		if (size == 1 && request == REQUEST_PIECE)
			local_session_steps.request_piece(&server->session);
		else if (size >= 0 || errno != EAGAIN)
			break;
	}
	record_signals_allow_abort();
	return local_session_steps.stop(&server->session);
}

int sudo_server_main(const char *address)
{
	__attribute__((cleanup(server_release))) struct server server = {
		.caller = -1, .session = SESSION_INIT(&server.options), .signals.fd = -1
	};
	struct error *err = connect_to_caller(&server, address);
	uint8_t request;

	/* sudo may have made a terminal for us, which hangs up as it ends. */
	signal(SIGHUP, SIG_IGN);
	if (!err && daemon(true, false) < 0)
		err = error_os(errno, "cannot leave sudo");
	if (err)
		return console_fail(err, EXIT_RECORDER_FAILED);
	if (!send_reply(&server, serve_start(&server), "") ||
	    recv(server.caller, &request, 1, 0) != 1 || request != REQUEST_COMMIT ||
	    !send_reply(&server, local_session_steps.commit(&server.session), ""))
		return EXIT_RECORDER_FAILED;
	err = serve_recording(&server);
	session_close(&server.session);
	return send_reply(&server, err, buffer_string(&server.session.summary))
		       ? 0
		       : EXIT_RECORDER_FAILED;
}
