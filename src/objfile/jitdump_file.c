#include "objfile/jitdump_file.h"

#include <inttypes.h>

#include "base/units.h"

#define MAGIC 0x4a695444
#define HEADER_SIZE 40
#define PREFIX_SIZE 16
#define MAX_RECORD_SIZE (64 * MIB)
#define FLAG_PROCESSOR_CLOCK 1

enum {
	CODE_LOAD = 0,
	CODE_MOVE = 1,
	UNWINDING_INFO = 4
};

/* Leaves the buffer empty where the file has too few bytes. */
static struct error *read_at(int fd, uint64_t offset, size_t size, struct buffer *out)
{
	buffer_clear(out);
	if (!buffer_extend(out, size))
		return error_no_memory();

	ssize_t got = pread(fd, out->data, size, (off_t)offset);
	if (got != (ssize_t)size)
		buffer_clear(out);
	return got < 0 ? error_os(errno, "cannot read") : NULL;
}

static struct cursor cursor_in(const struct jitdump_file *dump, const struct buffer *bytes)
{
	return cursor_over(bytes->data, bytes->size, dump->swap);
}

struct error *jitdump_file_open(int fd, struct jitdump_file *out)
{
	*out = (struct jitdump_file){ .fd = fd };
	TRY(read_at(fd, 0, HEADER_SIZE, &out->record));

	struct cursor c = cursor_in(out, &out->record);
	uint32_t magic = cursor_u32(&c);
	out->swap = c.swap = magic == bswap_32(MAGIC);
	cursor_u32(&c); /* the version: later ones only add records */
	out->offset = cursor_u32(&c);
	out->elf_machine = cursor_u32(&c);
	cursor_take(&c, 16); /* padding, pid, time */

	uint64_t flags = cursor_u64(&c);
	if (c.overrun || (magic != MAGIC && !out->swap) || out->offset < HEADER_SIZE)
		return error_new("it is not a jitdump file");
	if (flags & FLAG_PROCESSOR_CLOCK)
		return error_new("its times are the processor's; run the JIT without "
				 "JITDUMP_USE_ARCH_TIMESTAMP");
	return NULL;
}

static struct span take_span(struct cursor *c, uint64_t size)
{
	const uint8_t *data = cursor_take(c, size);

	return (struct span){ data, data ? size : 0 };
}

static void attach_unwinding(const struct jitdump_file *dump, struct jit_function *out)
{
	struct cursor c = cursor_in(dump, &dump->unwinding);

	cursor_take(&c, PREFIX_SIZE);

	uint64_t size = cursor_u64(&c), header_size = cursor_u64(&c);
	cursor_u64(&c); /* how much of it is mapped */
	if (header_size < size && size <= cursor_left(&c)) {
		out->eh_frame = take_span(&c, size - header_size);
		out->eh_frame_header = take_span(&c, header_size);
	}
}

static bool parse_function(const struct jitdump_file *dump, struct jit_function *out)
{
	struct cursor c = cursor_in(dump, &dump->record);

	*out = (struct jit_function){ .moved = cursor_u32(&c) == CODE_MOVE, .name = "" };
	cursor_u32(&c);
	out->time = cursor_u64(&c);
	cursor_take(&c, 8);		      /* pid and tid, as the process knows them */
	cursor_take(&c, out->moved ? 16 : 8); /* the mapping, and the old address */
	out->address = cursor_u64(&c);
	out->size = cursor_u64(&c);
	out->index = cursor_u64(&c);
	if (!out->moved) {
		out->name = cursor_string(&c);
		out->code = take_span(&c, out->size);
		attach_unwinding(dump, out);
	}
	return !c.overrun;
}

static struct error *damaged_at(uint64_t offset)
{
	return error_new("it is damaged at byte %" PRIu64, offset);
}

struct error *jitdump_file_next(struct jitdump_file *dump, struct jit_function *out, bool *found)
{
	*found = false;
	while (!*found) {
		TRY(read_at(dump->fd, dump->offset, PREFIX_SIZE, &dump->record));

		struct cursor prefix = cursor_in(dump, &dump->record);
		uint32_t type = cursor_u32(&prefix), size = cursor_u32(&prefix);
		if (prefix.overrun)
			return NULL;
		if (size < PREFIX_SIZE || size > MAX_RECORD_SIZE)
			return damaged_at(dump->offset);

		bool function = type == CODE_LOAD || type == CODE_MOVE;
		if (function || type == UNWINDING_INFO) {
			struct buffer *body = function ? &dump->record : &dump->unwinding;

			TRY(read_at(dump->fd, dump->offset, size, body));
			if (!body->size)
				return NULL;
		}
		if (function && !parse_function(dump, out))
			return damaged_at(dump->offset);
		if (type == CODE_LOAD) /* the tables were for this one; their bytes stay put */
			buffer_clear(&dump->unwinding);
		dump->offset += size;
		*found = function;
	}
	return NULL;
}

void jitdump_file_release(struct jitdump_file *dump)
{
	fd_close(&dump->fd);
	buffer_release(&dump->record);
	buffer_release(&dump->unwinding);
}
