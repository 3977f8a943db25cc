/*
 * The bytes of an input, through a window that moves forwards. They are read, not mapped, so a
 * file that shrinks meanwhile is just cut short.
 */
#pragma once

#include "base/buffer.h"
#include "perfdata/layout.h"

struct source {
	int fd;
	bool seekable;
	bool is_copy;	 /* fd is our own copy of a pipe */
	bool failed;	 /* the window could not be filled */
	uint64_t size;	 /* where seekable */
	uint64_t offset; /* of the next byte to take */
	uint64_t end;	 /* where the window stops */
	struct buffer window;
	size_t at; /* in the window */
};

/* Borrows fd. */
struct error *source_init(struct source *source, int fd);
void source_release(struct source *source);
/* Reads until `wanted` bytes are available, or the input ends. Moves the window's bytes. */
struct error *source_fill(struct source *source, uint64_t wanted);
/* Copies a pipe, of which nothing has been taken, to a nameless file and goes on with that. */
struct error *source_make_seekable(struct source *source);

/* These need a seekable source. */
void source_select(struct source *source, struct section section);
bool source_holds(const struct source *source, struct section section);
/* Replaces what `out` holds. */
struct error *source_read(const struct source *source, struct section section, struct buffer *out);

static inline size_t source_available(const struct source *source)
{
	return source->window.size - source->at;
}

static inline const uint8_t *source_bytes(const struct source *source)
{
	return source->window.data + source->at;
}

static inline void source_take(struct source *source, size_t size)
{
	source->at += size;
	source->offset += size;
}
