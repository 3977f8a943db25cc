/* The threads of one stream: who is who, who started whom, and who is part of the command. */
#pragma once

#include "machine/machine.h"
#include "profile/build/stream_info.h"

/* Borrows all. The rest starts zeroed. Its threads' times are the stream's until that ends. */
struct thread_table {
	struct profile *profile;
	struct profile_source *source;
	struct machine *machine;
	const struct stream_info *info;
	struct table threads;	/* by tid: the latest to have it */
	struct table processes; /* the same by pid */
	bool command_ran_exec;
};

void thread_table_release(struct thread_table *thread_table);
/* Takes in every record that is no sample, after the machine and the stream_info have. */
struct error *thread_table_update(struct thread_table *thread_table, const struct record *rec);
/* Makes the threads' times count from the recording's beginning. */
void thread_table_finish(struct thread_table *thread_table);
/* NULL if the stream has not told of it. */
struct profile_thread *thread_table_find(struct thread_table *thread_table, uint32_t tid);
/* Adds the thread if it is new. NULL where memory ran out. */
struct profile_thread *thread_table_intern(struct thread_table *thread_table, uint32_t pid,
					   uint32_t tid);
/* The latest to have the id, or NULL. */
struct profile_process *thread_table_process(struct thread_table *thread_table, uint32_t pid);
/* From that time of the stream's clock on, the process runs this. Its later children inherit it. */
struct error *thread_table_set_command(struct thread_table *thread_table,
				       struct profile_process *process,
				       const struct profile_command *command, uint64_t time);
