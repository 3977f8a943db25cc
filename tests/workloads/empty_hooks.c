/*
 * empty_hooks COMMAND [ARG...]: runs COMMAND with BPF programs that do nothing on the scheduler's
 * tracepoints. No tracer of waits can cost less.
 */
#include "measure.h"

#include <fcntl.h>
#include <linux/bpf.h>
#include <stdbool.h>
#include <sys/syscall.h>

static bool attach_nothing(const char *tracepoint)
{
	static const struct bpf_insn return_zero[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	static union bpf_attr load, attach;

	load.prog_type = BPF_PROG_TYPE_RAW_TRACEPOINT;
	load.insns = (uintptr_t)return_zero;
	load.insn_cnt = 2;
	load.license = (uintptr_t) "BSD";
	long program = syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof(load));

	MUST(program >= 0);
	attach.raw_tracepoint.name = (uintptr_t)tracepoint;
	attach.raw_tracepoint.prog_fd = program;
	long link = syscall(SYS_bpf, BPF_RAW_TRACEPOINT_OPEN, &attach, sizeof(attach));

	/* COMMAND keeps the link open. */
	return link >= 0 && fcntl((int)link, F_SETFD, 0) == 0;
}

int main(int argc, char **argv)
{
	if (argc < 2)
		errx(2, "usage: empty_hooks COMMAND [ARG...]");
	MUST(attach_nothing("sched_switch") && attach_nothing("sched_waking"));
	/* On older kernels a second program at the switch stands in for the hook at resume. */
	MUST(attach_nothing("sched_exit_tp") || attach_nothing("sched_switch"));
	execvp(argv[1], argv + 1);
	err(127, "%s", argv[1]);
}
