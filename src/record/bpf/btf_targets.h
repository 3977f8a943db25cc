/*
 * Programs that the kernel attaches by a BTF id. To find it libbpf would read all the kernel's
 * types anew, so their sections are "offcpu/" and the name of the type, and the id is ours to give.
 */
#pragma once

#include <bpf/libbpf.h>

#include "record/host/kernel_types.h"

/* Before an object with such sections is opened. */
struct error *btf_targets_register(void);
/* For each such program that will be loaded. */
struct error *btf_targets_resolve(struct bpf_object *object, const struct kernel_types *types);
