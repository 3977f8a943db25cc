/* Feeds a chain the records of processes that never ran. */
#pragma once

#include "perfdata/sideband.h"
#include "perfdata/tool.h"

struct feed {
	struct tool *chain;
	struct event *event; /* with IP, TID and TIME */
	struct buffer scratch;
	uint64_t time;
};

/* Takes chain. */
void feed_begin(struct feed *feed, struct tool *chain, uint64_t more_sample_fields);
void feed_release(struct feed *feed);

/* What is left zero is that of a user's code. */
void feed_mmap(struct feed *feed, struct mmap_fields fields);
void feed_fork(struct feed *feed, uint32_t parent_pid, uint32_t pid, uint32_t tid);
void feed_comm(struct feed *feed, uint32_t pid, uint32_t tid, const char *comm, bool exec);
void feed_exit(struct feed *feed, uint32_t pid, uint32_t tid);
void feed_entry(struct feed *feed, const char *path, struct build_id id);
void feed_feature(struct feed *feed, uint64_t number, const char *text);
void feed_sample(struct feed *feed, uint32_t pid, unsigned cpumode, uint64_t ip,
		 const uint64_t *callchain, size_t depth);
