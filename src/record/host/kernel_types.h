/*
 * The kernel's own BTF, read in place. libbpf before 1.6 would copy its 5 MB twice each time that
 * it is asked, which takes a fifth of the recorder's start.
 */
#pragma once

#include <bpf/btf.h>

#include "base/array.h"
#include "base/buffer.h"

#define KERNEL_BTF_PATH "/sys/kernel/btf/vmlinux"

#define BTF_KINDS 32

/* The bytes that follow a type's head, as a BTF file lists them: once, and for each member. */
struct btf_tail {
	uint8_t once, each;
	uint16_t unused;
};

/* Zeroed is empty. */
struct kernel_types {
	struct buffer file;
	bool is_mapped; /* Linux 6.16 can; then `file` does not own its data */
	const char *names;
	size_t names_size;
	struct btf_tail tails[BTF_KINDS];
	/* By id, so the first of each stands for void. The kinds are apart for a quick search. */
	ARRAY(uint32_t) offsets;
	struct buffer kinds;
};

struct error *kernel_types_open(struct kernel_types *types, const char *path);
void kernel_types_release(struct kernel_types *types);

#define AUTO_KERNEL_TYPES __attribute__((cleanup(kernel_types_release)))

/* The id of the function or typedef of that name, or 0. */
uint32_t kernel_types_find(const struct kernel_types *types, int kind, const char *name);

/*
 * libbpf searches all 130,000 types once for each that a program names. This gives it a BTF file of
 * only those, and of all that they hold by value. Their ids differ from the kernel's, so the
 * program must not ask for one.
 */
struct error *kernel_types_select(const struct kernel_types *types, const struct btf *program,
				  struct buffer *out);
