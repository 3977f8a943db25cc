#include "objfile/demangle.h"

#include <inttypes.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/text.h"

#define HASH_SIZE (sizeof("...#0123456789abcdef") - 1)

#ifdef HAVE_LIBIBERTY
#include <setjmp.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

/* libiberty refuses longer symbols itself. */
#define MAX_SYMBOL_SIZE 4096

struct output {
	struct buffer *text;
	size_t start;
	jmp_buf full; /* a short symbol can stand for a name of any length */
};

static void take_piece(const char *piece, size_t size, void *context)
{
	struct output *output = context;

	buffer_put(output->text, piece, size);
	if (output->text->size - output->start > 2 * MAX_FUNCTION_NAME_SIZE || output->text->failed)
		longjmp(output->full, 1);
}

static bool demangle_as(struct buffer *out, const char *symbol,
			int (*demangler)(const char *, int, demangle_callbackref, void *))
{
	struct output output = { .text = out, .start = out->size };

	if (setjmp(output.full))
		return true;
	if (demangler(symbol, DMGL_NO_OPTS, take_piece, &output))
		return true;
	out->size = output.start;
	return false;
}

/* What follows a list of parameters and its qualifiers, or NULL where it is not closed. */
static const char *skip_parameters(const char *list)
{
	static const char *const qualifiers[] = { " const", " volatile", " &&", " &" };
	size_t depth = 0;

	do {
		list += strcspn(list, "()");
		if (!*list)
			return NULL;
		depth = *list++ == '(' ? depth + 1 : depth - 1;
	} while (depth);
	for (size_t i = 0; i < COUNT_OF(qualifiers); i++)
		if (starts_with(list, qualifiers[i]))
			list += strlen(qualifiers[i]);
	return list;
}

static bool follows(const char *start, const char *at, const char *word)
{
	return (size_t)(at - start) >= strlen(word) && starts_with(at - strlen(word), word);
}

/*
 * The demangler keeps the parameters of a lambda, of a thunk, and of a function that encloses a
 * name: "run(int) const::{lambda(char)#1}::operator()". Gives the new length.
 */
static size_t drop_parameters(char *name)
{
	char *to = name;

	for (const char *from = name; *from;) {
		bool opens_list = *from == '(' && !follows(name, to, "operator") &&
				  !starts_with(from, "(anonymous");
		const char *rest = opens_list ? skip_parameters(from) : NULL;

		if (rest && (!*rest || starts_with(rest, "::") || follows(name, to, "{lambda")))
			from = rest;
		else
			*to++ = *from++;
	}
	return (size_t)(to - name);
}

static enum language append_demangled(struct buffer *out, const char *symbol, size_t size)
{
	size_t start = out->size;
	char bare[MAX_SYMBOL_SIZE];

	if (size >= sizeof(bare) || symbol[0] != '_' || (symbol[1] != 'Z' && symbol[1] != 'R'))
		return LANGUAGE_UNKNOWN;
	memcpy(bare, symbol, size);
	bare[size] = '\0';
	/* Rust's older names are also valid as C++, so it goes first. */
	if (demangle_as(out, bare, rust_demangle_callback))
		return LANGUAGE_RUST;
	if (!demangle_as(out, bare, cplus_demangle_v3_callback))
		return LANGUAGE_UNKNOWN;
	buffer_string(out);
	if (!out->failed && out->size - start <= 2 * MAX_FUNCTION_NAME_SIZE)
		out->size = start + drop_parameters((char *)out->data + start);
	return LANGUAGE_CXX;
}
#else
static enum language append_demangled(UNUSED struct buffer *out, UNUSED const char *symbol,
				      UNUSED size_t size)
{
	return LANGUAGE_UNKNOWN;
}
#endif

enum language demangle_append(struct buffer *out, const char *symbol)
{
	size_t size = strcspn(symbol, "@") ?: strlen(symbol);
	size_t start = out->size;
	enum language language = append_demangled(out, symbol, size);

	if (language == LANGUAGE_UNKNOWN)
		buffer_put(out, symbol, MIN(size, MAX_FUNCTION_NAME_SIZE + 1));
	if (out->size - start > MAX_FUNCTION_NAME_SIZE) {
		out->size = start + MAX_FUNCTION_NAME_SIZE - HASH_SIZE;
		buffer_printf(out, "...#%016" PRIx64, (uint64_t)XXH64(symbol, size, 0));
	}
	return language;
}
