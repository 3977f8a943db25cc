#include "symbolize/runtime_library.h"

#include <string.h>

#include "base/macros.h"
#include "base/text.h"

bool is_runtime_library(const char *path)
{
	/* Each is followed by ".so" or by a version. */
	static const char *const stems[] = {
		"libc",	     "ld",     "libpthread", "librt",	 "libdl",   "libresolv",
		"libstdc++", "libc++", "libc++abi",  "libgcc_s", "libasan", "libtsan",
	};
	const char *name = basename(path);

	for (size_t i = 0; i < COUNT_OF(stems); i++) {
		const char *rest = starts_with(name, stems[i]) ? name + strlen(stems[i]) : "";

		if (starts_with(rest, ".so") || starts_with(rest, "-2."))
			return true;
	}
	return starts_with(name, "ld-linux") || starts_with(name, "ld-musl") ||
	       starts_with(name, "libc.musl") || starts_with(name, "libstd-") ||
	       strcmp(name, "[vdso]") == 0;
}
