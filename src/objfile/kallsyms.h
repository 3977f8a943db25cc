/* The kernel's symbols, with its modules'. */
#pragma once

#include <stdint.h>

#include "base/error.h"

struct kallsyms;

/* Borrows fd. Fails, naming kptr_restrict, where the addresses are hidden. */
struct error *kallsyms_load(int fd, struct kallsyms **out);
/* For one more user on the same thread. Each frees it. */
struct kallsyms *kallsyms_share(struct kallsyms *kallsyms);
void kallsyms_free(struct kallsyms *kallsyms);
/* The function that holds the address, or NULL. It lives as long as kallsyms. */
const char *kallsyms_name(struct kallsyms *kallsyms, uint64_t address);
/* The module of that function, such as "ext4" or "bpf"; "" for the kernel itself, or for none. */
const char *kallsyms_module(struct kallsyms *kallsyms, uint64_t address);
/* 0 where there is no such symbol. */
uint64_t kallsyms_address(struct kallsyms *kallsyms, const char *name);

DEFINE_CLEANUP(struct kallsyms *, kallsyms_free)
