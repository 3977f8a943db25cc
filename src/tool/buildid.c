#include "tool/buildid.h"

#include <sys/mman.h>

#include "perfdata/deferred.h"
#include "perfdata/sample_run.h"
#include "tool/buildid_table.h"
#include "tool/jitdump.h"

#define WORD sizeof(uint64_t)
#define RECENT_HITS 4

enum file_state {
	FILE_UNSETTLED,
	FILE_TOLD,	   /* by an entry, or there is nothing to tell */
	FILE_TOLD_BY_MMAP, /* mapping by mapping; the machine marks those that are done */
};

/* Addresses at which another hit changes nothing. */
struct recent_hit {
	uint64_t owner; /* pid and cpumode */
	uint64_t start, size;
};

/* Where a sample's ip and pid are, if those are all that we need of it. */
struct short_layout {
	const struct event *event;
	uint32_t ip_offset, size; /* size is UINT32_MAX where the sample must be parsed */
};

struct buildid {
	struct tool tool;
	struct short_layout layout;
	struct recent_hit hits[RECENT_HITS];
	unsigned next_hit;
	enum buildid_style style;
	bool drops_unused_mappings;
	uint64_t mapped_time; /* of the latest mapping that was passed on at a hit */
	struct machine *machine;
	ARRAY(uint8_t) states; /* enum file_state, by file index */
	struct buildid_table table;
	struct buffer scratch;
};

struct error *buildid_style_parse(const char *name, enum buildid_style *out)
{
	static const char *const names[] = {
		[BUILDID_NONE] = "none",   [BUILDID_LAZY] = "lazy",	      [BUILDID_ALL] = "all",
		[BUILDID_MMAP2] = "mmap2", [BUILDID_MMAP2_ALL] = "mmap2-all",
	};

	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (strcmp(name, names[i]) == 0) {
			*out = (enum buildid_style)i;
			return NULL;
		}
	return error_new("'%s' is not a build-id style; choose lazy, all, mmap2, mmap2-all or none",
			 name);
}

static bool ids_go_in_mappings(const struct buildid *self)
{
	return self->style == BUILDID_MMAP2 || self->style == BUILDID_MMAP2_ALL;
}

static bool is_lazy(const struct buildid *self)
{
	return self->style == BUILDID_LAZY || self->style == BUILDID_MMAP2;
}

static enum file_state state_of(const struct buildid *self, const struct file *file)
{
	return file->index < self->states.count ? self->states.items[file->index] : FILE_UNSETTLED;
}

static struct error *set_state(struct buildid *self, const struct file *file, enum file_state state)
{
	while (self->states.count <= file->index)
		if (!ARRAY_PUSH(self->states, FILE_UNSETTLED))
			return error_no_memory();
	self->states.items[file->index] = (uint8_t)state;
	return NULL;
}

/*
 * Readers take a process's first mapping for its program, and `inject --jit` looks for that of a
 * dump. A path that names two files must be given to one of them at once.
 */
static bool is_held_back(const struct buildid *self, const struct process *process,
			 const struct file *file)
{
	return self->drops_unused_mappings && self->style == BUILDID_LAZY &&
	       file->cpumode == PERF_RECORD_MISC_USER && file != process->program &&
	       !file->shares_path && !jitdump_is_path(file->path);
}

/* Whether a mapping of the file that is not marked has yet to be passed on, at its first hit. */
static bool is_told_at_hits(const struct buildid *self, const struct process *process,
			    const struct file *file)
{
	return state_of(self, file) == FILE_TOLD_BY_MMAP || is_held_back(self, process, file);
}

static struct error *pass_entry(struct buildid *self, const struct file *file, bool swap)
{
	struct build_id_entry entry = { .id = file->id,
					.machine_pid = file->machine_pid,
					.cpumode = file->cpumode,
					.path = file->path };
	struct record rec;

	TRY(build_id_entry_build(&self->scratch, swap, &entry, &rec));
	return tool_pass(&self->tool, &rec);
}

static struct error *settle(struct buildid *self, const struct process *process, struct file *file,
			    bool swap)
{
	bool came_in_mapping = file->id_in_mapping;

	if (state_of(self, file) != FILE_UNSETTLED)
		return NULL;
	TRY(buildid_table_settle(&self->table, process, file));
	if (ids_go_in_mappings(self)) {
		file->id_in_mapping = file->id.size;
		return set_state(self, file, FILE_TOLD_BY_MMAP);
	}

	enum file_claim claim = file_claim_path(file);
	bool by_mmap = claim == FILE_CLAIM_MAPPINGS && !came_in_mapping;

	TRY(set_state(self, file, by_mmap ? FILE_TOLD_BY_MMAP : FILE_TOLD));
	return claim == FILE_CLAIM_ENTRY ? pass_entry(self, file, swap) : NULL;
}

/* Passes on a mapping that was hit, just ahead of the sample. */
static struct error *pass_mapping(struct buildid *self, const struct record *sample, uint32_t pid,
				  const struct mapping *mapping)
{
	struct mmap_fields fields = mapping_fields(mapping, pid);
	struct sample_id who;

	record_sample_id(sample, &who);
	self->mapped_time = MAX(self->mapped_time, who.time);
	/* Once the leader has exited, perf would take its id for that of a new process. */
	if (fields.cpumode == PERF_RECORD_MISC_USER)
		fields.tid = who.tid;
	TRY(mapping_describe(mapping, &fields, sample->event, &who, self->tool.delegate));
	return machine_mark_mapping(self->machine, pid, mapping);
}

static inline uint64_t hit_owner(uint32_t pid, unsigned cpumode)
{
	return (uint64_t)(cpumode == PERF_RECORD_MISC_KERNEL ? 0 : pid) << 32 | cpumode;
}

static struct error *take_new_hit(struct buildid *self, const struct record *sample, uint32_t pid,
				  unsigned cpumode, uint64_t address)
{
	struct process *process = machine_find_process(self->machine, pid);
	const struct mapping *mapping =
		machine_find_mapping_of(self->machine, process, pid, cpumode, address);

	if (!mapping)
		return NULL;
	self->hits[self->next_hit++ % RECENT_HITS] =
		(struct recent_hit){ hit_owner(pid, cpumode), mapping->start,
				     mapping->end - mapping->start };

	/* A live sample can be a little late, and would be sorted ahead of its mapping. */
	bool is_late = self->drops_unused_mappings && sample->time < self->mapped_time;
	if (mapping->file->kind == FILE_ANONYMOUS || (mapping->marked && !is_late))
		return NULL;
	TRY(settle(self, process, mapping->file, sample->swap));
	if (!is_told_at_hits(self, process, mapping->file))
		return NULL;
	return pass_mapping(self, sample, pid, mapping);
}

static void forget_hits(struct buildid *self)
{
	memset(self->hits, 0, sizeof(self->hits));
	self->next_hit = 0;
}

static inline bool was_hit(const struct buildid *self, uint32_t pid, unsigned cpumode,
			   uint64_t address)
{
	uint64_t owner = hit_owner(pid, cpumode);

	for (size_t i = 0; i < RECENT_HITS; i++)
		if (address - self->hits[i].start < self->hits[i].size &&
		    self->hits[i].owner == owner)
			return true;
	return false;
}

static inline struct error *take_hit(struct buildid *self, const struct record *sample,
				     uint32_t pid, unsigned cpumode, uint64_t address)
{
	return was_hit(self, pid, cpumode, address)
		       ? NULL
		       : take_new_hit(self, sample, pid, cpumode, address);
}

static struct short_layout layout_of(const struct event *event)
{
	uint64_t type = event ? event->attr.sample_type : 0;
	uint32_t ip_offset = RECORD_HEADER_SIZE + (type & PERF_SAMPLE_IDENTIFIER ? WORD : 0);
	bool is_short = type & PERF_SAMPLE_IP && type & PERF_SAMPLE_TID &&
			!(type & PERF_SAMPLE_CALLCHAIN) && !event->swap;

	return (struct short_layout){ event, ip_offset,
				      is_short ? ip_offset + 2 * (uint32_t)WORD : UINT32_MAX };
}

static __attribute__((noinline)) struct error *on_sample(struct buildid *self,
							 const struct record *rec)
{
	unsigned cpumode = record_cpumode(rec);
	struct sample sample;

	if (!rec->event)
		return tool_pass(&self->tool, rec);
	if (rec->event != self->layout.event)
		self->layout = layout_of(rec->event);
	if (rec->time < self->mapped_time)
		forget_hits(self);
	TRY(sample_parse(rec, &sample));
	if (rec->event->attr.sample_type & PERF_SAMPLE_IP)
		TRY(take_hit(self, rec, sample.who.pid, cpumode, sample.ip));
	for (size_t i = 0; i < sample_depth(&sample); i++) {
		uint64_t entry = sample_frame(&sample, i);

		if (entry == CONTEXT_USER_DEFERRED) /* a cookie follows */
			break;
		if (entry >= (uint64_t)PERF_CONTEXT_MAX)
			cpumode = cpumode_after_marker(entry, cpumode);
		else
			TRY(take_hit(self, rec, sample.who.pid, cpumode, entry));
	}
	return tool_pass(&self->tool, rec);
}

static struct error *take_deferred_hits(struct buildid *self, const struct record *rec)
{
	struct sample user;
	uint64_t cookie;

	TRY(deferred_parse(rec, &cookie, &user));
	for (size_t i = 0; i < sample_depth(&user); i++)
		TRY(take_hit(self, rec, user.who.pid, PERF_RECORD_MISC_USER,
			     sample_frame(&user, i)));
	return NULL;
}

static inline bool is_repeat_hit(const struct buildid *self, const struct record *rec)
{
	uint64_t ip;
	uint32_t pid;

	if (rec->event != self->layout.event || rec->size < self->layout.size)
		return false;
	memcpy(&ip, rec->data + self->layout.ip_offset, sizeof(ip));
	memcpy(&pid, rec->data + self->layout.ip_offset + WORD, sizeof(pid));
	return was_hit(self, pid, record_cpumode(rec), ip);
}

static bool is_deleted(const struct mmap_fields *fields)
{
	return fields->path[file_path_length(fields->path)];
}

/*
 * Passes the record on with the id and the name that its file should have. "(deleted)" goes only
 * where an id keeps readers from the file that has the path now.
 */
static struct error *pass_mmap(struct buildid *self, const struct record *rec,
			       struct mmap_fields *fields, struct file *file)
{
	bool gains_id = file->id_in_mapping && !fields->id.size;
	struct sample_id who;

	if (!gains_id && !file->renamed && !(is_deleted(fields) && file->id.size))
		return tool_pass(&self->tool, rec);
	record_sample_id(rec, &who);
	if (gains_id)
		fields->id = file->id;
	fields->path = file->path;
	return mapping_describe(&(struct mapping){ .file = file }, fields, rec->event, &who,
				self->tool.delegate);
}

static struct error *on_mmap(struct buildid *self, const struct record *rec)
{
	struct mmap_fields fields;
	struct file *file;

	TRY(mmap_parse(rec, &fields));
	TRY(machine_intern_file(self->machine, &fields, &file));
	if (file->kind == FILE_ANONYMOUS)
		return tool_pass(&self->tool, rec);
	known_ids_find(&self->table.known, file->path); /* so it is not taken for a mistake */

	struct process *process = machine_find_process(self->machine, fields.pid);
	bool is_code = fields.prot & PROT_EXEC || cpumode_is_kernel(fields.cpumode);
	/* Where the record itself may have to change, waiting for a hit would be too late. */
	bool may_change = is_deleted(&fields) || file->shares_path;
	if (fields.cpumode == PERF_RECORD_MISC_USER && is_code &&
	    (self->style == BUILDID_MMAP2 || (!may_change && is_held_back(self, process, file))))
		return NULL;

	if (is_code && (self->style != BUILDID_LAZY || may_change))
		TRY(settle(self, process, file, rec->swap));
	TRY(pass_mmap(self, rec, &fields, file));
	if (!is_lazy(self) || !is_told_at_hits(self, process, file))
		return NULL;

	const struct mapping *mapping = machine_find_mapping_of(self->machine, process, fields.pid,
								fields.cpumode, fields.start);
	return mapping ? machine_mark_mapping(self->machine, fields.pid, mapping) : NULL;
}

/* We see no hits in stack dumps and branch stacks, but their readers need files and mappings. */
static enum buildid_style style_for(enum buildid_style style, uint64_t fields)
{
	if (style == BUILDID_LAZY && fields & PERF_SAMPLE_STACK_USER)
		return BUILDID_ALL;
	if (style == BUILDID_MMAP2 &&
	    fields & (PERF_SAMPLE_STACK_USER | PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_AUX))
		return BUILDID_MMAP2_ALL;
	return style;
}

static __attribute__((noinline)) struct error *on_other(struct buildid *self,
							const struct record *rec)
{
	switch (rec->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		forget_hits(self);
		return self->style == BUILDID_NONE ? tool_pass(&self->tool, rec)
						   : on_mmap(self, rec);
	case PERF_RECORD_COMM:
	case PERF_RECORD_FORK:
		forget_hits(self);
		break;
	case RECORD_CALLCHAIN_DEFERRED:
		if (is_lazy(self))
			TRY(take_deferred_hits(self, rec));
		break;
	case RECORD_ATTR:
		if (rec->event)
			self->style = style_for(self->style, rec->event->attr.sample_type);
		break;
	default:
		break;
	}
	return tool_pass(&self->tool, rec);
}

static inline bool means_nothing(struct tool *tool, const struct record *sample)
{
	return is_repeat_hit(container_of(tool, struct buildid, tool), sample);
}

static __attribute__((noinline)) struct error *on_sample_run(struct tool *tool,
							     const struct record *rec)
{
	return sample_run_sift(tool, rec, means_nothing);
}

static struct error *buildid_record(struct tool *tool, const struct record *rec)
{
	struct buildid *self = container_of(tool, struct buildid, tool);

	if (rec->type == RECORD_SAMPLE_RUN && is_lazy(self))
		return on_sample_run(tool, rec);
	if (rec->type != PERF_RECORD_SAMPLE)
		return on_other(self, rec);
	if (!is_lazy(self) || is_repeat_hit(self, rec))
		return tool_pass(tool, rec);
	return on_sample(self, rec);
}

static struct error *buildid_finish(struct tool *tool)
{
	struct buildid *self = container_of(tool, struct buildid, tool);

	TRY(tool_finish_delegate(tool));
	if (self->style != BUILDID_NONE)
		buildid_table_report(&self->table);
	return NULL;
}

static void buildid_destroy(struct tool *tool)
{
	struct buildid *self = container_of(tool, struct buildid, tool);

	tool_destroy(tool->delegate);
	buildid_table_release(&self->table);
	buffer_release(&self->scratch);
	free(self->states.items);
	free(self);
}

struct error *buildid_tool_push(struct tool **chain, struct machine *machine,
				struct locator *locator, const struct buildid_options *options)
{
	struct buildid *self = malloc(sizeof(*self));
	if (!self)
		return error_no_memory();

	*self = (struct buildid){
		.tool = { buildid_record, buildid_finish, buildid_destroy, NULL },
		.layout = layout_of(NULL),
		.style = options->style,
		.drops_unused_mappings = options->drops_unused_mappings,
		.machine = machine,
		.table = { .locator = locator, .log = options->log },
	};

	AUTO(tool_destroy) struct tool *tool = &self->tool;
	if (options->known_ids)
		TRY(buildid_table_know(&self->table, options->known_ids));
	tool_push(chain, TAKE(tool));
	return NULL;
}
