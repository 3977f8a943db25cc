#include "record/host/job_control.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/proc_path.h"

#define LOOK_INTERVAL_MS 50

static bool is_a_job(void)
{
	AUTO_CLOSE int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	return getpgrp() == getpid() || (terminal >= 0 && tcgetpgrp(terminal) == getpgrp());
}

static bool is_stopped(int stat_fd)
{
	char line[128] = { 0 };
	const char *name_end =
		pread(stat_fd, line, sizeof(line) - 1, 0) > 0 ? strrchr(line, ')') : NULL;

	return name_end && strncmp(name_end, ") T", strlen(") T")) == 0;
}

/* Whoever stopped the command may continue it alone, and a stopped process cannot see that. */
__attribute__((noreturn)) static void continue_parent_after(pid_t parent, int stat_fd)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	while (getppid() == parent) {
		poll(NULL, 0, LOOK_INTERVAL_MS);
		if (!is_stopped(stat_fd))
			kill(parent, SIGCONT);
	}
	_exit(0);
}

/* The signal, or 0. */
static int find_new_stop(pid_t command, int flags)
{
	siginfo_t child = { 0 };

	waitid(P_PID, (id_t)command, &child, WSTOPPED | WNOHANG | flags);
	return child.si_pid ? child.si_status : 0;
}

void stop_with_command(pid_t command)
{
	int stop = command ? find_new_stop(command, 0) : 0;
	sigset_t resumed, before;

	if (!stop || !is_a_job())
		return;

	AUTO_CLOSE int stat_fd =
		open(proc_path((uint32_t)command, "stat").text, O_RDONLY | O_CLOEXEC);
	pid_t self = getpid(), watcher = is_stopped(stat_fd) ? fork() : -1;
	if (watcher < 0)
		return;
	if (watcher == 0)
		continue_parent_after(self, stat_fd);

	sigemptyset(&resumed);
	sigaddset(&resumed, SIGCONT);
	sigprocmask(SIG_BLOCK, &resumed, &before);
	/* Unlike SIGSTOP, these do nothing where no shell is left to continue us. */
	raise(stop == SIGSTOP ? SIGTSTP : stop);
	if (sigtimedwait(&resumed, NULL, &(struct timespec){ 0 }) == SIGCONT &&
	    is_stopped(stat_fd) && !find_new_stop(command, WNOWAIT))
		kill(command, SIGCONT);
	sigprocmask(SIG_SETMASK, &before, NULL);
	kill(watcher, SIGKILL);
	waitpid(watcher, NULL, 0);
}
