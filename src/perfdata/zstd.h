/* The one zstd stream that spans a recording's compressed records. */
#pragma once

#include "perfdata/record.h"

#define ZSTD_DEFAULT_LEVEL 3
#define ZSTD_MAX_LEVEL 22
/* The most to compress at a time: perf unpacks each record into a buffer of a stated size. */
#define COMPRESSOR_MAX_INPUT (512 * 1024)

/* Zeroed is ready. */
struct decompressor {
	struct ZSTD_DCtx_s *stream;
	struct cursor input;
	bool may_hold_more;
	uint64_t bytes_in, bytes_out;
};

/* Borrows the record until decompressor_drain has nothing more. */
struct error *decompressor_feed(struct decompressor *d, const struct record *rec);
/* Appends the next piece of what was fed, or nothing if there is none. */
struct error *decompressor_drain(struct decompressor *d, struct buffer *out);
void decompressor_release(struct decompressor *d);

struct compressor {
	struct ZSTD_CCtx_s *stream;
	int level;
	uint64_t bytes_in, bytes_out;
};

/* Appends compressed records from which all of `plain` can be had, and empties that. */
struct error *compressor_flush(struct compressor *c, struct buffer *plain, struct buffer *out);
/* Appends the section of FEATURE_COMPRESSED. */
void compressor_describe(const struct compressor *c, struct buffer *section);
void compressor_release(struct compressor *c);
/* The level that such a section states, or 0. */
int compression_level_of(struct cursor section);
