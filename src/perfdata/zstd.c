#include "perfdata/zstd.h"

#include <zstd.h>
#include <zstd_errors.h>

#include "perfdata/limits.h"

#define DRAIN_SIZE (128 * 1024)
#define COMPRESSION_TYPE_ZSTD 1

static struct error *zstd_error(size_t code, const char *doing)
{
	if (ZSTD_getErrorCode(code) == ZSTD_error_memory_allocation)
		return error_no_memory();
	return error_new("cannot %s: %s", doing, ZSTD_getErrorName(code));
}

struct error *decompressor_feed(struct decompressor *d, const struct record *rec)
{
	struct cursor body = record_body(rec);
	/* The newer form is padded, and so states its size. */
	uint64_t size = rec->type == RECORD_COMPRESSED2 ? cursor_u64(&body) : cursor_left(&body);
	const void *bytes = cursor_take(&body, size);

	if (!bytes)
		return error_new("a compressed record is too short for its data");
	if (!d->stream) {
		d->stream = ZSTD_createDCtx();
		if (!d->stream)
			return error_no_memory();
		ZSTD_DCtx_setParameter(d->stream, ZSTD_d_windowLogMax, LIMIT_ZSTD_WINDOW_LOG);
	}
	d->input = cursor_over(bytes, size, false);
	return NULL;
}

struct error *decompressor_drain(struct decompressor *d, struct buffer *out)
{
	if (!buffer_reserve(out, DRAIN_SIZE))
		return error_no_memory();

	ZSTD_inBuffer from = { d->input.data, d->input.size, d->input.at };
	ZSTD_outBuffer to = { out->data + out->size, DRAIN_SIZE, 0 };
	while (!to.pos && (from.pos < from.size || d->may_hold_more)) {
		size_t result = ZSTD_decompressStream(d->stream, &to, &from);

		if (ZSTD_isError(result))
			return zstd_error(result, "unpack a compressed record");
		d->may_hold_more = to.pos == to.size;
	}
	d->bytes_in += from.pos - d->input.at;
	d->bytes_out += to.pos;
	d->input.at = from.pos;
	out->size += to.pos;
	if (d->bytes_out > LIMIT_ZSTD_ALLOWANCE + d->bytes_in * LIMIT_ZSTD_RATIO)
		return error_new(
			"the compressed records grow past the limit of %d times their size",
			LIMIT_ZSTD_RATIO);
	return NULL;
}

/* Without a stream the library is not called, and so need not be loaded. */
void decompressor_release(struct decompressor *d)
{
	if (d->stream)
		ZSTD_freeDCtx(TAKE(d->stream));
}

/* The older form of record, since every perf that knows zstd reads it. It cannot be padded. */
static struct error *compress_one(struct compressor *c, ZSTD_inBuffer *from, struct buffer *out,
				  bool *done)
{
	if (!buffer_reserve(out, RECORD_MAX_SIZE))
		return error_no_memory();

	ZSTD_outBuffer to = { out->data + out->size + RECORD_HEADER_SIZE, RECORD_MAX_BODY_SIZE, 0 };
	size_t left = ZSTD_compressStream2(c->stream, &to, from, ZSTD_e_flush);
	if (ZSTD_isError(left))
		return zstd_error(left, "compress");
	*done = !left;
	if (to.pos) {
		record_append_header(out, RECORD_COMPRESSED, to.pos);
		out->size += to.pos;
		c->bytes_out += to.pos;
	}
	return NULL;
}

struct error *compressor_flush(struct compressor *c, struct buffer *plain, struct buffer *out)
{
	ZSTD_inBuffer from = { plain->data, plain->size, 0 };

	TRY(buffer_check(plain));
	if (!plain->size)
		return NULL;
	if (!c->stream) {
		c->stream = ZSTD_createCCtx();
		if (!c->stream)
			return error_no_memory();
		ZSTD_CCtx_setParameter(c->stream, ZSTD_c_compressionLevel, c->level);
	}
	for (bool done = false; !done;)
		TRY(compress_one(c, &from, out, &done));
	c->bytes_in += plain->size;
	buffer_clear(plain);
	return NULL;
}

void compressor_describe(const struct compressor *c, struct buffer *section)
{
	buffer_u32(section, 0); /* the version */
	buffer_u32(section, COMPRESSION_TYPE_ZSTD);
	buffer_u32(section, (uint32_t)c->level);
	buffer_u32(section, (uint32_t)(c->bytes_out ? c->bytes_in / c->bytes_out : 0));
	buffer_u32(section, COMPRESSOR_MAX_INPUT);
}

void compressor_release(struct compressor *c)
{
	if (c->stream)
		ZSTD_freeCCtx(TAKE(c->stream));
}

int compression_level_of(struct cursor section)
{
	cursor_u64(&section); /* the version and the type */

	uint32_t level = cursor_u32(&section);
	return (int)MIN(level, ZSTD_MAX_LEVEL);
}
