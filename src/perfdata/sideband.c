#include "perfdata/sideband.h"

#include <sys/mman.h>

static void take_mmap2_identity(struct cursor *c, uint16_t misc, struct mmap_fields *out)
{
	if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		uint8_t size = cursor_u8(c);

		cursor_take(c, 3);
		out->id = build_id_from(cursor_take(c, BUILD_ID_MAX_SIZE), size);
		return;
	}
	out->inode.major = cursor_u32(c);
	out->inode.minor = cursor_u32(c);
	out->inode.number = cursor_u64(c);
	out->inode.generation = cursor_u64(c);
}

struct error *mmap_parse(const struct record *rec, struct mmap_fields *out)
{
	struct cursor body = record_body(rec);

	*out = (struct mmap_fields){ .cpumode = record_cpumode(rec) };
	out->pid = cursor_u32(&body);
	out->tid = cursor_u32(&body);
	out->start = cursor_u64(&body);
	out->size = cursor_u64(&body);
	out->file_offset = cursor_u64(&body);
	if (rec->type == PERF_RECORD_MMAP2) {
		take_mmap2_identity(&body, rec->misc, out);
		out->prot = cursor_u32(&body);
		out->flags = cursor_u32(&body);
	} else {
		out->prot =
			rec->misc & PERF_RECORD_MISC_MMAP_DATA ? PROT_READ : PROT_READ | PROT_EXEC;
		out->flags = MAP_PRIVATE;
	}
	out->path = cursor_string(&body);
	return body.overrun ? error_new("an mmap record is too short") : NULL;
}

struct error *comm_parse(const struct record *rec, struct comm_fields *out)
{
	struct cursor body = record_body(rec);

	out->exec = rec->misc & PERF_RECORD_MISC_COMM_EXEC;
	out->pid = cursor_u32(&body);
	out->tid = cursor_u32(&body);
	out->comm = cursor_string(&body);
	return body.overrun ? error_new("a comm record is too short") : NULL;
}

struct error *task_parse(const struct record *rec, struct task_fields *out)
{
	struct cursor body = record_body(rec);

	out->made_up = rec->type == PERF_RECORD_FORK && rec->misc & PERF_RECORD_MISC_FORK_EXEC;
	out->pid = cursor_u32(&body);
	out->parent_pid = cursor_u32(&body);
	out->tid = cursor_u32(&body);
	out->parent_tid = cursor_u32(&body);
	out->time = cursor_u64(&body);
	return body.overrun ? error_new("a fork or exit record is too short") : NULL;
}

static struct error *end_with_trailer(struct buffer *scratch, const struct event *event,
				      const struct sample_id *who, struct record *out)
{
	bool timed =
		event && event->attr.sample_id_all && event->attr.sample_type & PERF_SAMPLE_TIME;

	sample_id_append(scratch, event, who);
	return record_end(scratch, event, timed ? who->time : 0, out);
}

static void append_mmap2_identity(struct buffer *b, const struct mmap_fields *fields)
{
	if (fields->id.size) {
		buffer_u8(b, fields->id.size);
		buffer_zeros(b, 3);
		buffer_put(b, fields->id.bytes, BUILD_ID_MAX_SIZE);
		return;
	}
	buffer_u32(b, fields->inode.major);
	buffer_u32(b, fields->inode.minor);
	buffer_u64(b, fields->inode.number);
	buffer_u64(b, fields->inode.generation);
}

struct error *mmap_build(struct buffer *scratch, const struct event *event, uint32_t type,
			 const struct mmap_fields *fields, const struct sample_id *who,
			 struct record *out)
{
	unsigned misc = fields->cpumode;

	if (fields->prot && !(fields->prot & PROT_EXEC))
		misc |= PERF_RECORD_MISC_MMAP_DATA;
	if (type == PERF_RECORD_MMAP2 && fields->id.size)
		misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;

	record_begin(scratch, event && event->swap, type, (uint16_t)misc);
	buffer_u32(scratch, fields->pid);
	buffer_u32(scratch, fields->tid);
	buffer_u64(scratch, fields->start);
	buffer_u64(scratch, fields->size);
	buffer_u64(scratch, fields->file_offset);
	if (type == PERF_RECORD_MMAP2) {
		append_mmap2_identity(scratch, fields);
		buffer_u32(scratch, fields->prot);
		buffer_u32(scratch, fields->flags);
	}
	buffer_put(scratch, fields->path, strlen(fields->path) + 1);
	return end_with_trailer(scratch, event, who, out);
}

struct error *comm_build(struct buffer *scratch, const struct event *event,
			 const struct comm_fields *fields, const struct sample_id *who,
			 struct record *out)
{
	record_begin(scratch, event && event->swap, PERF_RECORD_COMM,
		     fields->exec ? PERF_RECORD_MISC_COMM_EXEC : 0);
	buffer_u32(scratch, fields->pid);
	buffer_u32(scratch, fields->tid);
	buffer_put(scratch, fields->comm, strlen(fields->comm) + 1);
	return end_with_trailer(scratch, event, who, out);
}

struct error *task_build(struct buffer *scratch, const struct event *event, uint32_t type,
			 const struct task_fields *fields, const struct sample_id *who,
			 struct record *out)
{
	record_begin(scratch, event && event->swap, type,
		     fields->made_up ? PERF_RECORD_MISC_FORK_EXEC : 0);
	buffer_u32(scratch, fields->pid);
	buffer_u32(scratch, fields->parent_pid);
	buffer_u32(scratch, fields->tid);
	buffer_u32(scratch, fields->parent_tid);
	buffer_u64(scratch, fields->time);
	return end_with_trailer(scratch, event, who, out);
}
