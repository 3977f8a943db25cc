/* What the names in parked goroutines' stacks say. */
#pragma once

#include "base/buffer.h"
#include "runtime/go/goroutines.h"

struct parked_view {
	const struct goroutines *goroutines;
	const struct go_table *table;
	uint64_t bias;
};

/* The only test that does not wait for other tests, and its function; or NULL. */
const struct goroutine *parked_find_test(const struct parked_view *view, const char **function);
/* Appends a parked_group for each line outside the standard library at which any are parked. */
void parked_list(const struct parked_view *view, struct buffer *section);
