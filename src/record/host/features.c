#include "record/host/features.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <fcntl.h>
#include <string.h>

#include "record/host/kernel_types.h"

#define SET(reg, value)                                                               \
	{                                                                             \
		.code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = (reg), .imm = (value) \
	}
#define CALL(helper)                                        \
	{                                                   \
		.code = BPF_JMP | BPF_CALL, .imm = (helper) \
	}
#define EXIT                               \
	{                                  \
		.code = BPF_JMP | BPF_EXIT \
	}

/* A descriptor, or a negative errno. */
static int load(const struct bpf_insn *code, size_t length)
{
	return bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL, BPF_LICENSE, code, length, NULL);
}

static int probe_bpf(UNUSED struct kernel_features *features)
{
	const struct bpf_insn code[] = { SET(BPF_REG_0, 0), EXIT };
	AUTO_CLOSE int program = load(code, COUNT_OF(code));

	return program < 0 ? -program : 0;
}

/* Lockdown takes the helper away, or on older kernels makes it fail. */
static int probe_memory_reads(UNUSED struct kernel_features *features)
{
	const struct bpf_insn code[] = {
		CALL(BPF_FUNC_get_current_task),
		{ .code = BPF_ALU64 | BPF_MOV | BPF_X, .dst_reg = BPF_REG_3, .src_reg = BPF_REG_0 },
		{ .code = BPF_ALU64 | BPF_MOV | BPF_X,
		  .dst_reg = BPF_REG_1,
		  .src_reg = BPF_REG_10 },
		{ .code = BPF_ALU64 | BPF_ADD, .dst_reg = BPF_REG_1, .imm = -8 },
		SET(BPF_REG_2, 8),
		CALL(BPF_FUNC_probe_read_kernel),
		EXIT,
	};
	AUTO_CLOSE int program = load(code, COUNT_OF(code));
	LIBBPF_OPTS(bpf_test_run_opts, run);

	if (program < 0)
		return -program;
	if (bpf_prog_test_run_opts(program, &run) < 0)
		return errno;
	return run.retval ? EPERM : 0;
}

static int probe_btf(UNUSED struct kernel_features *features)
{
	return access(KERNEL_BTF_PATH, R_OK) < 0 ? errno : 0;
}

static int probe_task_storage(struct kernel_features *features)
{
	if (!kernel_has(features, KERNEL_BPF) || !kernel_has(features, KERNEL_BTF))
		return ENOTSUP;
	return libbpf_probe_bpf_helper(BPF_PROG_TYPE_RAW_TRACEPOINT, BPF_FUNC_task_storage_get,
				       NULL) == 1
		       ? 0
		       : ENOTSUP;
}

/* A program that reads a twelfth argument is refused only once the tracepoint has been found. */
static int probe_sched_exit(UNUSED struct kernel_features *features)
{
	const struct bpf_insn code[] = {
		{ .code = BPF_LDX | BPF_MEM | BPF_DW, .src_reg = BPF_REG_1, .off = 11 * 8 },
		EXIT,
	};
	AUTO_CLOSE int program = load(code, COUNT_OF(code));
	if (program < 0)
		return -program;

	AUTO_CLOSE int link = bpf_raw_tracepoint_open("sched_exit_tp", program);
	return link >= 0 || link == -EINVAL ? 0 : -link;
}

static int probe_fentry(struct kernel_features *features)
{
	if (!kernel_has(features, KERNEL_BTF))
		return ENOTSUP;

	AUTO_KERNEL_TYPES struct kernel_types types = { 0 };
	AUTO(error_free) struct error *err = kernel_types_open(&types, KERNEL_BTF_PATH);
	if (err)
		return err->os_code ?: EINVAL;

	uint32_t function = kernel_types_find(&types, BTF_KIND_FUNC, RESUME_FUNCTION);
	if (!function)
		return ENOENT;

	const struct bpf_insn code[] = { SET(BPF_REG_0, 0), EXIT };
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = BPF_TRACE_FENTRY,
		    .attach_btf_id = function);
	AUTO_CLOSE int program = bpf_prog_load(BPF_PROG_TYPE_TRACING, NULL, BPF_LICENSE, code,
					       COUNT_OF(code), &options);
	if (program < 0)
		return -program;

	AUTO_CLOSE int link = bpf_raw_tracepoint_open(NULL, program);
	return link < 0 ? -link : 0;
}

/* Reads no further than the symbol, since the whole of kallsyms is slow. */
static int probe_kprobe(struct kernel_features *features)
{
	if (access("/sys/bus/event_source/devices/kprobe/type", R_OK) < 0)
		return errno;

	AUTO(fclose) FILE *symbols = fopen("/proc/kallsyms", "re");
	char line[1024];
	if (!symbols)
		return errno;
	while (fgets(line, sizeof(line), symbols)) {
		const char *name = strstr(line, " " RESUME_FUNCTION);

		if (name && strchr(".\n", name[sizeof(RESUME_FUNCTION)]) &&
		    !strstr(name, ".cold")) {
			snprintf(features->resume_symbol, sizeof(features->resume_symbol), "%.*s",
				 (int)strcspn(name + 1, "\n"), name + 1);
			return 0;
		}
	}
	return ENOENT;
}

static int probe_addresses(UNUSED struct kernel_features *features)
{
	AUTO(fclose) FILE *symbols = fopen("/proc/kallsyms", "re");
	char line[1024];

	if (!symbols)
		return errno;
	/* Per-CPU symbols come first, and some truly are at 0. */
	for (int i = 0; i < 16 && fgets(line, sizeof(line), symbols); i++)
		if (strtoull(line, NULL, 16))
			return 0;
	return EPERM;
}

static const struct {
	const char *name;
	int (*probe)(struct kernel_features *features);
	const char *present, *absent;
} table[KERNEL_FEATURE_COUNT] = {
	[KERNEL_BPF] = { "bpf", probe_bpf, "tracing programs load",
			 "this kernel cannot load BPF tracing programs; it needs "
			 "CONFIG_BPF_SYSCALL and CONFIG_BPF_EVENTS" },
	[KERNEL_MEMORY_READS] = { "memory-reads", probe_memory_reads,
				  "BPF may read the kernel's memory",
				  "BPF may not read the kernel's memory, as under "
				  "lockdown=confidentiality or before Linux 5.10; boot a later "
				  "kernel with lockdown=integrity or none" },
	[KERNEL_BTF] = { "btf", probe_btf, "the kernel describes its own types",
			 "this kernel has no BTF (" KERNEL_BTF_PATH "); give its types with "
			 "--btf FILE, or use a kernel built with CONFIG_DEBUG_INFO_BTF" },
	[KERNEL_TASK_STORAGE] = { "task-storage", probe_task_storage,
				  "any number of threads can be followed",
				  "came with Linux 5.13, and needs BTF" },
	[KERNEL_SCHED_EXIT] = { "sched_exit_tp", probe_sched_exit,
				"a tracepoint runs in each resumed task", "came with Linux 6.15" },
	[KERNEL_FENTRY] = { "fentry", probe_fentry, "can hook " RESUME_FUNCTION,
			    "cannot hook " RESUME_FUNCTION ": it needs BTF, ftrace and the "
			    "function under its own name" },
	[KERNEL_KPROBE] = { "kprobe", probe_kprobe, "can hook " RESUME_FUNCTION,
			    "needs CONFIG_KPROBE_EVENTS" },
	[KERNEL_ADDRESSES] = { "kernel-addresses", probe_addresses, "kernel frames get names",
			       "kernel frames and the reasons for waits have no names; set "
			       "kernel.kptr_restrict below 2 and add CAP_SYSLOG" },
};

int kernel_feature_probe(struct kernel_features *features, enum kernel_feature feature)
{
	if (!features->answers[feature].probed) {
		features->answers[feature].os_code = table[feature].probe(features);
		features->answers[feature].probed = true;
	}
	return features->answers[feature].os_code;
}

const char *kernel_feature_name(enum kernel_feature feature)
{
	return table[feature].name;
}

const char *kernel_feature_lack(enum kernel_feature feature)
{
	return table[feature].absent;
}

const char *kernel_feature_detail(struct kernel_features *features, enum kernel_feature feature)
{
	int code = kernel_feature_probe(features, feature);
	int bpf_code = kernel_feature_probe(features, KERNEL_BPF);
	bool tries_bpf = feature != KERNEL_BTF && feature < KERNEL_KPROBE;

	if (!code)
		return table[feature].present;
	if (feature == KERNEL_BPF && (code == EPERM || code == EACCES))
		return geteuid() ? "recording needs root; run it with sudo"
				 : "even as root, this process may not load BPF programs; give the "
				   "container --privileged, or CAP_BPF and CAP_PERFMON (and before "
				   "Linux 5.11, a larger 'ulimit -l')";
	if (feature != KERNEL_BPF && tries_bpf && bpf_code)
		return "cannot be tried without BPF";
	return table[feature].absent;
}
