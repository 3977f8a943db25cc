#include "record/stream/synthesize.h"

#include <inttypes.h>

#include "machine/machine.h"
#include "perfdata/offcpu.h"
#include "record/host/features.h"

struct synthesis {
	const struct event *event;
	struct sample_id who;
	struct tool *chain;
	size_t mappings;
};

static struct error *pass_mapping(void *context, struct mmap_fields *mapping)
{
	struct synthesis *synthesis = context;
	bool in_kernel = mapping->cpumode == PERF_RECORD_MISC_KERNEL;
	AUTO_BUFFER struct buffer scratch = { 0 };
	struct record rec;

	mapping->pid = synthesis->who.pid;
	mapping->tid = synthesis->who.tid;
	synthesis->mappings++;
	TRY(mmap_build(&scratch, synthesis->event, in_kernel ? PERF_RECORD_MMAP : PERF_RECORD_MMAP2,
		       mapping, &synthesis->who, &rec));
	return synthesis->chain->record(synthesis->chain, &rec);
}

static struct error *pass_modules(struct synthesis *synthesis)
{
	AUTO(fclose) FILE *modules = fopen("/proc/modules", "re");
	AUTO_FREE char *line = NULL;
	size_t capacity = 0;

	while (modules && getline(&line, &capacity, modules) > 0) {
		char name[64], path[sizeof(name) + 2];
		struct mmap_fields module = { .cpumode = PERF_RECORD_MISC_KERNEL, .path = path };

		if (sscanf(line, "%63s %" SCNu64 " %*s %*s %*s %" SCNx64, name, &module.size,
			   &module.start) != 3 ||
		    !module.start)
			continue;
		snprintf(path, sizeof(path), "[%s]", name);
		TRY(pass_mapping(synthesis, &module));
	}
	return NULL;
}

struct error *synthesize_kernel(struct running_kernel *running, const struct event *event,
				const struct log *log, struct tool *chain)
{
	struct synthesis synthesis = { .event = event,
				       .who = { .id = event->ids[0], .pid = UINT32_MAX },
				       .chain = chain };

	running_kernel_keep(running); /* so that the next start is fast */

	struct kernel_text text = running_kernel_text(running);
	struct mmap_fields kernel = { .start = text.start,
				      .size = text.end - text.start,
				      .file_offset = text.start,
				      .cpumode = PERF_RECORD_MISC_KERNEL,
				      .path = text.starts_at_stext ? KERNEL_PATH "_stext"
								   : KERNEL_PATH "_text" };

	if (!text.start) {
		log_warning(log, "the kernel hides its addresses, so %s",
			    kernel_feature_lack(KERNEL_ADDRESSES));
		return NULL;
	}
	TRY(pass_mapping(&synthesis, &kernel));
	return pass_modules(&synthesis);
}

static struct error *pass_thread(struct synthesis *synthesis, uint32_t tid, uint32_t parent)
{
	char name[COMM_SIZE + 1];

	if (!proc_read_comm(tid, name))
		return NULL;
	synthesis->who.tid = tid;
	return thread_describe(synthesis->event, &synthesis->who, parent, name, synthesis->chain);
}

struct error *synthesize_process(struct proc_reader *reader, uint32_t pid,
				 const struct event *event, uint64_t time, struct tool *chain)
{
	struct synthesis synthesis = { .event = event,
				       .who = { .id = event->ids[0], .time = time, .pid = pid },
				       .chain = chain };
	AUTO_ARRAY id_list tids = { 0 };
	struct proc_task process;

	if (!proc_read_task(pid, &process) || process.process_ended)
		return NULL;
	TRY(proc_list_threads(pid, &tids));
	TRY(pass_thread(&synthesis, pid, process.parent_pid));
	ARRAY_FOR_EACH(tid, tids)
		if (*tid != pid)
			TRY(pass_thread(&synthesis, *tid, pid));

	/* A leader that has exited has no mappings, though its other threads do. */
	for (size_t i = 0; i < MIN(tids.count, 2) && !synthesis.mappings && !reader->given_up;
	     i++) {
		synthesis.who.tid = tids.items[i];
		TRY(proc_visit_mappings(reader, tids.items[i], pass_mapping, &synthesis));
	}

	struct note loss = { .kind = NOTE_LOSS,
			     .time = time,
			     .loss.sideband_records = TAKE_LEAVING(reader->given_up, 0) };
	return loss.loss.sideband_records ? pass_note(chain, event, &loss) : NULL;
}
