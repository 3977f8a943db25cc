/* How each thread and process ended, and who asked for that. */
#include <sys/wait.h>

#include "perfdata/scheduling.h"
#include "profile/build/fact_reader.h"

static struct profile_thread *find_thread(const struct fact_context *context, uint32_t tid)
{
	return tid ? thread_table_find(context->threads, tid) : NULL;
}

static struct error *read_kill(const struct fact_context *context, uint64_t time,
			       const struct kill_note *note)
{
	struct profile_kill kill = { .at_ns = stream_info_elapsed(context->info, time),
				     .signal = (int)note->signal,
				     .target = find_thread(context, note->tid),
				     .sender = find_thread(context, note->sender.tid) };

	if (!kill.target)
		return NULL;
	kill.sender_comm =
		kill.sender ? kill.sender->comm
			    : store_string(context->profile,
					   *note->sender.comm ? note->sender.comm : "[unknown]");
	return kill.sender_comm && ARRAY_PUSH(context->source->kills, kill) ? NULL
									    : error_no_memory();
}

static void read_exit(const struct fact_context *context, const struct exit_note *note)
{
	struct profile_thread *thread = find_thread(context, note->tid);
	if (!thread)
		return;

	thread->ending = note->cause == EXIT_OF_THREAD	  ? ENDING_ALONE
			 : note->cause == EXIT_OF_PROCESS ? ENDING_PROCESS
							  : ENDING_TAKEN_ALONG;
	if (note->last_wait.begin_ns && note->last_wait.begin_ns < note->last_wait.end_ns) {
		uint64_t woken_ns = MIN(note->last_wait.end_ns,
					MAX(note->last_wait.begin_ns,
					    note->last_wait.woken_ns ?: note->last_wait.end_ns));

		thread->last_wait.begin_ns =
			stream_info_elapsed(context->info, note->last_wait.begin_ns);
		thread->last_wait.woken_ns = stream_info_elapsed(context->info, woken_ns);
		thread->last_wait.end_ns =
			stream_info_elapsed(context->info, note->last_wait.end_ns);
		thread->last_wait.waker = find_thread(context, note->last_wait.waker_tid);
	}

	/* Where all threads exit one by one, older kernels give the main thread's status. */
	if (note->is_of_process || note->tid == note->pid) {
		thread->process->exit.known = true;
		thread->process->exit.signal = WTERMSIG(note->status);
		thread->process->exit.status = WEXITSTATUS(note->status);
	}
}

static struct error *read_record(const struct fact_context *context, const struct record *rec)
{
	struct note note;
	struct exit_note exit;
	struct kill_note kill;

	if (!note_parse(rec, &note))
		return NULL;
	if (exit_note_parse(&note, &exit))
		read_exit(context, &exit);
	return kill_note_parse(&note, &kill) ? read_kill(context, note.time, &kill) : NULL;
}

/* A process that catches a signal, cleans up and raises it again was killed by the first sender. */
static void name_killer(struct profile *profile, const struct profile_kill *kill)
{
	struct profile_process *process = kill->target->process;
	bool is_own = kill->sender && kill->sender->process == process;

	if (!process->exit.known || kill->signal != process->exit.signal ||
	    (process->exit.killer_comm && is_own))
		return;
	if (!process->exit.killer_comm)
		profile->threads.items[kill->target->index]->ending = ENDING_PROCESS;
	process->exit.killer = kill->sender;
	process->exit.killer_comm = kill->sender_comm;
	process->exit.killed_ns = kill->at_ns;
}

static struct error *finish(const struct fact_context *context)
{
	struct profile *profile = context->profile;

	/* An exec ends a process's other threads, and the recording may end before an exit does. */
	ARRAY_FOR_EACH(process, profile->processes)
		if ((*process)->source == context->source)
			(*process)->exit.known &= (*process)->exited;
	ARRAY_FOR_EACH(kill, context->source->kills)
		name_killer(profile, kill);
	ARRAY_FOR_EACH(entry, profile->threads) {
		struct profile_thread *thread = *entry;
		const struct profile_process *process = thread->process;

		if (thread->source != context->source)
			continue;
		if (!thread->exited)
			thread->ending = ENDING_UNKNOWN;
		else if (process->exit.known && process->exit.signal &&
			 !process->exit.killer_comm && thread == process->first_thread &&
			 thread->ending == ENDING_TAKEN_ALONG)
			thread->ending = ENDING_PROCESS;
	}
	return NULL;
}

const struct fact_reader exit_reader = { .record = read_record, .finish = finish };
