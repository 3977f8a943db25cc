#include "objfile/demangle.h"

#ifdef HAVE_LIBIBERTY
#include <setjmp.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

/* A short symbol can stand for a name of any length. libiberty refuses longer symbols itself. */
#define MAX_NAME_SIZE 4096
#define MAX_SYMBOL_SIZE 4096

struct output {
	struct buffer *text;
	size_t start;
	jmp_buf full;
};

static void take_piece(const char *piece, size_t size, void *context)
{
	struct output *output = context;
	size_t room = MAX_NAME_SIZE - (output->text->size - output->start);

	buffer_put(output->text, piece, MIN(size, room));
	if (size > room || output->text->failed)
		longjmp(output->full, 1);
}

static bool append_demangled(struct buffer *out, const char *symbol, size_t size)
{
	struct output output = { .text = out, .start = out->size };
	char bare[MAX_SYMBOL_SIZE];

	if (size >= sizeof(bare) || symbol[0] != '_' || (symbol[1] != 'Z' && symbol[1] != 'R'))
		return false;
	memcpy(bare, symbol, size);
	bare[size] = '\0';
	if (setjmp(output.full)) {
		buffer_put(out, "...", 3);
		return true;
	}
	/* Rust's older names are also valid as C++, so it goes first. */
	if (rust_demangle_callback(bare, DMGL_NO_OPTS, take_piece, &output))
		return true;
	out->size = output.start;
	if (cplus_demangle_v3_callback(bare, DMGL_NO_OPTS, take_piece, &output))
		return true;
	out->size = output.start;
	return false;
}
#else
static bool append_demangled(UNUSED struct buffer *out, UNUSED const char *symbol,
			     UNUSED size_t size)
{
	return false;
}
#endif

void demangle_append(struct buffer *out, const char *symbol)
{
	size_t size = strcspn(symbol, "@") ?: strlen(symbol);

	if (!append_demangled(out, symbol, size))
		buffer_put(out, symbol, size);
}
