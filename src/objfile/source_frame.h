/* A function at an address, and where in its source that address is. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Recordings store these numbers. */
enum language {
	LANGUAGE_UNKNOWN,
	LANGUAGE_C,
	LANGUAGE_CXX,
	LANGUAGE_RUST,
	LANGUAGE_GO,
	LANGUAGE_COUNT,
};

struct source_frame {
	const char *function;
	const char *file; /* NULL where it is not known */
	uint32_t line;	  /* in a caller, that of the call; 0 where it is not known */
	enum language language;
	bool standard; /* the file itself says that it is of the language's standard library */
};
