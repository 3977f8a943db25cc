/* The threads of one stream: who is who, who started whom, and who is part of the command. */
#pragma once

#include "machine/machine.h"
#include "profile/build/stream_info.h"

struct task {
	/* Its times are the stream's until that ends. In a brief profile all share one. */
	struct profile_thread *thread;
	uint32_t pid, tid;
	uint32_t parent_pid; /* of its process; 0 if unknown */
	bool of_command;
	bool ran_exec;
	const char *comm; /* interned */
};

/* Borrows all. The rest starts zeroed. */
struct thread_table {
	struct profile *profile;
	struct profile_source *source;
	struct machine *machine;
	size_t first_wait; /* of the profile's, the first that this source added */
	bool command_recorded;
	struct table tasks; /* by tid: the latest to have it */
	size_t prune_at;
	struct profile_thread nobody;
};

void thread_table_release(struct thread_table *thread_table);
/* Takes in every record that is no sample, after the machine and the ledger have. */
struct error *thread_table_update(struct thread_table *thread_table, const struct record *rec);
/* Makes the threads' times count from the recording's beginning. */
void thread_table_finish(struct thread_table *thread_table, const struct stream_info *info);
/* NULL if the stream has not told of it. */
struct task *thread_table_find(struct thread_table *thread_table, uint32_t tid);
/* Adds the task if it is new. NULL where memory ran out. */
struct task *thread_table_intern(struct thread_table *thread_table, uint32_t pid, uint32_t tid);
/* Whether the task's process was started by that process, or by one below it. */
bool thread_table_descends(struct thread_table *thread_table, const struct task *task,
			   uint32_t ancestor_pid);
/* Until the finish, it is taken that the command will turn up. */
bool thread_table_is_bystander(const struct thread_table *thread_table, const struct task *task);
