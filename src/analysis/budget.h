/* Limits on waiting, as people write them: "PATTERN = DURATION [each] [busy]". */
#pragma once

#include <stdint.h>

#include "base/array.h"
#include "base/error.h"
#include "base/units.h"

#define BUDGETS_MAX 1000
#define BUDGET_FILE_MAX_SIZE MIB

struct budget {
	char *name;    /* all of it, with the limit as it was typed */
	char *pattern; /* as --match takes it */
	uint64_t limit_ns;
	bool each; /* limits the longest wait, not the total */
	bool busy; /* leaves idle waits out */
};

/* Zeroed is empty. */
struct budgets {
	ARRAY(struct budget) list;
};

/* One budget, as --max gives it. */
struct error *budgets_add(struct budgets *budgets, const char *text);
/* One a line, among blank lines and comments. A file with none is an error. */
struct error *budgets_read(struct budgets *budgets, const char *path);

void budgets_release(struct budgets *budgets);
#define AUTO_BUDGETS __attribute__((cleanup(budgets_release)))
