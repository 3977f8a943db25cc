/* What this kernel offers, found by trying it. One table serves the loader and `doctor`. */
#pragma once

#include <stdbool.h>

#include "base/units.h"

enum kernel_feature {
	KERNEL_BPF,
	KERNEL_MEMORY_READS,
	KERNEL_BTF,
	KERNEL_TASK_STORAGE,
	KERNEL_SCHED_EXIT,
	KERNEL_FENTRY,
	KERNEL_KPROBE,
	KERNEL_ADDRESSES,
	KERNEL_FEATURE_COUNT,
};

#define BPF_LICENSE "Dual BSD/GPL"
/* Runs in the task that a switch resumes. */
#define RESUME_FUNCTION "finish_task_switch"

/* Remembers the answers. Zeroed is new. */
struct kernel_features {
	struct {
		bool probed;
		int os_code;
	} answers[KERNEL_FEATURE_COUNT];
	char resume_symbol[64]; /* as the compiler named it, once KERNEL_KPROBE has been asked */
};

/* 0 where the kernel has it, else the errno of the try. */
int kernel_feature_probe(struct kernel_features *features, enum kernel_feature feature);
const char *kernel_feature_name(enum kernel_feature feature);
/* What follows from its absence, and what to do. */
const char *kernel_feature_lack(enum kernel_feature feature);
/* What it is for or, where it is missing, why or else that. */
const char *kernel_feature_detail(struct kernel_features *features, enum kernel_feature feature);

static inline bool kernel_has(struct kernel_features *features, enum kernel_feature feature)
{
	return kernel_feature_probe(features, feature) == 0;
}
