/* What can be learnt of the kernel that we run on. */
#pragma once

#include "locate/cache.h"

/* Where its code is. Both are 0 where its addresses are hidden. */
struct kernel_text {
	uint64_t start, end;  /* _text and _etext */
	bool starts_at_stext; /* some arm64 kernels list no _text */
};

/* A copy of /proc/kallsyms as it is now. */
struct kallsyms_copy {
	int fd;
	struct kernel_text text;
	bool settled; /* it is in the cache, or cannot be put there */
};

/* These have size 0 where there is none. A module is "[name]", or the path of its file. */
struct build_id running_kernel_id(void);
struct build_id running_module_id(const char *module);
struct error *running_vdso_open(int *fd);

/* Reading /proc/kallsyms is slow, so this gives the cache's copy if it is current. */
struct error *running_kallsyms_open(const struct cache *cache, struct kallsyms_copy *out);
struct error *running_kallsyms_store(struct cache *cache, struct kallsyms_copy *copy);
/* The cache's best copy for the boot that had its code at text_start, or -1. */
int cached_kallsyms_open(const struct cache *cache, const struct build_id *id, uint64_t text_start);
