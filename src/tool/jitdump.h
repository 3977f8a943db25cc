/*
 * `inject --jit`: gives each function of a process's jitdump file a small ELF file of its own, in
 * the build-id cache, and maps it from the time that the function was compiled.
 */
#pragma once

#include "locate/locator.h"

/* A JIT announces its dump by mapping a file with such a name. */
bool jitdump_is_path(const char *path);
/* Goes after the order tool and before the track tool. Borrows locator and log. */
struct error *jitdump_tool_push(struct tool **chain, struct locator *locator,
				const struct log *log);
