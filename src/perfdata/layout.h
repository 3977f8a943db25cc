/* The numbers of perf.data's framing, which the reader and the writer share. */
#pragma once

#include <stdint.h>

#define PERF_MAGIC UINT64_C(0x32454c4946524550) /* "PERFILE2", where little-endian */
#define PIPE_HEADER_SIZE 16
#define FILE_HEADER_SIZE 104
#define SECTION_SIZE 16

/* The kind of RECORD_EVENT_UPDATE that names an event. */
#define EVENT_UPDATE_NAME 2

/* A part of a file. */
struct section {
	uint64_t offset, size;
};
