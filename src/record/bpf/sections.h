/*
 * The program's sections are libbpf's usual ones with "offcpu_" before them. As their handler we
 * spare libbpf a reading of all the kernel's types, and can load them side by side.
 */
#pragma once

#include <bpf/libbpf.h>

#include "record/host/kernel_types.h"

/* Before the object is opened. */
struct error *sections_register(void);
/* Before it is loaded, for the programs that attach by a BTF id. */
struct error *sections_find_targets(struct bpf_object *object, const struct kernel_types *types);
/* For a tracepoint, fentry or kprobe. NULL and errno on failure. */
struct bpf_link *section_attach(struct bpf_program *program, const char *kprobe_symbol);
