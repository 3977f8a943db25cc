/* What can be learnt of the kernel that we run on. */
#pragma once

#include "locate/file_store.h"
#include "objfile/kallsyms.h"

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

/* Set store, and copy.fd to -1. Its symbols are read when first needed, and only once. */
struct running_kernel {
	struct file_store *store;
	struct kallsyms_copy copy;
	struct kallsyms *symbols;
};

/* With a current cache it reads no symbols. */
struct kernel_text running_kernel_text(struct running_kernel *kernel);
/* Puts its symbols in the cache, unless that must be left alone. */
void running_kernel_keep(struct running_kernel *kernel);
/* The list of its symbols, as text. The caller closes it. */
struct error *running_kernel_open(struct running_kernel *kernel, int *fd);
/* Whether the descriptor is one that running_kernel_open gave. */
bool running_kernel_is(const struct running_kernel *kernel, int fd);
/* The caller frees them. */
struct error *running_kernel_symbols(struct running_kernel *kernel, struct kallsyms **out);
void running_kernel_release(struct running_kernel *kernel);

/* These have size 0 where there is none. A module is "[name]", or the path of its file. */
struct build_id running_kernel_id(void);
struct build_id running_module_id(const char *module);
struct error *running_vdso_open(int *fd);

/* The cache's best copy for the boot that had its code at text_start, or -1. */
int cached_kallsyms_open(const struct cache *cache, const struct build_id *id, uint64_t text_start);
