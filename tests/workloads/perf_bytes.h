/* Writes perf.data by hand, sharing no code with the program that the tests give it to. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define MAGIC 0x32454c4946524550
#define PID 1234
#define ATTR_SIZE 128
#define TRAILER_SIZE 24

enum {
	TYPE_ATTR = 64,
	TYPE_FINISHED_ROUND = 68,
	TYPE_FEATURE = 80,
	TYPE_COMPRESSED2 = 83
};

static FILE *out;
static bool big_endian;

static inline bool has_trait(char **arguments, const char *trait)
{
	while (*arguments && strcmp(*arguments, trait) != 0)
		arguments++;
	return *arguments;
}

static inline void put(uint64_t value, int size)
{
	for (int i = 0; i < size; i++)
		putc_unlocked((int)(value >> 8 * (big_endian ? size - 1 - i : i) & 0xff), out);
}

static inline void put_zeros(size_t count)
{
	while (count--)
		put(0, 1);
}

static inline size_t padded(size_t size)
{
	return (size + 7) / 8 * 8;
}

static inline void put_header(uint32_t type, uint16_t misc, size_t body_size)
{
	put(type, 4);
	put(misc, 2);
	put(8 + body_size, 2);
}

/* task-clock, with IDENTIFIER, IP, TID and TIME. It has ATTR_SIZE bytes whatever it states. */
static inline void put_attr(uint32_t stated_size)
{
	enum {
		EXCLUDE_KERNEL = 5,
		SAMPLE_ID_ALL = 18
	};

	put(PERF_TYPE_SOFTWARE, 4);
	put(stated_size, 4);
	put(PERF_COUNT_SW_TASK_CLOCK, 8);
	put(1, 8);
	put(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME, 8);
	put(0, 8);
	if (big_endian)
		put(1ULL << (63 - EXCLUDE_KERNEL) | 1ULL << (63 - SAMPLE_ID_ALL), 8);
	else
		put(1ULL << EXCLUDE_KERNEL | 1ULL << SAMPLE_ID_ALL, 8);
	put_zeros(ATTR_SIZE - 48);
}

static inline void put_trailer(size_t size, uint64_t time)
{
	put_zeros(size - TRAILER_SIZE);
	put(PID, 4);
	put(PID, 4);
	put(time, 8);
	put(0, 8);
}

static inline void put_mmap2(const char *path, uint64_t start, uint64_t inode, size_t trailer_size,
			     uint64_t time)
{
	size_t length = strlen(path);

	put_header(PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER,
		   64 + padded(length + 1) + trailer_size);
	put(PID, 4);
	put(PID, 4);
	put(start, 8);
	put(4096, 8);
	put(0, 8);
	put(inode ? 8 : 0, 4);
	put(0, 4);
	put(inode, 8);
	put(0, 8);
	put(PROT_EXEC, 4);
	put(0, 4);
	fputs(path, out);
	put_zeros(padded(length + 1) - length);
	put_trailer(trailer_size, time);
}

static inline void put_sample(uint64_t ip, uint64_t time)
{
	put_header(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, 32);
	put(0, 8);
	put(ip, 8);
	put(PID, 4);
	put(PID, 4);
	put(time, 8);
}
