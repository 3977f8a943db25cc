#include "cli/record_signals.h"

#include <signal.h>
#include <sys/signalfd.h>

static volatile sig_atomic_t interrupted;

static bool is_ignored(int number)
{
	struct sigaction action;

	return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

struct error *record_signals_open(struct record_signals *signals)
{
	static const int always[] = { SIGCHLD, SIGINT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM };
	static const int unless_ignored[] = { SIGHUP, SIGQUIT }; /* as under nohup */
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < COUNT_OF(always); i++)
		sigaddset(&set, always[i]);
	for (size_t i = 0; i < COUNT_OF(unless_ignored); i++)
		if (!is_ignored(unless_ignored[i]))
			sigaddset(&set, unless_ignored[i]);

	/* A closed pipe and a limit on file size are errors with a message. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	signals->fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	if (signals->fd < 0)
		return error_os(errno, "cannot watch for signals");
	sigprocmask(SIG_BLOCK, &set, NULL);
	return NULL;
}

/* A terminal signals its whole foreground group, but hangs up only on a session's leader. */
static bool command_got_it_too(const struct signalfd_siginfo *info, pid_t command)
{
	if (info->ssi_code != SI_KERNEL)
		return (pid_t)info->ssi_pid == command;
	if (info->ssi_signo == SIGALRM || (info->ssi_signo == SIGHUP && getsid(0) == getpid()))
		return false;
	return getpgid(command) == getpgrp();
}

struct signal_news record_signals_read(const struct record_signals *signals, pid_t command)
{
	struct signal_news news = { 0 };
	struct signalfd_siginfo info;

	while (read(signals->fd, &info, sizeof(info)) == sizeof(info)) {
		int number = (int)info.ssi_signo;
		bool is_ours = number == SIGCHLD || (number == SIGUSR2 && signals->usr2_is_ours);

		interrupted |= number == SIGINT;
		news.piece |= is_ours && number == SIGUSR2;
		news.stop |= number == SIGINT || number == SIGTERM || number == SIGHUP ||
			     number == SIGQUIT;
		if (command && !is_ours && !command_got_it_too(&info, command))
			kill(command, number);
	}
	return news;
}

static void swallow(int number)
{
	interrupted |= number == SIGINT;
}

void record_signals_allow_abort(void)
{
	static bool allowed;
	struct sigaction once = { .sa_handler = swallow, .sa_flags = SA_RESETHAND | SA_RESTART };
	sigset_t set;

	if (TAKE_LEAVING(allowed, true))
		return;
	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	sigaction(SIGINT, &once, NULL);
	sigaction(SIGTERM, &once, NULL);
	sigprocmask(SIG_UNBLOCK, &set, NULL);
}

void record_signals_die_if_interrupted(void)
{
	if (!interrupted)
		return;
	signal(SIGINT, SIG_DFL);
	raise(SIGINT);
}
