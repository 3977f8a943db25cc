/*
 * libbpf searches all the kernel's 130,000 types once for each type that the program names. Given
 * only those types, it relocates at once.
 */
#pragma once

#include <bpf/btf.h>

#include "base/error.h"

/*
 * Writes to fd the kernel's types that the program's BTF has by name, and all that they hold by
 * value. Their ids differ from the kernel's, so the program must not ask for one.
 */
struct error *core_types_write(const struct btf *program, int fd);
