/* The code objects that were sent, which outlive their processes. */
#pragma once

#include "base/table.h"
#include "perfdata/sample.h"

struct python_code {
	const char *name, *file; /* UTF-8; "" where they could not be read */
	struct span lines;
	bool lines_cut;
	int32_t first_line;
	uint64_t epoch; /* when it was last sent */
	size_t size;
	uint8_t bytes[];
};

/* Zeroed is empty. */
struct python_codes {
	struct table by_key;
	size_t size;
	uint64_t epoch;
	struct buffer scratch;
};

/* Takes the bytes of a WIRE_PYTHON_CODES. */
struct error *python_codes_add(struct python_codes *codes, struct span sent, uint64_t time_ns);
/* NULL where it was lost. It lasts until the next are added. */
const struct python_code *python_codes_find(const struct python_codes *codes, uint64_t key);
void python_codes_release(struct python_codes *codes);
