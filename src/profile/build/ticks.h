/*
 * How much running time a sample at a frequency stands for. The kernel begins with tiny periods
 * and takes its first samples far faster than it was asked to, so a tick is only the most.
 */
#pragma once

#include "base/table.h"
#include "perfdata/sample.h"

/* Zeroed is empty; table_release(&last_times) releases it. */
struct ticks {
	struct table last_times; /* of each thread and each CPU */
	uint64_t first_ns, last_ns, spent_ns;
	uint32_t cpus; /* 0 if unknown */
};

/* Takes in every record that is no sample. */
struct error *ticks_update(struct ticks *ticks, const struct record *rec);
struct error *ticks_measure(struct ticks *ticks, uint64_t frequency, const struct sample_id *who,
			    uint64_t *ns);
