#include "perfdata/sample_run.h"

struct record sample_run_part(const struct record *rec, size_t from, size_t to)
{
	struct record first = sample_run_at(rec, sample_run_of(rec), from), part = *rec;

	part.time = first.time;
	part.offset = first.offset;
	part.payload = first.data;
	part.payload_size = to - from;
	return part;
}

size_t sample_run_size_until(const struct record *rec, uint64_t time)
{
	struct sample_run run = sample_run_of(rec);
	size_t low = 0, high = rec->payload_size / run.sample_size;

	if (run.last_time <= time)
		return rec->payload_size;
	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (sample_run_at(rec, run, middle * run.sample_size).time <= time)
			low = middle + 1;
		else
			high = middle;
	}
	return low * run.sample_size;
}
