#include "record/host/workload.h"

#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define STATUS_NOT_RELEASED 125
#define STATUS_CANNOT_RUN 126
#define STATUS_NOT_FOUND 127
#define STATUS_SIGNAL_BASE 128

__attribute__((noreturn)) static void run_child(int channel, char *const *argv,
						const int outputs[2])
{
	char go;

	if (TEMP_FAILURE_RETRY(read(channel, &go, 1)) != 1)
		_exit(STATUS_NOT_RELEASED);
	dup2(outputs[0], STDOUT_FILENO);
	dup2(outputs[1], STDERR_FILENO);
	execvp(argv[0], argv);

	int code = errno;
	send(channel, &code, sizeof(code), MSG_NOSIGNAL);
	_exit(code == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN);
}

struct error *workload_fork(struct workload *workload, char *const *argv, const int outputs[2])
{
	struct sigaction given;
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return error_os(errno, "cannot start %s", argv[0]);
	AUTO_CLOSE int ours = ends[0];
	AUTO_CLOSE int theirs = ends[1];

	/* Where SIGCHLD is ignored, a child's status is thrown away. */
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &given);
	pid_t pid = fork();
	if (pid < 0)
		return error_os(errno, "cannot start %s", argv[0]);
	if (pid == 0) {
		sigaction(SIGCHLD, &given, NULL);
		close(ours);
		run_child(theirs, argv, outputs);
	}
	*workload = (struct workload){ .pid = pid, .channel = TAKE_FD(ours), .name = argv[0] };
	return NULL;
}

static bool is_program(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISREG(status.st_mode) && eaccess(path, X_OK) == 0;
}

bool workload_is_found(const struct workload *workload)
{
	if (strchr(workload->name, '/'))
		return is_program(workload->name);
	for (const char *at = getenv("PATH") ?: "/bin:/usr/bin";; at++) {
		int length = (int)strcspn(at, ":");
		char path[PATH_MAX];

		if (snprintf(path, sizeof(path), "%.*s%s%s", length, at, length ? "/" : "",
			     workload->name) < PATH_MAX &&
		    is_program(path))
			return true;
		at += length;
		if (!*at)
			return false;
	}
}

struct error *workload_release(struct workload *workload)
{
	AUTO_CLOSE int channel = TAKE_FD(workload->channel);
	int code;

	/* An exec closes the other end, and so does a death by signal. */
	if (send(channel, "", 1, MSG_NOSIGNAL) != 1 ||
	    TEMP_FAILURE_RETRY(read(channel, &code, sizeof(code))) != sizeof(code))
		return NULL;
	return error_os(code, "cannot run %s", workload->name);
}

bool workload_has_exited(const struct workload *workload)
{
	for (;;) {
		siginfo_t child = { 0 };

		if (waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) < 0 || !child.si_pid)
			return false;
		if (child.si_pid == workload->pid)
			return true;
		waitpid(child.si_pid, NULL, 0);
	}
}

int workload_reap(struct workload *workload)
{
	pid_t pid = TAKE_LEAVING(workload->pid, 0);
	int status;

	fd_close(&workload->channel);
	if (!pid || TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
		return STATUS_NOT_RELEASED;
	workload->fatal_signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
	return WIFSIGNALED(status) ? STATUS_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
}
