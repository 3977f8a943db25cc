/* The threads of one stream: who is who, who started whom, and who is part of the command. */
#pragma once

#include "machine/machine.h"
#include "profile/build/ledger.h"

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
struct roster {
	struct profile *profile;
	struct profile_source *source;
	struct machine *machine;
	size_t first_wait; /* of the profile's, the first that this source added */
	bool command_recorded;
	struct table tasks; /* by tid: the latest to have it */
	size_t prune_at;
	struct profile_thread nobody;
};

void roster_release(struct roster *roster);
/* Takes in every record that is no sample, after the machine and the ledger have. */
struct error *roster_update(struct roster *roster, const struct record *rec);
/* Makes the threads' times count from the recording's beginning. */
void roster_finish(struct roster *roster, const struct ledger *ledger);
/* NULL if the stream has not told of it. */
struct task *roster_find(struct roster *roster, uint32_t tid);
/* Adds the task if it is new. NULL where memory ran out. */
struct task *roster_intern(struct roster *roster, uint32_t pid, uint32_t tid);
/* Whether the task's process was started by that process, or by one below it. */
bool roster_descends(struct roster *roster, const struct task *task, uint32_t ancestor_pid);
/* Until the finish, it is taken that the command will turn up. */
bool roster_is_bystander(const struct roster *roster, const struct task *task);
