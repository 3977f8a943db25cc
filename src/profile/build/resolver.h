/* Turns the callchains of one stream into a profile's stacks. */
#pragma once

#include "profile/build/collector.h"

struct resolver;

/* Borrows all. */
struct error *resolver_new(const struct collector_setup *setup, struct resolver **out);
void resolver_free(struct resolver *resolver);
/* Takes in every record that is no sample, after the machine has. */
struct error *resolver_update(struct resolver *resolver, const struct record *rec);
struct error *resolver_finish(struct resolver *resolver);
/* A sample without a callchain gets its ip as the one frame. */
struct error *resolver_stack(struct resolver *resolver, const struct sample *sample,
			     unsigned cpumode, const struct profile_stack **out);
/* A stack of nothing but the frames of a SECTION_SCRIPT_FRAMES. */
struct error *resolver_script_stack(struct resolver *resolver, struct span frames,
				    const struct profile_stack **out);
