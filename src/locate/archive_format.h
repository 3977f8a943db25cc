/* The layout of an archive, and of the tar format that holds it. */
#pragma once

#include <tar.h>

#define ARCHIVE_RECORDING "perf.data"
#define ARCHIVE_CACHE ".debug/"		   /* then a cache in perf's layout */
#define ARCHIVE_UNIDENTIFIED "no-build-id" /* then the path of a file that has none */

#define TAR_BLOCK 512
#define TAR_PAX_TYPE 'x'
#define TAR_LONG_NAME_TYPE 'L'

/* Numbers are octal text. */
struct tar_header {
	char name[100], mode[8], uid[8], gid[8], size[12], mtime[12], checksum[8], type;
	char link[100], magic[6], version[2], user[32], group[32], major[8], minor[8];
	char prefix[155], padding[12];
};

_Static_assert(sizeof(struct tar_header) == TAR_BLOCK, "a header is one block");

static inline unsigned tar_checksum(struct tar_header header)
{
	const unsigned char *bytes = (const unsigned char *)&header;
	unsigned sum = 0;

	for (unsigned i = 0; i < sizeof(header.checksum); i++)
		header.checksum[i] = ' ';
	for (unsigned i = 0; i < sizeof(header); i++)
		sum += bytes[i];
	return sum;
}
