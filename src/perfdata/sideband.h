/*
 * The records that say what runs and what it has mapped. Strings borrow from the record. A builder
 * ends the record with the trailer that the event asks for, filled from `who`.
 */
#pragma once

#include "perfdata/build_id.h"
#include "perfdata/sample.h"

struct inode_id {
	uint32_t major, minor;
	uint64_t number, generation;
};

/* PERF_RECORD_MMAP and PERF_RECORD_MMAP2 */
struct mmap_fields {
	uint32_t pid, tid; /* pid is UINT32_MAX for the kernel and its modules */
	uint64_t start, size, file_offset;
	struct inode_id inode; /* zero where the record has none */
	struct build_id id;    /* a record has this or the inode */
	uint32_t prot, flags;  /* made up from misc for PERF_RECORD_MMAP */
	unsigned cpumode;
	const char *path;
};

/* PERF_RECORD_COMM */
struct comm_fields {
	uint32_t pid, tid;
	bool exec;
	const char *comm;
};

/* PERF_RECORD_FORK and PERF_RECORD_EXIT */
struct task_fields {
	uint32_t pid, parent_pid, tid, parent_tid;
	uint64_t time;
	bool made_up; /* PERF_RECORD_MISC_FORK_EXEC: it already ran, and inherits no mappings */
};

struct error *mmap_parse(const struct record *rec, struct mmap_fields *out);
struct error *comm_parse(const struct record *rec, struct comm_fields *out);
struct error *task_parse(const struct record *rec, struct task_fields *out);

struct error *mmap_build(struct buffer *scratch, const struct event *event, uint32_t type,
			 const struct mmap_fields *fields, const struct sample_id *who,
			 struct record *out);
struct error *comm_build(struct buffer *scratch, const struct event *event,
			 const struct comm_fields *fields, const struct sample_id *who,
			 struct record *out);
struct error *task_build(struct buffer *scratch, const struct event *event, uint32_t type,
			 const struct task_fields *fields, const struct sample_id *who,
			 struct record *out);
