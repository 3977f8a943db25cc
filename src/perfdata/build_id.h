/* A GNU build id, and the record that gives a file one. */
#pragma once

#include "perfdata/record.h"

#define BUILD_ID_MAX_SIZE 20

struct build_id {
	uint8_t size;			  /* 0: none */
	uint8_t bytes[BUILD_ID_MAX_SIZE]; /* zero past size */
};

struct build_id_text {
	char text[2 * BUILD_ID_MAX_SIZE + 1];
};

/* The first `size` bytes, or as many as an id can have. NULL gives none. */
struct build_id build_id_from(const void *bytes, size_t size);
struct build_id_text build_id_text(const struct build_id *id);
/* Hex digits in either case. */
struct error *build_id_parse(const char *text, struct build_id *out);
/* Old recordings pad every id to 20 bytes with zeros; such an id equals the unpadded one. */
bool build_id_equal(const struct build_id *a, const struct build_id *b);

/* RECORD_BUILD_ID */
struct build_id_entry {
	struct build_id id;
	int32_t machine_pid; /* -1 for the host */
	unsigned cpumode;
	const char *path;
};

struct error *build_id_entry_parse(const struct record *rec, struct build_id_entry *out);
struct error *build_id_entry_build(struct buffer *scratch, bool swap,
				   const struct build_id_entry *entry, struct record *out);
