/*
 * Says when to drop all that has been loaded from files, so that memory does not grow with the
 * number of programs that have come and gone. What has to be loaded again raises the limit, so
 * that the files in use always come to fit. Zeroed is fresh.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/units.h"

#define LOAD_BUDGET_SIZE (96 * MIB)

struct load_budget {
	size_t spent, raised;
};

enum load_state {
	LOAD_NEVER_TRIED,
	LOAD_TRIED,
	LOAD_DROPPED
};

/* Counts a load, and marks its file as tried. */
static inline void load_budget_spend(struct load_budget *budget, enum load_state *state,
				     size_t size)
{
	budget->spent += size;
	if (*state == LOAD_DROPPED)
		budget->raised += size;
	*state = LOAD_TRIED;
}

/* True where all is to be dropped now. */
static inline bool load_budget_renew(struct load_budget *budget)
{
	if (budget->spent <= LOAD_BUDGET_SIZE + budget->raised)
		return false;
	budget->spent = 0;
	return true;
}
