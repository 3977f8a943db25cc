/* Waits 300 ms in vfork (uninterruptible), sleeps 200 ms, then is held 400 ms by SIGSTOP. */
#include "measure.h"

#include <signal.h>
#include <sys/wait.h>

static int hold_parent(void *unused)
{
	(void)unused;
	usleep(300000);
	return 0;
}

/* As vfork, but the child may call functions, since it has a stack of its own. */
static SITE void in_vfork(struct site *site)
{
	static char stack[64 << 10] __attribute__((aligned(16)));

	site_enter(site);
	MUST(clone(hold_parent, stack + sizeof(stack), CLONE_VFORK | SIGCHLD, NULL) > 0);
	site_leave(site);
}

static SITE void in_sleep(struct site *site)
{
	sleep_at(site, 200000);
}

static SITE void in_stop(struct site *site)
{
	site_enter(site);
	raise(SIGSTOP);
	site_leave(site);
}

static int go_through_states(void)
{
	struct site vforked = { 0 }, slept = { 0 }, stopped = { 0 };

	in_vfork(&vforked);
	in_sleep(&slept);
	in_stop(&stopped);
	site_print(&vforked, "in_vfork");
	site_print(&slept, "in_sleep");
	site_print(&stopped, "in_stop");
	return 0;
}

int main(void)
{
	pid_t child = fork();

	MUST(child >= 0);
	if (child == 0)
		return go_through_states();
	MUST(waitpid(child, NULL, WUNTRACED) == child);
	usleep(400000);
	MUST(kill(child, SIGCONT) == 0);
	MUST(waitpid(child, NULL, 0) == child);
	return 0;
}
