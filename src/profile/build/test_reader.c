/* The test of a wait whose frames do not show it. */
#include "profile/build/fact_reader.h"
#include "profile/build/test_names.h"

/* Rust's harness gives each test a thread of its name, which the kernel cuts to 15 bytes. */
static struct error *read_sample(UNUSED const struct fact_context *context,
				 UNUSED const struct sample *sample,
				 struct resolved_sample *resolved)
{
	if (!resolved->test && resolved->tid != resolved->pid &&
	    stack_is_in_rust_test(resolved->stack))
		resolved->test = resolved->comm;
	return NULL;
}

const struct fact_reader test_reader = { .sample = read_sample };
